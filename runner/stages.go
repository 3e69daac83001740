package runner

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/alert"
	"github.com/assay/assay/runner/scoring"
	"github.com/assay/assay/sql/compile"
)

// judgeInStages judges the start of each bucket's sample, which is a sample in
// itself, and the rest only where a condition's decision is still unclear.
func (b *batch) judgeInStages(ctx context.Context) error {
	first, err := b.firstStage()
	if err != nil {
		return err
	}
	conditions := b.conditions(b.monitor)
	latest, err := latestExpectations(ctx, b.store, b.monitor, conditions)
	if err != nil {
		return err
	}
	err = b.judgePicks(ctx, func(pick *compile.Pick) bool { return pick.Draw <= first[pick.BucketStart] })
	goesOn, rest := map[time.Time]bool{}, 0
	for start, results := range b.buckets {
		if results.done < first[start] && !b.DryRun || first[start] == results.wanted {
			continue
		}
		if !b.DryRun && slices.ContainsFunc(conditions, func(c alert.Condition) bool { return b.unclear(results, &c, latest[c.Name].Expected) }) {
			goesOn[start] = true
			continue
		}
		rest += results.wanted - first[start]
		results.wanted = first[start]
	}
	b.progress.Units -= rest
	if b.DryRun && rest > 0 {
		b.report.note("up to %d more units are judged where an alert is unclear", rest)
	}
	if len(goesOn) == 0 || err != nil && !errors.Is(err, scoring.ErrPending) {
		return err
	}
	return cmp.Or(b.judgePicks(ctx, func(pick *compile.Pick) bool {
		return goesOn[pick.BucketStart] && pick.Draw > first[pick.BucketStart]
	}), err)
}

// firstStage counts each bucket's first units: min, or more if a stratum would otherwise have none.
func (b *batch) firstStage() (map[time.Time]int, error) {
	type stratumKey struct {
		start   time.Time
		stratum int64
	}
	first, seen := map[time.Time]int{}, map[stratumKey]bool{}
	for pick, err := range b.unjudged.All() {
		if err != nil {
			return nil, err
		}
		if key := (stratumKey{pick.BucketStart, pick.Stratum}); !seen[key] || pick.Draw <= b.monitor.Sample.Min {
			seen[key], first[pick.BucketStart] = true, pick.Draw
		}
	}
	return first, nil
}

// unclear tells whether the rest of a bucket's sample could change what a condition decides.
func (b *batch) unclear(results *bucketResults, c *alert.Condition, expected *float64) bool {
	index := slices.IndexFunc(b.evaluators, func(e *evaluator) bool { return e.name == c.Evaluator })
	if index < 0 || b.evaluators[index].coversAll() {
		return false
	}
	values, passes := b.soFar(results, "", index)
	if c.On != monitors.OnSegments && c.Unclear(values, passes, expected) {
		return true
	}
	if c.On == monitors.OnBucket {
		return false
	}
	spread := values.Stddev
	if c.Metric == monitors.MetricPassRate {
		spread = passes.Stddev
	}
	for segment := range results.tallies {
		if values, passes := b.soFar(results, segment, index); values.N > 0 && segmentUnclear(c, values, passes, spread, expected) {
			return true
		}
	}
	return false
}

// segmentUnclear asks for a sign of trouble. A segment's share of a small
// sample is never enough to be sure that all is well.
func segmentUnclear(c *alert.Condition, values, passes stats.Summary, spread float64, expected *float64) bool {
	sample := values
	if c.Metric == monitors.MetricPassRate {
		sample = passes
	}
	switch {
	case !c.HasInterval() || c.Anomalous() && expected == nil:
	case c.Anomalous() && math.Abs(sample.Mean-*expected) <= 2*spread/math.Sqrt(sample.N):
		return false
	case !c.Anomalous() && sample.Mean != *c.Threshold && (sample.Mean < *c.Threshold) != (c.Op[0] == '<'):
		return false
	case c.Anomalous(): // it is far off, so only the direction is in question
		values.N, passes.N = math.MaxInt32, math.MaxInt32
	}
	return c.Unclear(values, passes, expected)
}

// soFar describes an evaluator's values and passes in a segment, or with "" in the whole bucket.
func (b *batch) soFar(results *bucketResults, segment string, index int) (values, passes stats.Summary) {
	m := b.metric(results, &compile.Statistics{Segment: segment}, index)
	if m.Mean == nil {
		return values, passes
	}
	rate := *m.PassRate
	return stats.Summary{Weight: m.Weight, N: m.EffectiveN, Mean: *m.Mean, Stddev: *cmp.Or(m.Stddev, new(0.0))},
		stats.Summary{Weight: m.Weight, N: m.EffectiveN, Mean: rate, Stddev: math.Sqrt(rate * (1 - rate))}
}
