package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/backtest"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/spreadsheet"
	"github.com/assay/assay/monitors"
)

func backtestCommand(a *app) *cobra.Command {
	var file string
	timezone := "UTC"
	sensitivity := "medium"
	cmd := &cobra.Command{
		Use: "backtest MONITOR | --series FILE", GroupID: groupMonitor, Args: cobra.MaximumNArgs(1),
		Short: "Show which alerts today's conditions would have raised on stored history",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case (file == "") == (len(args) == 0):
				return usageErrorf("give a monitor or --series FILE, and not both")
			case file != "":
				return a.backtestSeries(cmd.Context(), file, timezone, sensitivity)
			case cmd.Flags().Changed("timezone") || cmd.Flags().Changed("sensitivity") || a.format == "csv":
				return usageErrorf("--timezone, --sensitivity and --format csv go with --series; a monitor's file has its own keys")
			}
			p, m, err := a.monitor(args[0])
			if err != nil {
				return err
			}
			if len(m.Alerts) == 0 {
				return usageErrorf("%s has no [[alert]] to test", m.File)
			}
			return a.service.With(cmd.Context(), p, func(s *service.Session) error { return a.backtestMonitor(cmd.Context(), s, m) })
		},
	}
	cmd.Flags().StringVar(&file, "series", "", "test each series of this `file` (series,bucket_start,n,mean,stddev) and print the flagged buckets as CSV")
	cmd.Flags().StringVar(&timezone, "timezone", timezone, "with --series, the `zone` of days and weekends")
	cmd.Flags().Var(choice{&sensitivity, monitors.Sensitivities}, "sensitivity", "with --series, how readily buckets are flagged")
	a.addFormat(cmd, "csv")
	return cmd
}

func (a *app) backtestSeries(ctx context.Context, file, timezone, sensitivity string) error {
	zone, err := bucket.LoadZone(timezone)
	if err != nil {
		return usageErrorf("--timezone: %v", err)
	}
	all, err := backtest.Read(ctx, file)
	if err != nil {
		return err
	}
	flags, learning := backtest.Flags(all, zone, slices.Index(monitors.Sensitivities, sensitivity)-1)
	if learning > 0 {
		a.warnf("%d of %d series never got past learning: they have too few buckets to be tested.", learning, len(all))
	}
	if a.format == "json" {
		return report(a, flags, nil)
	}
	out := spreadsheet.NewWriter(a.stdout)
	err = out.Write([]string{"series", "bucket_start"})
	for i := 0; err == nil && i < len(flags); i++ {
		err = out.Write([]string{flags[i].Series, flags[i].BucketStart.Format(time.RFC3339)})
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

func (a *app) backtestMonitor(ctx context.Context, s *service.Session, m *config.Monitor) error {
	result, err := s.Backtest(ctx, m)
	if err != nil {
		return err
	}
	for _, condition := range m.Alerts {
		if result.Buckets[condition.Name] == 0 {
			a.warnf("%s: nothing is stored for the current version of %s; `assay run --from` can backfill it.", condition.Name, condition.Evaluator)
		} else if warmup := result.Warmup; condition.Anomalous() && result.Buckets[condition.Name] <= warmup {
			a.warnf("%s: still learning; it needs more than %d buckets.", condition.Name, warmup)
		}
	}
	return report(a, result.Alerts, func() {
		var rows [][]string
		alerts := map[string]int{}
		messages := map[string]map[time.Time]bool{}
		for _, found := range result.Alerts {
			alerts[found.Alert]++
			if messages[found.Alert] == nil {
				messages[found.Alert] = map[time.Time]bool{}
			}
			messages[found.Alert][found.OpenedAt] = true
			rows = append(rows, []string{showTime(&found.OpenedAt), showTime(found.ResolvedAt), found.Alert, oneLine(string(found.Summary))})
		}
		if len(rows) > 0 {
			a.printTable([]string{"opens", "resolves", "alert", "summary"}, rows)
			a.printf("\n")
		}
		for _, condition := range m.Alerts {
			name := condition.Name
			a.printf("%s: %s and %s in %s.\n", name, count(alerts[name], "alert"), count(len(messages[name]), "opening message"), count(result.Buckets[name], "bucket"))
		}
	})
}
