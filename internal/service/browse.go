package service

import (
	"context"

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
