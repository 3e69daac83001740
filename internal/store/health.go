package store

import (
	"context"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

// Troubles lists those of a monitor, or with "" of all monitors.
func (t *tables) Troubles(ctx context.Context, monitor string) ([]results.Trouble, error) {
	return selectAll[results.Trouble](ctx, t, "troubles", monitor)
}

// ReplaceTroubles sets a monitor's troubles. Call it in Exclusively.
func (tx *Tx) ReplaceTroubles(ctx context.Context, monitor string, troubles []results.Trouble) error {
	if _, err := tx.exec(ctx, "delete troubles", monitor); err != nil {
		return err
	}
	return appendRows(ctx, tx, "troubles", troubles)
}

// Counts lists, for each evaluator and oldest first, a monitor's buckets that start in a range.
func (s *Store) Counts(ctx context.Context, monitor string, within bucket.Range) (map[string][]results.Count, error) {
	rows, err := selectAll[results.Count](ctx, s, "bucket counts", struct {
		Monitor string
		bucket.Range
	}{monitor, within})
	counts := map[string][]results.Count{}
	for _, row := range rows {
		counts[row.Evaluator] = append(counts[row.Evaluator], row)
	}
	return counts, err
}
