package store

import (
	"context"
	"slices"

	"github.com/assay/assay/internal/results"
)

// ScoredUnits lists units in an order that is random, and the same each time.
func (s *Store) ScoredUnits(ctx context.Context, filter results.ScoredFilter) ([]results.ScoredUnit, error) {
	return selectAll[results.ScoredUnit](ctx, s, "scored units", filter)
}

// ListedUnits is the most units that one statement names.
const ListedUnits = 5000

// FindScored lists those of the units that have a score.
func (s *Store) FindScored(ctx context.Context, monitor string, ids []string) ([]results.ScoredUnit, error) {
	var scored []results.ScoredUnit
	for ids := range slices.Chunk(ids, ListedUnits) {
		found, err := s.ScoredUnits(ctx, results.ScoredFilter{Monitor: monitor, IDs: ids})
		if err != nil {
			return nil, err
		}
		scored = append(scored, found...)
	}
	return scored, nil
}
