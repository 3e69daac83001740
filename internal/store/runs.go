package store

import (
	"context"
	"time"
)

// AddRun records a run.
func (s *Store) AddRun(ctx context.Context, run Run) error {
	return appendRows(ctx, s, "runs", []Run{run})
}

// FinishRun records the outcome of a run that TakeLease recorded as running.
func (s *Store) FinishRun(ctx context.Context, run Run) error {
	return s.execOnAnyConnection(ctx, "finish run", run)
}

// Standing is where runs have left a monitor.
type Standing struct {
	Monitor string `db:"monitor"`
	Holder
	Owner
	TakenAt        *time.Time `db:"taken_at"`
	PublishedUntil *time.Time `db:"published_until"`
	// LastRun is the latest that was not skipped, or nil.
	LastRun *Run `db:"-"`
}

// Standings has an entry for each monitor that a runner has tried.
func (s *Store) Standings(ctx context.Context) (map[string]Standing, error) {
	leases, err := selectAll[Standing](ctx, s, "lease states", nil)
	if err != nil {
		return nil, err
	}
	standings := map[string]Standing{}
	for _, lease := range leases {
		standings[lease.Monitor] = lease
	}
	runs, err := selectAll[Run](ctx, s, "last runs", leases)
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
