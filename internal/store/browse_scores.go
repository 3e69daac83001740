package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/results"
)

const longRange = 35 * 24 * time.Hour

// BrowseScores lists scores.
func (s *Store) BrowseScores(ctx context.Context, filter results.ScoreFilter) ([]results.Score, error) {
	// Ordering by score reads the whole range, but a long one mostly fills its first pages with the newest scores of 0.
	if filter.WorstFirst && filter.Limit > 0 && filter.Range.Length() > longRange {
		lowest := filter
		lowest.WorstFirst = false
		lowest.Lowest = true
		if scores, err := selectAll[results.Score](ctx, s, "browse scores", lowest); err != nil || len(scores) == filter.Limit {
			return scores, err
		}
	}
	return selectAll[results.Score](ctx, s, "browse scores", filter)
}

// EachScore is BrowseScores for more scores than memory should hold.
func (s *Store) EachScore(ctx context.Context, filter results.ScoreFilter, use func(*results.Score) error) error {
	return s.each(ctx, "browse scores", filter, func(rows *sqlx.Rows) error {
		var score results.Score
		if err := rows.StructScan(&score); err != nil {
			return err
		}
		return use(&score)
	})
}

// ScoreDistribution cuts the values of each evaluator in widths at the multiples
// of its width, lowest first. A width of 0 keeps every value apart.
func (s *Store) ScoreDistribution(ctx context.Context, filter results.ScoreFilter, widths map[string]float64) ([]results.Share, error) {
	if len(widths) == 0 {
		return nil, nil
	}
	return selectAll[results.Share](ctx, s, "score distribution", struct {
		results.ScoreFilter
		Evaluators []string
		Widths     map[string]float64
	}{filter, slices.Sorted(maps.Keys(widths)), widths})
}

// NextUnlabelled returns the first unit past a place, which may be "", in an
// order that has nothing to do with the verdicts; or ErrNotFound.
func (s *Store) NextUnlabelled(ctx context.Context, filter results.ScoreFilter, labeler, after string) (results.Unlabelled, error) {
	return selectOne[results.Unlabelled](ctx, s, "unlabelled score", struct {
		results.ScoreFilter
		Labeler, After string
	}{filter, labeler, after})
}
