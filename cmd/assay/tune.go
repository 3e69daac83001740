package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/align"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/service"
)

func tuneCommand(a *app) *cobra.Command {
	const mostRounds = 20
	var options align.TuneOptions
	var write bool
	cmd := &cobra.Command{
		Use: "tune MONITOR JUDGE", GroupID: groupImprove, Args: cobra.ExactArgs(2),
		Short: "Propose a better rubric, measured on held-out labels",
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Rounds < 1 || options.Rounds > mostRounds || options.Limit < 0 {
				return usageErrorf("--rounds must be between 1 and %d, and --limit cannot be negative", mostRounds)
			}
			p, m, err := a.monitor(args[0])
			if err != nil {
				return err
			}
			j, err := align.Judge(m, args[1])
			if err == nil && options.Model != "" {
				_, err = p.Settings.Model(options.Model)
			}
			if err != nil {
				return err
			}
			return a.service.With(cmd.Context(), p, func(s *service.Session) error {
				tuning, err := s.Tune(cmd.Context(), m, j, options, a.counter("asking the model"))
				if err == nil && write && tuning.Improved {
					tuning.Written = true
					err = rewriteMonitor(p, m, tuning.File)
				}
				if err != nil {
					return err
				}
				return report(a, tuning, func() { a.printTuning(tuning, m.File) })
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Model, "model", "", "the `name` of the model that rewrites the rubric (default: the judge's own)")
	flags.IntVar(&options.Rounds, "rounds", 3, "how many rewrites to try on the training labels")
	flags.IntVarP(&options.Limit, "limit", "n", 0, "use at most this many of the labelled units, chosen at random")
	flags.BoolVar(&write, "write", false, "put a better rubric in the monitor's file")
	a.addFormat(cmd)
	return cmd
}

// rewriteMonitor refuses to write over an edit that was made while the rubric was tuned.
func rewriteMonitor(p *config.Project, m *config.Monitor, text string) error {
	latest, err := config.Load(p.Options)
	if err != nil {
		return err
	}
	if now, _ := latest.Monitor(m.Name); now == nil || now.Definition != m.Definition {
		return fmt.Errorf("%s has changed since tuning began, and was left as it is; tune again, which reuses the verdicts", m.File)
	}
	return replaceFile(filepath.Join(p.Dir, m.File), text)
}

func (a *app) printTuning(tuning *align.Tuning, file string) {
	a.printf("%s\n", tuning.Reading)
	if tuning.After != nil {
		rows := agreementRows()
		addAgreement(rows, *tuning.Before)
		addAgreement(rows, *tuning.After)
		a.printf("\n")
		a.printTable([]string{"held-out labels", "present rubric", "rewrite"}, rows)
	}
	switch {
	case tuning.Written:
		a.printf("\n%s\nWrote %s. The judge has a new version, so gates need a new baseline.\n", tuning.Diff, file)
	case tuning.Improved:
		a.printf("\n%s\nNo file was changed; --write applies this.\n", tuning.Diff)
	}
	a.notef("%s.", count(tuning.JudgeCalls, "model call"))
}
