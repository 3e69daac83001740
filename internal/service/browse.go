package service

import (
	"context"
	"time"

	"github.com/assay/assay/internal/results"
)

// Scores lists scores.
func (s *Session) Scores(ctx context.Context, filter results.ScoreFilter) ([]results.Score, error) {
	return s.store.BrowseScores(ctx, filter)
}

// EachScore is Scores for more than memory should hold.
func (s *Session) EachScore(ctx context.Context, filter results.ScoreFilter, use func(*results.Score) error) error {
	return s.store.EachScore(ctx, filter, use)
}

// ScoreDistribution cuts the values of each evaluator in widths at the multiples
// of its width, lowest first. A width of 0 keeps every value apart.
func (s *Session) ScoreDistribution(ctx context.Context, filter results.ScoreFilter, widths map[string]float64) ([]results.Share, error) {
	return s.store.ScoreDistribution(ctx, filter, widths)
}

// Metrics lists metrics, oldest first.
func (s *Session) Metrics(ctx context.Context, filter results.MetricFilter) ([]results.SegmentMetric, error) {
	return s.store.BrowseMetrics(ctx, filter)
}

// MetricTotals adds up each step of the range, or with the zero Steps all of it.
// Steps come oldest first; whole segments, worst first.
func (s *Session) MetricTotals(ctx context.Context, filter results.MetricFilter, steps results.Steps) ([]results.Total, error) {
	return s.store.MetricTotals(ctx, filter, steps)
}

// Expectations lists what anomaly conditions expected, oldest first.
func (s *Session) Expectations(ctx context.Context, filter results.ExpectationFilter) ([]results.Expectation, error) {
	return s.store.Expectations(ctx, filter)
}

// NewestBucket is the start of the bucket that a period of some length should end with, or nil if the monitors have
// published none. It is their newest, unless the period would then be all empty buckets: then it is their newest with units.
// With a length of 0, it is always their newest.
func (s *Session) NewestBucket(ctx context.Context, monitors []string, length time.Duration) (*time.Time, error) {
	newest, err := s.store.NewestBucket(ctx, monitors, false)
	if err != nil || newest == nil || length == 0 {
		return newest, err
	}
	withUnits, err := s.store.NewestBucket(ctx, monitors, true)
	if withUnits != nil && newest.Sub(*withUnits) >= length {
		return withUnits, err
	}
	return newest, err
}
