package main

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/align"
	"github.com/assay/assay/internal/service"
)

func labelsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "labels", GroupID: groupImprove, Args: cobra.NoArgs,
		Short: "Store people's labels, feedback and outcomes",
		RunE: func(*cobra.Command, []string) error {
			return usageErrorf("use `assay labels import FILE --monitor NAME`")
		},
	}
	cmd.AddCommand(importLabelsCommand(a))
	return cmd
}

func importLabelsCommand(a *app) *cobra.Command {
	var monitor string
	var options align.ImportOptions
	cmd := &cobra.Command{
		Use: "import FILE --monitor NAME", Args: cobra.ExactArgs(1),
		Short: "Store the labels of a CSV, JSONL or Parquet file, all or none",
		Long: `Each row has a value, and a unit_id or else the text that the judge reads (input, output, ...).
It may have an evaluator, a labeler and a note. A value is a number, one of the judge's labels,
or pass or fail. Rows with no value are skipped, and a label replaces its labeler's earlier one.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if ends := options.Scale; ends != nil && (len(ends) != 2 || !(math.Abs(ends[0]-ends[1]) > 0) || math.IsInf(ends[0]-ends[1], 0)) {
				return usageErrorf("--scale must be the two ends of the file's scale, such as 0,100")
			}
			p, m, err := a.monitor(monitor)
			if err == nil && options.Evaluator != "" {
				_, err = align.Judge(m, options.Evaluator)
			}
			if err != nil {
				return err
			}
			return a.service.With(cmd.Context(), p, func(s *service.Session) error {
				imported, err := s.ImportLabels(cmd.Context(), m, args[0], options)
				if err != nil {
					return err
				}
				return report(a, imported, func() { a.printImported(imported) })
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&monitor, "monitor", "", "the monitor whose judge the labels are for")
	flags.StringVar(&options.Evaluator, "evaluator", "", "the `judge` of rows that name none")
	flags.StringVar(&options.Labeler, "labeler", "", "the `name` for rows that have no labeler")
	flags.Float64SliceVar(&options.Scale, "scale", nil, "the file's own scale, as `LOW,HIGH`: the values that stand for the judge's lowest and highest")
	flags.Lookup("scale").DefValue = ""
	flags.BoolVar(&options.AtRandom, "random", false, "the units were drawn at random, so their labels can correct the pass rate")
	_ = cmd.MarkFlagRequired("monitor")
	a.addFormat(cmd)
	return cmd
}

func (a *app) printImported(imported align.Imported) {
	a.printf("Imported %s: %d on units drawn at random, %d with their own text.\n", count(imported.Labels, "label"), imported.AtRandom, imported.Inline)
	if imported.Blank > 0 {
		a.printf("Skipped %s with no value.\n", count(imported.Blank, "row"))
	}
	if imported.Repeated > 0 {
		a.printf("Skipped %s that repeated another.\n", count(imported.Repeated, "row"))
	}
}
