package store

import (
	"context"
	"math"
	"time"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/bucket"
)

// Page is a part of a long list. The zero Page is all of it.
type Page struct{ Limit, Offset int }

// MetricFilter chooses the metrics of the buckets that start in a range. An
// empty Evaluator or Version is any; an empty Segment is the whole bucket.
type MetricFilter struct {
	Monitors                    []string
	Range                       bucket.Range
	Evaluator, Version, Segment string
	// BySegment gives every segment's rows in place of the whole bucket's.
	BySegment bool
	// Among, if not empty, narrows that to some segments.
	Among []string
	Page
}

// BrowseMetrics lists metrics, oldest first.
func (s *Store) BrowseMetrics(ctx context.Context, filter MetricFilter) ([]SegmentMetric, error) {
	return selectAll[SegmentMetric](ctx, s, "browse metrics", filter)
}

// Total is one version's metrics over several buckets. It has no quantiles,
// which do not add up, and no interval.
type Total struct {
	SegmentMetric
	Buckets        int64   `db:"buckets"`
	SquaredWeights float64 `db:"squared_weights"`
	SquaredValues  float64 `db:"squared_values"`
}

// Steps cut time into equal parts, from an origin that is not after the range starts.
type Steps struct {
	Origin time.Time
	Width  time.Duration
}

// MetricTotals adds up each step of the range, or with the zero Steps all of it.
// Steps come oldest first; whole segments, worst first.
func (s *Store) MetricTotals(ctx context.Context, filter MetricFilter, steps Steps) ([]Total, error) {
	totals, err := selectAll[Total](ctx, s, "metric totals", struct {
		MetricFilter
		Steps  Steps
		Counts []string
	}{filter, steps, []string{"population", "scored", "not_applicable", "errors"}})
	for i := range totals {
		totals[i].derive()
	}
	return totals, err
}

func (t *Total) derive() {
	if t.Weight == 0 || t.SquaredWeights == 0 {
		return
	}
	mean, n := t.ValueSum/t.Weight, t.Weight*t.Weight/t.SquaredWeights
	t.Mean = &mean
	t.PassRate = new(t.PassedSum / t.Weight)
	t.EffectiveN = n
	if n > 1 {
		t.Stddev = new(math.Sqrt(max(0, t.SquaredValues/t.Weight-mean*mean) * n / (n - 1)))
	}
}

// Pooled adds up metrics of one version that are already read, as MetricTotals would.
func Pooled(parts []SegmentMetric) Metric {
	var total Metric
	summaries := make([]stats.Summary, 0, len(parts))
	for _, part := range parts {
		total.Population += part.Population
		total.Scored += part.Scored
		total.NotApplicable += part.NotApplicable
		total.Errors += part.Errors
		total.ValueSum += part.ValueSum
		total.PassedSum += part.PassedSum
		total.CostUSD += part.CostUSD
		if part.Mean == nil || part.MinValue == nil || part.MaxValue == nil {
			continue
		}
		if total.MinValue == nil || *part.MinValue < *total.MinValue {
			total.MinValue = part.MinValue
		}
		if total.MaxValue == nil || *part.MaxValue > *total.MaxValue {
			total.MaxValue = part.MaxValue
		}
		summary := stats.Summary{Weight: part.Weight, N: part.EffectiveN, Mean: *part.Mean}
		if part.Stddev != nil {
			summary.Stddev = *part.Stddev
		}
		summaries = append(summaries, summary)
	}
	if pooled := stats.Pool(summaries...); pooled.Weight > 0 {
		total.Weight = pooled.Weight
		total.EffectiveN = pooled.N
		total.Mean = &pooled.Mean
		total.Stddev = &pooled.Stddev
		total.PassRate = new(total.PassedSum / pooled.Weight)
	}
	return total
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

// RunFilter chooses runs; an empty field is any.
type RunFilter struct {
	Monitor, RunID string
	Page
}

// BrowseRuns lists runs, newest first.
func (s *Store) BrowseRuns(ctx context.Context, filter RunFilter) ([]Run, error) {
	return selectAll[Run](ctx, s, "browse runs", filter)
}

// AlertCount is how many alerts have their first bucket in the step that begins at Start.
type AlertCount struct {
	Start  time.Time `db:"step_start"`
	Alerts int64     `db:"alerts"`
}

// CountAlerts counts a monitor's alerts, or with "" all, in each step of a range that has any.
func (s *Store) CountAlerts(ctx context.Context, monitor string, within bucket.Range, step time.Duration) ([]AlertCount, error) {
	return selectAll[AlertCount](ctx, s, "count alerts", struct {
		Monitor string
		Range   bucket.Range
		Step    time.Duration
	}{monitor, within, step})
}
