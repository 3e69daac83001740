package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/results"
)

// CompletedRuns gives each monitor's completion from one instant to another, both included.
func (s *Store) CompletedRuns(ctx context.Context, from, to time.Time) (map[string]results.Completion, error) {
	rows, err := selectAll[results.Completion](ctx, s, "completed runs", struct{ From, To time.Time }{from, to})
	latest := make(map[string]results.Completion, len(rows))
	for _, row := range rows {
		latest[row.Monitor] = row
	}
	return latest, err
}
