package store

import (
	"context"

	"github.com/assay/assay/internal/results"
)

// Expectations lists expectations, oldest first.
func (s *Store) Expectations(ctx context.Context, filter results.ExpectationFilter) ([]results.Expectation, error) {
	return selectAll[results.Expectation](ctx, s, "expectations", filter)
}

// ReplaceExpectations writes the expectations of the buckets that were tested, in place of any before.
func (s *Store) ReplaceExpectations(ctx context.Context, monitor string, tested []results.Evaluated, expectations []results.Expectation) error {
	return s.Transact(ctx, func(tx *Store) error {
		if len(tested) > 0 {
			if _, err := tx.exec(ctx, "delete expectations", struct {
				Monitor string
				Tested  []results.Evaluated
			}{monitor, tested}); err != nil {
				return err
			}
		}
		return appendRows(ctx, tx, "expectations", expectations)
	})
}

// LatestExpectations gives what each of a monitor's anomaly conditions expected of the newest bucket tested, as a whole.
func (s *Store) LatestExpectations(ctx context.Context, monitor string) ([]results.Expectation, error) {
	return selectAll[results.Expectation](ctx, s, "latest expectations", monitor)
}
