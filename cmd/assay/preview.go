package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
)

func previewCommand(a *app) *cobra.Command {
	var units int
	var now timeFlag
	cmd := &cobra.Command{
		Use: "preview MONITOR", GroupID: groupMonitor, Args: cobra.ExactArgs(1),
		Short: "Evaluate a few units and show the prompts, verdicts and cost, publishing nothing",
		RunE: func(cmd *cobra.Command, args []string) error {
			if units < 1 {
				return usageErrorf("-n must be at least 1")
			}
			p, m, err := a.monitor(args[0])
			if err != nil {
				return err
			}
			return a.service.With(cmd.Context(), p, func(s *service.Session) error {
				preview, err := s.Preview(cmd.Context(), m, cmp.Or(now.in(m.Calendar.Zone), time.Now()), units)
				if err != nil {
					return err
				}
				for _, note := range preview.Notes {
					a.notef("%s: %s", m.Name, note)
				}
				if len(preview.Rows) == 0 {
					a.notef("%s: %d in the window, %d matched, so there is nothing to evaluate", m.Name, preview.InWindow, preview.Matched)
				}
				return report(a, preview.Rows, func() { a.printPreview(preview) })
			})
		},
	}
	cmd.Flags().IntVarP(&units, "units", "n", 3, "how many units to evaluate")
	cmd.Flags().Var(&now, "now", "choose units as if it were this time")
	a.addFormat(cmd)
	return cmd
}

func (a *app) printPreview(preview *service.Preview) {
	unit := ""
	for _, row := range preview.Rows {
		if row.UnitID != unit {
			unit = row.UnitID
			a.printf("══ %s  (%s, %s)\n\n", unit, showTime(&row.BucketStart), row.Segment)
		}
		if row.Prompt != "" {
			a.printf("The prompt of %s:\n%s\n", row.Evaluator, indent(row.Prompt))
		}
		a.printf("%s: %s\n\n", row.Evaluator, showVerdict(row))
	}
	a.printf("%d in the window, %d matched; %s, %s reused, $%.4f. Nothing was published.\n",
		preview.InWindow, preview.Matched, count(preview.Calls, "judge call"), count(preview.CacheHits, "verdict"), preview.CostUSD)
}

func showVerdict(row service.PreviewRow) string {
	verdict := strings.ReplaceAll(row.Status, "_", " ")
	if row.Status == results.StatusOK {
		outcome := ", failed"
		if *row.Passed {
			outcome = ", passed"
		}
		verdict = cmp.Or(row.Label, showNumber(row.Value)) + outcome
	}
	if row.Model != "" {
		verdict += fmt.Sprintf(" (%s)", row.Model)
	}
	if row.Reasoning != "" {
		verdict += "\n  " + row.Reasoning
	}
	return verdict
}
