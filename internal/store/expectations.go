package store

import (
	"context"

	"github.com/assay/assay/internal/results"
)

// Expectations lists expectations, oldest first.
func (s *Store) Expectations(ctx context.Context, filter results.ExpectationFilter) ([]results.Expectation, error) {
	return selectAll[results.Expectation](ctx, s, "expectations", filter)
}

// ReplaceExpectations writes the expectations of the buckets that were evaluated, in place of any before.
func (tx *Tx) ReplaceExpectations(ctx context.Context, monitor string, evaluated []results.Evaluated, expectations []results.Expectation) error {
	if len(evaluated) > 0 {
		if _, err := tx.exec(ctx, "delete expectations", struct {
			Monitor   string
			Evaluated []results.Evaluated
		}{monitor, evaluated}); err != nil {
			return err
		}
	}
	return appendRows(ctx, tx, "expectations", expectations)
}

// LatestExpectations gives what each of a monitor's anomaly conditions expected of the newest bucket evaluated, as a whole.
func (s *Store) LatestExpectations(ctx context.Context, monitor string) ([]results.Expectation, error) {
	return selectAll[results.Expectation](ctx, s, "latest expectations", monitor)
}
