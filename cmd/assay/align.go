package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/align"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/service"
)

func alignCommand(a *app) *cobra.Command {
	var compare string
	var limit, shown uint
	cmd := &cobra.Command{
		Use: "align MONITOR JUDGE", GroupID: groupImprove, Args: cobra.ExactArgs(2),
		Short: "Measure how well a judge agrees with labels",
		RunE: func(cmd *cobra.Command, args []string) error {
			p, m, err := a.monitor(args[0])
			if err != nil {
				return err
			}
			j, err := align.Judge(m, args[1])
			var rival *align.Rival
			if err == nil && compare != "" {
				rival, err = align.FindRival(p, m, j, compare)
			}
			if err != nil {
				return err
			}
			return a.service.With(cmd.Context(), p, func(s *service.Session) error {
				found, err := s.Align(cmd.Context(), m, j, rival, int(limit), a.counter("asking the model"))
				if err != nil {
					return err
				}
				return report(a, found, func() { a.printAlignment(found, int(shown)) })
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&compare, "compare", "", "another judge of the monitor, or a model of assay.toml, to measure on the same labels (`NAME`)")
	flags.UintVarP(&limit, "limit", "n", 0, "judge at most this many of the labelled units, chosen at random")
	flags.UintVar(&shown, "show", 5, "how many disagreements to print; JSON has them all")
	a.addFormat(cmd)
	return cmd
}

func (a *app) printAlignment(found *align.Report, shown int) {
	a.printf("%s\n\n", found.Reading)
	all := []align.Alignment{found.Alignment}
	if found.Comparison != nil {
		all = append(all, found.Comparison.Other)
	}
	header := []string{""}
	rows := agreementRows()
	costs := [][]string{{"not applicable"}, {"errors"}, {"model"}, {"tokens a unit"}, {"cost of 1,000 units"}, {"median latency"}}
	for _, one := range all {
		header = append(header, one.Judge)
		addAgreement(rows, one.Agreement)
		cost := "no price is set"
		if one.CostPerUnit != nil {
			cost = fmt.Sprintf("$%.2f", *one.CostPerUnit*1000)
		}
		addColumn(costs, strconv.Itoa(one.NotApplicable), strconv.Itoa(one.Errors), strings.Join(one.Models, ", "),
			fmt.Sprintf("%.0f", one.TokensPerUnit), cost, fmt.Sprintf("%.0f ms", one.LatencyMS))
	}
	a.printTable(header, append(rows, costs...))
	a.printf("Ranges are 95%% intervals.\n")
	if found.Missing > 0 {
		a.printf("Left out: %s no longer in the source.\n", count(found.Missing, "labelled unit"))
	}
	if found.Comparison != nil {
		a.printf("\n%s\n", found.Comparison.Reading)
	}
	a.printConfusion(found.Confusion)
	a.printCorrection(found.Correction)
	a.printDisagreements(found.Disagreements, shown)
	a.notef("%s, %d from the cache.", count(found.JudgeCalls, "judge call"), found.CacheHits)
}

func agreementRows() [][]string {
	return [][]string{{"n"}, {"accuracy"}, {"kappa"}, {"weighted kappa"}, {"accuracy on passing"}, {"kappa on passing"},
		{"precision of failures"}, {"recall of failures"}, {"pearson"}, {"spearman"}, {"kendall"}}
}

func addAgreement(rows [][]string, found align.Agreement) {
	show := func(value *float64, name string) string {
		if value == nil {
			return "-"
		}
		text := fmt.Sprintf("%.3f (%.2f to %.2f)", *value, found.Intervals[name][0], found.Intervals[name][1])
		return strings.Replace(text, "-0.000", "0.000", 1)
	}
	addColumn(rows, strconv.Itoa(found.N), show(found.Accuracy, "accuracy"), show(found.Kappa, "kappa"), show(found.WeightedKappa, "weighted_kappa"),
		show(found.PassAccuracy, "pass_accuracy"), show(found.PassKappa, "pass_kappa"), show(found.Precision, "precision"), show(found.Recall, "recall"),
		show(found.Pearson, "pearson"), show(found.Spearman, "spearman"), show(found.Kendall, "kendall"))
}

func addColumn(rows [][]string, cells ...string) {
	for i, cell := range cells {
		rows[i] = append(rows[i], cell)
	}
}

func (a *app) printConfusion(confusion align.Confusion) {
	const widest = 12
	if len(confusion.Levels) > widest {
		a.printf("\nThe confusion matrix has %d levels; --format json holds it.\n", len(confusion.Levels))
		return
	}
	rows := make([][]string, len(confusion.Levels))
	for i, level := range confusion.Levels {
		rows[i] = []string{level}
		for _, units := range confusion.Counts[i] {
			rows[i] = append(rows[i], strconv.Itoa(units))
		}
	}
	a.printf("\n")
	a.printTable(append([]string{`label \ judge`}, confusion.Levels...), rows)
}

func (a *app) printCorrection(correction align.Correction) {
	c := correction.Corrected
	if c == nil {
		a.printf("\nNo corrected pass rate: %s.\n", correction.Uncorrected)
		return
	}
	a.printf("\nPass rate, in the buckets from %s to %s:\n", showTime(&c.FirstBucket), showTime(&c.LastBucket))
	a.printf("  as published  %s (%.1f to %.1f)\n", prose.Percent(c.Raw), 100*c.RawLow, 100*c.RawHigh)
	a.printf("  corrected     %s (%.1f to %.1f), by %d random labels\n", prose.Percent(c.Rate), 100*c.Low, 100*c.High, c.Labels)
}

func (a *app) printDisagreements(all []align.Disagreement, shown int) {
	shown = min(shown, len(all))
	if shown == 0 {
		return
	}
	a.printf("\nThe worst %d of %s:\n", shown, count(len(all), "disagreement"))
	for _, d := range all[:shown] {
		a.printf("\n%s: labelled %s, judged %s\n", d.UnitID, showNumber(&d.Label), showNumber(&d.Value))
		for _, line := range [][2]string{{"input", d.Input}, {"output", d.Output}, {"judge", d.Reasoning}, {"note", d.Note}} {
			if line[1] != "" {
				a.printf("  %-7s %s\n", line[0]+":", oneLine(line[1]))
			}
		}
	}
}
