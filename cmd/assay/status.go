package main

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/runner"
)

func init() { commands = append(commands, statusCommand) }

type statusRow struct {
	runner.MonitorStatus
	Late *runner.LateRows `json:"late_rows"`
	// Unsent has the messages that wait in the outbox.
	Unsent []results.Message `json:"unsent_messages"`
}

func statusCommand(a *app) *cobra.Command {
	var now timeFlag
	cmd := &cobra.Command{
		Use: "status [MONITOR…]", GroupID: groupMonitor,
		Short: "Show whether each monitor is doing its job",
		RunE: func(cmd *cobra.Command, names []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			for i, name := range names {
				if m, err := p.Monitor(name); err == nil {
					names[i] = m.Name // it may have been named by its file
				} else if p.Broken[name] == nil {
					return err
				}
			}
			return a.withReader(cmd.Context(), p, func(r *runner.Runner) error {
				rows, err := a.statusRows(cmd.Context(), r, names, cmp.Or(now.in(time.UTC), time.Now()))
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

func (a *app) statusRows(ctx context.Context, r *runner.Runner, names []string, now time.Time) ([]statusRow, error) {
	statuses, err := r.Status(ctx, now)
	if err != nil {
		return nil, err
	}
	if len(names) > 0 {
		statuses = slices.DeleteFunc(statuses, func(s runner.MonitorStatus) bool { return !slices.Contains(names, s.Monitor) })
	}
	late, err := r.FindLateRows(ctx, statuses, now)
	if err != nil {
		a.logf("assay: cannot look for late rows: %v", err)
	}
	waiting, err := r.Store.Undelivered(ctx)
	rows := make([]statusRow, len(statuses))
	for i, status := range statuses {
		rows[i] = statusRow{status, late[status.Monitor], []results.Message{}}
		for _, message := range waiting {
			if message.Monitor == status.Monitor {
				rows[i].Unsent = append(rows[i].Unsent, message)
			}
		}
	}
	return rows, err
}

func (a *app) printStatus(rows []statusRow) {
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
func (a *app) printUnsent(row statusRow) {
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
