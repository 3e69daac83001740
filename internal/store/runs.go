package store

import (
	"context"

	"github.com/assay/assay/internal/results"
)

// AddRun records a run.
func (s *Store) AddRun(ctx context.Context, run results.Run) error {
	return appendRows(ctx, s, "runs", []results.Run{run})
}

// FinishRun records the outcome of a run that TakeLease recorded as running.
func (s *Store) FinishRun(ctx context.Context, run results.Run) error {
	return s.execOnAnyConnection(ctx, "finish run", run)
}

// Standings has an entry for each monitor that a runner has tried.
func (s *Store) Standings(ctx context.Context) (map[string]results.Standing, error) {
	leases, err := selectAll[results.Standing](ctx, s, "lease states", nil)
	if err != nil {
		return nil, err
	}
	standings := map[string]results.Standing{}
	for _, lease := range leases {
		locate(&lease.Holder)
		standings[lease.Monitor] = lease
	}
	runs, err := selectAll[results.Run](ctx, s, "last runs", leases)
	for _, run := range runs {
		standing := standings[run.Monitor]
		standing.LastRun = &run
		standings[run.Monitor] = standing
	}
	return standings, err
}

// CountActiveAlerts counts the alerts that are not resolved, by monitor.
func (s *Store) CountActiveAlerts(ctx context.Context) (map[string]int, error) {
	rows, err := selectAll[struct {
		Monitor string `db:"monitor"`
		Active  int    `db:"active"`
	}](ctx, s, "count active alerts", nil)
	counts := map[string]int{}
	for _, row := range rows {
		counts[row.Monitor] = row.Active
	}
	return counts, err
}
