package runner

import (
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner/plan"
)

const (
	week = 7 * 24 * time.Hour
	// unusedAfter is how long nobody must have run a monitor of no file here before its verdicts are this project's to delete.
	unusedAfter = 5 * week
)

// prune applies the project's retention, if it has one. It spares what any monitor's lookback could
// need again, which would otherwise be paid for twice, and what `explain` reads of an active alert.
func (x *run) prune(ctx context.Context) error {
	retention := x.Project.Settings.Warehouse.Retention
	if retention == nil {
		return nil
	}
	now := bucket.Earlier(x.Now, x.report.StartedAt) // a --now in the future must not delete today's rows
	pruning := store.Pruning{
		Monitor: x.monitor.Name, Before: now.Add(-retention.Duration), AroundAlerts: week,
		Own: append(x.Project.MonitorNames(), x.monitor.Name), Unused: x.report.StartedAt.Add(-unusedAfter),
	}
	if x.monitor.Calendar.Daily {
		pruning.AroundAlerts = 4 * week
	}
	for _, m := range append(slices.Clip(x.Project.Monitors), x.monitor) {
		pruning.Before = bucket.Earlier(pruning.Before, m.Calendar.Before(plan.LookbackEdge(m.Monitor, now)).Start)
	}
	return x.store.Prune(ctx, pruning)
}
