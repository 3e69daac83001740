package main

import (
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/monitors"
)

func validateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "validate", GroupID: groupSetUp, Args: cobra.NoArgs,
		Short: "Check assay.toml and every monitor, with no connection",
		RunE: func(*cobra.Command, []string) error {
			p, err := a.project()
			if p == nil {
				return err
			}
			problems := append(monitors.Problems{}, p.Problems()...)
			for i := range problems {
				problems[i].Message = a.scrub(problems[i].Message)
			}
			err = report(a, problems, func() {
				if len(problems) == 0 {
					a.printf("No problems in %s.\n", count(len(p.Monitors), "monitor"))
				}
			})
			if len(problems) > 0 {
				return usageErrorf("%s\n%v", count(len(problems), "problem"), problems)
			}
			if len(p.Monitors) == 0 {
				a.notef("There is no .toml file in %s/; `assay init` drafts one.", config.MonitorsDir)
			}
			for _, m := range p.Monitors {
				if len(m.PreparedJudges()) > 0 && len(p.Settings.Models) == 0 {
					a.warnf("Before %s can run: %v", m.Name, m.PreparedJudges()[0].Ready(p.Settings))
					break
				}
			}
			for _, m := range p.Monitors {
				for _, mute := range m.Mute(p.Settings) {
					a.warnf("%s %s; %s.", m.Name, mute.Reason, mute.Advice)
				}
			}
			return err
		},
	}
	a.addFormat(cmd)
	return cmd
}
