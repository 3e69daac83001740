package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

// BrowseMetrics lists metrics, oldest first.
func (s *Store) BrowseMetrics(ctx context.Context, filter results.MetricFilter) ([]results.SegmentMetric, error) {
	return selectAll[results.SegmentMetric](ctx, s, "browse metrics", filter)
}

// MetricTotals adds up each step of the range, or with the zero Steps all of it.
// Steps come oldest first; whole segments, worst first.
func (s *Store) MetricTotals(ctx context.Context, filter results.MetricFilter, steps results.Steps) ([]results.Total, error) {
	totals, err := selectAll[results.Total](ctx, s, "metric totals", struct {
		results.MetricFilter
		Steps  results.Steps
		Counts []string
	}{filter, steps, []string{"population", "scored", "not_applicable", "errors"}})
	for i := range totals {
		totals[i].Derive()
	}
	return totals, err
}

// NewestBucket returns the start of some monitors' newest published bucket, or of their newest with units, or nil.
func (s *Store) NewestBucket(ctx context.Context, monitors []string, withUnits bool) (*time.Time, error) {
	newest, err := selectOne[struct {
		Start *time.Time `db:"bucket_start"`
	}](ctx, s, "newest bucket", struct {
		Monitors  []string
		WithUnits bool
	}{monitors, withUnits})
	return newest.Start, err
}

// BrowseRuns lists runs, newest first.
func (s *Store) BrowseRuns(ctx context.Context, filter results.RunFilter) ([]results.Run, error) {
	return selectAll[results.Run](ctx, s, "browse runs", filter)
}

// CountAlerts counts a monitor's alerts, or with "" all, in each step of a range that has any.
func (s *Store) CountAlerts(ctx context.Context, monitor string, within bucket.Range, step time.Duration) ([]results.AlertCount, error) {
	return selectAll[results.AlertCount](ctx, s, "count alerts", struct {
		Monitor string
		Range   bucket.Range
		Step    time.Duration
	}{monitor, within, step})
}
