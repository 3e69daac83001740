package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/plan"
)

func compileCommand(a *app) *cobra.Command {
	var dialect string
	var from, to, now timeFlag
	cmd := &cobra.Command{
		Use: "compile MONITOR", GroupID: groupMonitor, Args: cobra.ExactArgs(1),
		Short: "Print the SQL that a run would send",
		Long: `Print the SQL that a run would send, for the last 24 finished buckets.
For an agent read in place it looks at the source's columns, unless --dialect is given.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			p, m, err := a.monitor(args[0])
			if err != nil {
				return err
			}
			if to != "" && from == "" {
				return usageErrorf("--to needs --from")
			}
			zone := m.Calendar.Zone
			buckets := plan.RecentBuckets(m, cmp.Or(now.in(zone), time.Now()))
			if from != "" {
				buckets = m.Calendar.Between(from.in(zone), cmp.Or(to.in(zone), buckets[len(buckets)-1].End))
			}
			if len(buckets) == 0 {
				return usageErrorf("no bucket starts between --from and --to")
			}
			script, err := a.service.Compile(cmd.Context(), p, m, buckets, dialect)
			if err != nil {
				return err
			}
			return report(a, map[string]string{"monitor": m.Name, "sql": script}, func() { a.printf("%s", script) })
		},
	}
	cmd.Flags().Var(choice{&dialect, monitors.Dialects}, "dialect", "write for this warehouse, with no connection (default: that of the agent's source)")
	cmd.Flags().Var(&from, "from", "compile for the buckets that start at or after this time")
	cmd.Flags().Var(&to, "to", "and before this time")
	cmd.Flags().Var(&now, "now", "compile as if it were this time")
	a.addFormat(cmd)
	return cmd
}
