package store

import (
	"context"
	"time"
)

// Pruning says what of a monitor is too old to keep.
type Pruning struct {
	Monitor string
	// Before is the time by which a score's bucket must have started and been published, and a verdict been made.
	Before time.Time
	// AroundAlerts is how far on each side of an active alert's start scores are kept, so that it can be explained.
	AroundAlerts time.Duration
	// Own are the project's monitors. The verdicts of any other are kept if it has been run since Unused.
	Own    []string
	Unused time.Time
}

// BeforeAlerts is AroundAlerts, as a move back in time.
func (p Pruning) BeforeAlerts() time.Duration { return -p.AroundAlerts }

// Prune deletes old scores and verdicts. Metrics stay.
func (s *Store) Prune(ctx context.Context, pruning Pruning) error {
	for _, template := range []string{"prune scores", "prune verdicts"} {
		_, err := s.exec(ctx, template, pruning)
		if err != nil && !s.Warehouse.Conflicted(err) { // another run is pruning the same rows
			return err
		}
	}
	return nil
}
