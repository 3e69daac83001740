package runner

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/sql/compile"
)

// tally counts one evaluator's outcomes on the sample of one segment.
type tally struct {
	// values counts equal outcomes together, so that it does not grow with the sample.
	values                map[sampledValue]int64
	notApplicable, errors int64
	// nanoUSD is whole, so that its sum does not depend on the order of replies.
	nanoUSD int64
}

type sampledValue struct {
	value, score float64
	passed       bool
	stratum      int64
}

// count adds a sampled unit's outcomes to its bucket.
func (b *batch) count(pick *compile.Pick, outcomes []outcome) {
	bucketResult := b.buckets[pick.BucketStart]
	bucketResult.done++
	if bucketResult.strata[pick.Stratum] == nil {
		bucketResult.strata[pick.Stratum] = &stratum{population: float64(pick.StratumPopulation)}
	}
	bucketResult.strata[pick.Stratum].done++
	for _, o := range outcomes {
		if b.evaluators[o.Evaluator].coversAll() {
			continue
		}
		if bucketResult.tallies[pick.Segment] == nil {
			bucketResult.tallies[pick.Segment] = make([]tally, len(b.evaluators))
		}
		t := &bucketResult.tallies[pick.Segment][o.Evaluator]
		v := &o.Verdict
		switch v.Status {
		case results.StatusOK:
			if t.values == nil {
				t.values = map[sampledValue]int64{}
			}
			t.values[sampledValue{v.Value, v.Score, v.Passed, pick.Stratum}]++
		case results.StatusNotApplicable:
			t.notApplicable++
		default:
			t.errors++
			bucketResult.retry = bucketResult.retry || v.Retry
		}
		if o.Priced {
			t.nanoUSD += int64(math.Round(*v.CostUSD * 1e9))
		}
	}
}

// metric describes one evaluator over a bucket, or over the segment that statistics are of.
func (b *batch) metric(bucketResult *bucketResults, statistics *compile.Statistics, index int) results.Metric {
	e := b.evaluators[index]
	m := results.Metric{
		Monitor: b.monitor.Name, Evaluator: e.Name, BucketStart: bucketResult.Start, BucketEnd: bucketResult.End,
		Version: e.Version, Population: statistics.Population,
	}
	var d distribution
	if e.coversAll() {
		checked := statistics.Checks[e.Name]
		m.Scored = checked.Scored
		m.Errors = checked.Errors
		m.NotApplicable = m.Population - checked.Scored - checked.Errors
		d = distributionOfAll(checked, e.check.InSQL.Numeric)
	} else {
		segments := []string{statistics.Segment}
		if statistics.Segment == "" {
			segments = slices.Collect(maps.Keys(bucketResult.tallies))
		}
		values := map[sampledValue]int64{}
		nanoUSD := int64(0)
		for _, segment := range segments {
			if tallies := bucketResult.tallies[segment]; tallies != nil {
				t := tallies[index]
				m.NotApplicable += t.notApplicable
				m.Errors += t.errors
				nanoUSD += t.nanoUSD
				for value, count := range t.values {
					values[value] += count
					m.Scored += count
				}
			}
		}
		m.CostUSD = float64(nanoUSD) / 1e9
		d = distributionOfSample(values, bucketResult.strata)
	}
	if m.Scored > 0 {
		d.fill(&m, e)
	}
	return m
}

// distribution describes an evaluator's values, weighted to the population.
type distribution struct {
	stats.Summary
	min, max, p50, p95  float64
	passedSum, scoreSum float64
}

func distributionOfAll(c compile.CheckStatistics, numeric bool) distribution {
	n := float64(c.Scored)
	passed := float64(c.Passed)
	if !numeric {
		return distributionOfSample(map[sampledValue]int64{{}: c.Scored - c.Passed, {value: 1, score: 1, passed: true}: c.Passed}, map[int64]*stratum{0: {1, 1}})
	}
	return distribution{stats.Summary{Weight: n, N: n, Mean: c.Sum / n, Stddev: c.Stddev}, c.Min, c.Max, c.P50, c.P95, passed, passed}
}

