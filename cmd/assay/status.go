package main

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/service"
)

func statusCommand(a *app) *cobra.Command {
	var now timeFlag
	cmd := &cobra.Command{
		Use: "status [MONITOR…]", GroupID: groupMonitor,
		Short: "Show whether each monitor is doing its job",
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.withProject(cmd.Context(), a.service.Reading, func(s *service.Session) error {
				rows, err := s.StatusDetails(cmd.Context(), names, cmp.Or(now.in(time.UTC), s.Now()))
				if err != nil {
					return err
				}
				return report(a, rows, func() { a.printStatus(rows) })
			})
		},
	}
	cmd.Flags().Var(&now, "now", "report as if it were this time")
	a.addFormat(cmd)
	return cmd
}

func (a *app) printStatus(rows []service.StatusDetail) {
	if len(rows) == 0 {
		a.printf("No monitors; `assay init` drafts one.\n")
		return
	}
	var cells [][]string
	for _, row := range rows {
		var lastRun *time.Time
		if row.LastRun != nil {
			lastRun = &row.LastRun.StartedAt
		}
		cells = append(cells, []string{row.Monitor, string(row.State), strconv.Itoa(row.OpenAlerts), showTime(row.PublishedUntil), showTime(lastRun), showTime(row.NextRun)})
	}
	a.printTable([]string{"monitor", "health", "open alerts", "published until", "last run", "next run"}, cells)
	for _, row := range rows {
		if len(row.Troubles) == 0 && row.Reason != "" {
			a.printf("\n%s: %s\n", row.Monitor, strings.TrimSpace(row.Reason+" "+row.NextStep))
		}
		for _, t := range row.Troubles {
			a.printf("\n%s: %s\n  %s\n", row.Monitor, t.Reason, t.NextStep)
		}
		if row.Late != nil {
			a.printf("\n%s: %s\n", row.Monitor, row.Late)
		}
		a.printUnsent(row)
	}
}

// printUnsent tells of each channel by its oldest message, which holds back the rest.
func (a *app) printUnsent(row service.StatusDetail) {
	counts := map[string]int{}
	for _, message := range row.Unsent {
		counts[message.Channel]++
	}
	for _, oldest := range row.Unsent {
		if n := counts[oldest.Channel]; n > 0 {
			a.printf("\n%s: channel %s is still owed %s, since %s: %s\n", row.Monitor, oldest.Channel, count(n, "message"),
				showTime(&oldest.CreatedAt), cmp.Or(oneLine(string(oldest.LastError)), "not tried yet"))
			delete(counts, oldest.Channel)
		}
	}
}
