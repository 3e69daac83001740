package store

import (
	"context"
	"slices"
	"time"
)

// ScoredUnit is a unit that has a row in scores, and its latest bucket.
type ScoredUnit struct {
	UnitID      string    `db:"unit_id"`
	BucketStart time.Time `db:"bucket_start"`
}

// ScoredFilter chooses among a monitor's scored units; its other zero fields choose all.
type ScoredFilter struct {
	Monitor, Evaluator string
	// Sampled keeps the units that were drawn for the sample and got a value.
	Sampled            bool
	Failed, Unlabelled bool
	MinValue, MaxValue *float64
	From, To           time.Time
	IDs                []string
	Limit              int
}

// ScoredUnits lists units in an order that is random, and the same each time.
func (s *Store) ScoredUnits(ctx context.Context, filter ScoredFilter) ([]ScoredUnit, error) {
	return selectAll[ScoredUnit](ctx, s, "scored units", filter)
}

// ListedUnits is the most units that one statement names.
const ListedUnits = 5000

// FindScored lists those of the units that have a score.
func (s *Store) FindScored(ctx context.Context, monitor string, ids []string) ([]ScoredUnit, error) {
	var scored []ScoredUnit
	for ids := range slices.Chunk(ids, ListedUnits) {
		found, err := s.ScoredUnits(ctx, ScoredFilter{Monitor: monitor, IDs: ids})
		if err != nil {
			return nil, err
		}
		scored = append(scored, found...)
	}
	return scored, nil
}