func distributionOfSample(counts map[sampledValue]int64, strata map[int64]*stratum) (d distribution) {
	maps.DeleteFunc(counts, func(_ sampledValue, count int64) bool { return count == 0 })
	if len(counts) == 0 {
		return d
	}
	var parts []stats.Summary
	var sorted []stats.Observation
	for _, v := range slices.SortedFunc(maps.Keys(counts), func(a, b sampledValue) int {
		return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(a.stratum, b.stratum))
	}) {
		weight := float64(counts[v]) * strata[v.stratum].weight()
		parts = append(parts, stats.Summary{Weight: weight, N: float64(counts[v]), Mean: v.value})
		sorted = append(sorted, stats.Observation{Value: v.value, Weight: weight})
		d.scoreSum += weight * v.score
		if v.passed {
			d.passedSum += weight
		}
	}
	d.Summary = stats.Pool(parts...)
	d.min = sorted[0].Value
	d.max = sorted[len(sorted)-1].Value
	d.p50 = stats.Quantile(sorted, 0.5)
	d.p95 = stats.Quantile(sorted, 0.95)
	return d
}

func (d distribution) fill(m *results.Metric, e *evaluator) {
	m.Weight = *rounded(d.Weight)
	m.EffectiveN = *rounded(d.N)
	m.ValueSum = *rounded(d.Mean * d.Weight)
	m.PassedSum = *rounded(d.passedSum)
	m.Mean = rounded(d.Mean)
	m.MeanScore = rounded(d.scoreSum / d.Weight)
	m.PassRate = rounded(d.passedSum / d.Weight)
	m.MinValue = &d.min
	m.MaxValue = &d.max
	m.P50 = rounded(d.p50)
	m.P95 = rounded(d.p95)
	if m.Scored > 1 {
		m.Stddev = rounded(d.Stddev)
	}
	if interval, ok := e.interval(d.Summary); ok {
		m.CILow = rounded(interval.Low)
		m.CIHigh = rounded(interval.High)
	}
}

// rounded keeps 12 digits. The rest depend on the order of addition, and so on
// the warehouse, and would put a mean of exactly 0.8 below a threshold of 0.8.
func rounded(value float64) *float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 11, 64), 64)
	return &short
}

// metrics lists the rows of metrics for finished buckets.
func (b *batch) metrics(finished []bucket.Range) iter.Seq2[*results.BucketMetric, error] {
	return func(yield func(*results.BucketMetric, error) bool) {
		for _, r := range finished {
			bucketResult := b.buckets[r.Start]
			day := r.Start.In(b.monitor.Calendar.Zone).Format(time.DateOnly)
			for i := range b.evaluators {
				if !yield(&results.BucketMetric{Metric: b.metric(bucketResult, &bucketResult.statistics, i), Day: day}, nil) {
					return
				}
			}
		}
	}
}

// segmentMetrics lists the rows of segment_metrics. With no segments, each bucket is its own.
func (b *batch) segmentMetrics(finished []bucket.Range) iter.Seq2[*results.SegmentMetric, error] {
	return func(yield func(*results.SegmentMetric, error) bool) {
		if len(b.monitor.Segments) == 0 {
			for whole := range b.metrics(finished) {
				if !yield(&results.SegmentMetric{Metric: whole.Metric, Segment: results.WholeBucket, SegmentValues: "{}"}, nil) {
					return
				}
			}
		}
		for statistics, err := range b.segments.All() {
			if err != nil {
				yield(nil, err)
				return
			}
			bucketResult := b.buckets[statistics.BucketStart]
			values := b.segmentValues(statistics)
			for i := 0; i < len(b.evaluators) && bucketResult.finished(); i++ {
				if !yield(&results.SegmentMetric{Metric: b.metric(bucketResult, statistics, i), Segment: statistics.Segment, SegmentValues: values}, nil) {
					return
				}
			}
		}
	}
}

func (b *batch) segmentValues(statistics *compile.Statistics) results.JSON {
	values := map[string]*string{}
	for _, segment := range b.monitor.Segments {
		if value, ok := statistics.SegmentValues[segment.Name]; ok {
			values[segment.Name] = new(b.monitor.Masker.MaskValue(segment.Name, value))
		} else if statistics.Segment != compile.OtherSegment {
			values[segment.Name] = nil
		}
	}
	encoded, _ := json.Marshal(values)
	return results.JSON(encoded)
}
