package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/bucket"
)

// Outcomes lists the values of ScoreFilter.Outcome.
var Outcomes = []string{"passed", "failed", StatusNotApplicable, StatusError}

// ScoreFilter chooses a monitor's scores in the buckets that start in a range.
// An empty field is any.
type ScoreFilter struct {
	Monitor                                      string
	Range                                        bucket.Range
	Evaluator, Version, Segment, UnitID, Outcome string
	// Min and Max bound the value, inclusively.
	Min, Max *float64
	// Text is part of an excerpt or a reason, in any letter case, or a whole id.
	Text string
	// WorstFirst orders by score; otherwise the newest come first.
	WorstFirst bool
	// Lowest keeps only the scores of 0, the worst there can be.
	Lowest bool
	Page
}

const longRange = 35 * 24 * time.Hour

// BrowseScores lists scores.
func (s *Store) BrowseScores(ctx context.Context, filter ScoreFilter) ([]Score, error) {
	// Ordering by score reads the whole range, but a long one mostly fills its first pages with the newest scores of 0.
	if filter.WorstFirst && filter.Limit > 0 && filter.Range.Length() > longRange {
		lowest := filter
		lowest.WorstFirst = false
		lowest.Lowest = true
		if scores, err := selectAll[Score](ctx, s, "browse scores", lowest); err != nil || len(scores) == filter.Limit {
			return scores, err
		}
	}
	return selectAll[Score](ctx, s, "browse scores", filter)
}

// EachScore is BrowseScores for more scores than memory should hold.
func (s *Store) EachScore(ctx context.Context, filter ScoreFilter, use func(*Score) error) error {
	query, err := s.templates.Render("browse scores", filter)
	if err != nil {
		return err
	}
	return s.Each(ctx, query, func(rows *sqlx.Rows) error {
		var score Score
		if err := rows.StructScan(&score); err != nil {
			return err
		}
		return use(&score)
	})
}

// Share is the weight of an evaluator's scores whose values run from Low to High.
type Share struct {
	Evaluator string  `db:"evaluator"`
	Version   string  `db:"version"`
	Low       float64 `db:"low"`
	High      float64 `db:"high"`
	Label     Text    `db:"label"`
	Weight    float64 `db:"weight"`
	PassedSum float64 `db:"passed_sum"`
}

// ScoreDistribution cuts the values of each evaluator in widths at the multiples
// of its width, lowest first. A width of 0 keeps every value apart.
func (s *Store) ScoreDistribution(ctx context.Context, filter ScoreFilter, widths map[string]float64) ([]Share, error) {
	if len(widths) == 0 {
		return nil, nil
	}
	return selectAll[Share](ctx, s, "score distribution", struct {
		ScoreFilter
		Evaluators []string
		Widths     map[string]float64
	}{filter, slices.Sorted(maps.Keys(widths)), widths})
}

// Unlabelled is a scored unit that nobody has labelled.
type Unlabelled struct {
	UnitID      string    `db:"unit_id"`
	BucketStart time.Time `db:"bucket_start"`
	// Place is where the unit stands in the labeler's shuffle.
	Place string `db:"place"`
}

// NextUnlabelled returns the first unit past a place, which may be "", in an
// order that has nothing to do with the verdicts; or ErrNotFound.
func (s *Store) NextUnlabelled(ctx context.Context, filter ScoreFilter, labeler, after string) (Unlabelled, error) {
	return selectOne[Unlabelled](ctx, s, "unlabelled score", struct {
		ScoreFilter
		Labeler, After string
	}{filter, labeler, after})
}
