package store

import (
	"context"
	"time"
)

// Completion is the latest time as of which a run of a monitor did all that it was allowed to.
type Completion struct {
	Monitor string    `db:"monitor"`
	AsOf    time.Time `db:"as_of"`
	Owner
}

// CompletedRuns gives each monitor's completion from one instant to another, both included.
func (s *Store) CompletedRuns(ctx context.Context, from, to time.Time) (map[string]Completion, error) {
	rows, err := selectAll[Completion](ctx, s, "completed runs", struct{ From, To time.Time }{from, to})
	latest := make(map[string]Completion, len(rows))
	for _, row := range rows {
		latest[row.Monitor] = row
	}
	return latest, err
}
