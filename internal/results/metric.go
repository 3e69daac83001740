package results

import (
	"math"
	"time"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/bucket"
)

// Figure gives one of the metrics that conditions can test, by its name; nil if the bucket has none.
func (m *Metric) Figure(name string) *float64 {
	switch {
	case name == "population":
		return new(float64(m.Population))
	case name == "error_rate" && m.Scored+m.Errors > 0:
		return new(float64(m.Errors) / float64(m.Scored+m.Errors))
	}
	return map[string]*float64{
		"mean": m.Mean, "min": m.MinValue, "max": m.MaxValue, "stddev": m.Stddev, "p50": m.P50, "p95": m.P95, "pass_rate": m.PassRate,
	}[name]
}

// Metric is one evaluator's statistics over a bucket, or over a segment of one.
type Metric struct {
	Monitor       string    `db:"monitor" json:"monitor"`
	Evaluator     string    `db:"evaluator" json:"evaluator"`
	BucketStart   time.Time `db:"bucket_start" json:"bucket_start"`
	BucketEnd     time.Time `db:"bucket_end" json:"bucket_end"`
	Version       string    `db:"version" json:"version"`
	Population    int64     `db:"population" json:"population"`
	Scored        int64     `db:"scored" json:"scored"`
	NotApplicable int64     `db:"not_applicable" json:"not_applicable"`
	Errors        int64     `db:"errors" json:"errors"`
	Mean          *float64  `db:"mean" json:"mean"`
	Stddev        *float64  `db:"stddev" json:"stddev"`
	MinValue      *float64  `db:"min_value" json:"min_value"`
	MaxValue      *float64  `db:"max_value" json:"max_value"`
	P50           *float64  `db:"p50" json:"p50"`
	P95           *float64  `db:"p95" json:"p95"`
	MeanScore     *float64  `db:"mean_score" json:"mean_score"`
	PassRate      *float64  `db:"pass_rate" json:"pass_rate"`
	CILow         *float64  `db:"ci_low" json:"ci_low"`
	CIHigh        *float64  `db:"ci_high" json:"ci_high"`
	EffectiveN    float64   `db:"effective_n" json:"effective_n"`
	Weight        float64   `db:"weight" json:"weight"`
	ValueSum      float64   `db:"value_sum" json:"value_sum"`
	PassedSum     float64   `db:"passed_sum" json:"passed_sum"`
	CostUSD       float64   `db:"cost_usd" json:"cost_usd"`
}

// BucketMetric is a row of metrics.
type BucketMetric struct {
	Metric
	// Day is the bucket's date in the monitor's time zone, as 2026-03-02.
	Day string `db:"day" json:"day"`
}

// SegmentMetric is a row of segment_metrics.
type SegmentMetric struct {
	Metric
	Segment       string `db:"segment" json:"segment"`
	SegmentValues JSON   `db:"segment_values" json:"segment_values"`
}

// Series is one version of an evaluator.
type Series struct {
	Evaluator string `db:"evaluator"`
	Version   string `db:"version"`
}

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

// Total is one version's metrics over several buckets. It has no quantiles,
// which do not add up, and no interval.
type Total struct {
	SegmentMetric
	Buckets        int64   `db:"buckets"`
	SquaredWeights float64 `db:"squared_weights"`
	SquaredValues  float64 `db:"squared_values"`
}

// Derive works out the mean, the pass rate and the spread from the sums.
func (t *Total) Derive() {
	if t.Weight == 0 || t.SquaredWeights == 0 {
		return
	}
	mean := t.ValueSum / t.Weight
	n := t.Weight * t.Weight / t.SquaredWeights
	t.Mean = &mean
	t.PassRate = new(t.PassedSum / t.Weight)
	t.EffectiveN = n
	if n > 1 {
		t.Stddev = new(math.Sqrt(max(0, t.SquaredValues/t.Weight-mean*mean) * n / (n - 1)))
	}
}

// Steps cut time into equal parts, from an origin that is not after the range starts.
type Steps struct {
	Origin time.Time
	Width  time.Duration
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

// AlertCount is how many alerts have their first bucket in the step that begins at Start.
type AlertCount struct {
	Start  time.Time `db:"step_start"`
	Alerts int64     `db:"alerts"`
}

// Count is how many units one evaluator saw in one published bucket, and what came of them.
type Count struct {
	Evaluator     string    `db:"evaluator"`
	Version       string    `db:"version"`
	Start         time.Time `db:"bucket_start"`
	End           time.Time `db:"bucket_end"`
	SourceRows    int64     `db:"source_rows"`
	Population    int64     `db:"population"`
	Scored        int64     `db:"scored"`
	NotApplicable int64     `db:"not_applicable"`
	Errors        int64     `db:"errors"`
}

// Range is the bucket's stretch of time.
func (c Count) Range() bucket.Range { return bucket.Range{Start: c.Start, End: c.End} }
