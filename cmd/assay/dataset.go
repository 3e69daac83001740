package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/align"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/spreadsheet"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

type datasetFlags struct {
	choice             align.Choice
	filters            []string
	from, to           timeFlag
	minValue, maxValue float64
	format, out, model string
	generate           int
}

func datasetCommand(a *app) *cobra.Command {
	var f datasetFlags
	cmd := &cobra.Command{
		Use: "dataset MONITOR", GroupID: groupImprove, Args: cobra.ExactArgs(1),
		Short: "Export units, to label or to use as a gate's cases",
		Long:  "With no flag that chooses among them, units are drawn at random, and their labels can correct the pass rate.",
		RunE: func(cmd *cobra.Command, args []string) error {
			p, m, err := a.monitor(args[0])
			if err == nil {
				err = f.complete(cmd, p, m)
			}
			if err != nil {
				return err
			}
			return a.service.With(cmd.Context(), p, func(s *service.Session) error {
				request := service.DatasetRequest{Choice: f.choice, Generate: f.generate, Model: f.model}
				dataset, err := s.Dataset(cmd.Context(), m, request, a.counter("asking the model"))
				if dataset == nil {
					return err
				}
				return errors.Join(a.writeDataset(dataset, f), err)
			})
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&f.choice.Limit, "limit", "n", 100, "the most units to export")
	flags.Var(&f.from, "from", "only buckets that start at this `time` or later")
	flags.Var(&f.to, "to", "only buckets that start before this `time`")
	flags.StringArrayVar(&f.filters, "filter", nil, "only units that match this `SQL`, as in \"model = 'gpt-4o'\"; may be repeated")
	flags.StringVar(&f.choice.Evaluator, "evaluator", "", "the `name` of the evaluator to go by, and to label for")
	flags.BoolVar(&f.choice.Failed, "failed", false, "only units that failed the evaluator")
	flags.Float64Var(&f.minValue, "min-score", 0, "only units with at least this `value`, on the evaluator's own scale")
	flags.Float64Var(&f.maxValue, "max-score", 0, "only units with at most this `value`, on the evaluator's own scale")
	flags.StringVar(&f.choice.Alert, "alert", "", "the units behind the alert with this `id`, worst first")
	flags.BoolVar(&f.choice.Disagreeing, "disagree", false, "the units whose verdict is not their label, worst first")
	flags.BoolVar(&f.choice.Unlabelled, "unlabelled", false, "only units with no label yet")
	flags.IntVar(&f.generate, "generate", 0, "have a model write this `many` more cases like them")
	flags.StringVar(&f.model, "model", "", "the `name` of the model that writes them (default: the first judge's)")
	flags.StringVarP(&f.out, "out", "o", "", "write to this `file`, as CSV if its name ends in .csv")
	flags.Var(choice{&f.format, []string{"jsonl", "csv", "json"}}, "format", "how to write the units (default jsonl)")
	for _, other := range []string{"failed", "min-score", "max-score", "unlabelled"} {
		cmd.MarkFlagsMutuallyExclusive("alert", "disagree", other)
	}
	return cmd
}

// complete checks the flags, and fills in what follows from them.
func (f *datasetFlags) complete(cmd *cobra.Command, p *config.Project, m *config.Monitor) (err error) {
	if f.choice.Limit < 1 || f.choice.Limit > align.MostExported || f.generate < 0 || f.generate > align.MostGenerated {
		return usageErrorf("--limit must be between 1 and %d, and --generate at most %d", align.MostExported, align.MostGenerated)
	}
	if cmd.Flags().Changed("min-score") {
		f.choice.MinValue = &f.minValue
	}
	if cmd.Flags().Changed("max-score") {
		f.choice.MaxValue = &f.maxValue
	}
	extension := strings.ToLower(filepath.Ext(f.out))
	switch {
	case f.format == "" && extension == ".csv":
		f.format = "csv"
	case slices.Contains([]string{".xlsx", ".xls", ".ods", ".tsv", ".parquet"}, extension):
		return usageErrorf("--out cannot write %s; end the name in .csv, which spreadsheets open, or in .jsonl", extension)
	}
	if align.HoldsLabels(cmd.Context(), f.out) {
		return usageErrorf("%s has values filled in, which would be lost; name another file, or delete that one", f.out)
	}
	f.choice.Range = bucket.Range{Start: cmp.Or(f.from.in(m.Calendar.Zone), compile.AllTime.Start), End: cmp.Or(f.to.in(m.Calendar.Zone), compile.AllTime.End)}
	if f.choice.Range.Length() <= 0 {
		return usageErrorf("--from must be before --to")
	}
	f.choice.Filters, err = m.SQLFilters(f.filters, "--filter")
	if err != nil || f.generate == 0 {
		return err
	}
	if len(m.PreparedJudges()) > 0 {
		f.model = cmp.Or(f.model, m.PreparedJudges()[0].Model())
	}
	f.model = cmp.Or(f.model, monitors.DefaultModel)
	_, err = p.Settings.Model(f.model)
	return err
}

func (a *app) writeDataset(dataset *align.Dataset, f datasetFlags) error {
	write := func(w io.Writer) error {
		if f.format != "csv" {
			return dataset.WriteJSON(w, f.format == "json")
		}
		if f.out != "" {
			fmt.Fprint(w, spreadsheet.ByteOrderMark)
		}
		shortened, err := dataset.WriteCSV(w)
		if shortened > 0 {
			a.warnf("Shortened %s to fit a spreadsheet's cell; JSONL keeps every text whole.", count(shortened, "text"))
		}
		return err
	}
	var err error
	if f.out == "" {
		err = write(a.stdout)
	} else {
		err = writeFile(f.out, write)
	}
	if err == nil {
		a.notef("Exported %s.", count(len(dataset.Rows), "unit"))
	}
	return err
}
