package runner

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// stoppingRule decides from the start of a bucket's sample whether its conditions need the rest.
type stoppingRule struct {
	batch *batch
	// conditions are those whose metric comes from the sample's values.
	conditions []sampledCondition
}

type sampledCondition struct {
	alert.Condition
	evaluator int // its index in the batch
	// expected is what an anomaly condition last expected, or nil while it is learning.
	expected *float64
}

func (b *batch) stoppingRule(ctx context.Context) (*stoppingRule, error) {
	conditions := alert.ConditionsOf(b.monitor)
	var latest map[string]results.Expectation
	if conditions.AnyAnomalous() {
		stored, err := b.store.LatestExpectations(ctx, b.monitor.Name)
		if err != nil {
			return nil, err
		}
		latest = conditions.Current(stored)
	}
	rule := &stoppingRule{batch: b}
	for _, c := range conditions {
		index := slices.IndexFunc(b.evaluators, func(e *evaluator) bool { return e.Name == c.Evaluator })
		isCount := c.Metric == monitors.MetricPopulation || c.Metric == monitors.MetricErrorRate
		if index >= 0 && !b.evaluators[index].coversAll() && !isCount {
			rule.conditions = append(rule.conditions, sampledCondition{Condition: c, evaluator: index, expected: latest[c.Name].Expected})
		}
	}
	return rule, nil
}

// secondStage is the rest of the sample if a condition needs it, and otherwise its stand-ins.
func (r *stoppingRule) secondStage(sample *stagedSample) []int {
	if len(r.conditions) == 0 {
		return nil // no result has a say in stopping, so the first stage is a fair sample
	}
	if r.batch.DryRun {
		return sample.standIns()
	}
	needsAll := r.needsWholeSample(sample.results)
	sample.divideStrata()
	if needsAll {
		return sample.unchosen()
	}
	return sample.standIns()
}

// lastStage is the rest of the sample, if the stand-ins have put the bucket past a threshold.
func (r *stoppingRule) lastStage(sample *stagedSample) []int {
	if r.breached(sample.results) {
		return sample.unchosen()
	}
	return nil
}

// breached tells whether the whole bucket, so far, has reached a threshold.
func (r *stoppingRule) breached(results *bucketResults) bool {
	return slices.ContainsFunc(r.conditions, func(c sampledCondition) bool {
		whole := c.sampleOf(r.soFar(results, "", c.evaluator))
		return c.On != monitors.OnSegments && whole.N > 0 && c.reachesThreshold(whole.Mean)
	})
}

// needsWholeSample is false only where every condition is clearly not breached.
// A clear breach goes on too, so that a lucky few units cannot hide or resolve an incident.
func (r *stoppingRule) needsWholeSample(results *bucketResults) bool {
	for _, c := range r.conditions {
		values, passes := r.soFar(results, "", c.evaluator)
		whole := c.sampleOf(values, passes)
		if c.On != monitors.OnSegments && c.Unclear(values, passes, c.expected) {
			return true
		}
		if c.On == monitors.OnBucket {
			continue
		}
		for segment := range results.tallies {
			values, passes = r.soFar(results, segment, c.evaluator)
			if values.N > 0 && c.troubledSegment(values, passes, whole.Stddev) {
				return true
			}
		}
	}
	return r.breached(results)
}

func (c *sampledCondition) sampleOf(values, passes stats.Summary) stats.Summary {
	if c.Metric == monitors.MetricPassRate {
		return passes
	}
	return values
}

func (c *sampledCondition) reachesThreshold(mean float64) bool {
	if c.Anomalous() {
		return false
	}
	return mean == *c.Threshold || (mean < *c.Threshold) == (c.Op[0] == '<')
}

// troubledSegment asks for a sign of trouble. A segment's share of a small
// sample is never enough to be sure that all is well. spread is the whole bucket's.
func (c *sampledCondition) troubledSegment(values, passes stats.Summary, spread float64) bool {
	sample := c.sampleOf(values, passes)
	switch {
	case !c.HasInterval(), c.Anomalous() && c.expected == nil:
		return true
	case !c.Anomalous():
		return c.reachesThreshold(sample.Mean)
	case math.Abs(sample.Mean-*c.expected) <= 2*spread/math.Sqrt(sample.N):
		return false
	}
	// It is far off, so only the direction is in question.
	values.N = math.MaxInt32
	passes.N = math.MaxInt32
	return c.Unclear(values, passes, c.expected)
}

// soFar describes an evaluator's values and passes in a segment, or with "" in the whole bucket.
func (r *stoppingRule) soFar(results *bucketResults, segment string, index int) (values, passes stats.Summary) {
	m := r.batch.metric(results, &compile.Statistics{Segment: segment}, index)
	if m.Mean == nil {
		return values, passes
	}
	rate := *m.PassRate
	values = stats.Summary{Weight: m.Weight, N: m.EffectiveN, Mean: *m.Mean, Stddev: *cmp.Or(m.Stddev, new(0.0))}
	passes = stats.Summary{Weight: m.Weight, N: m.EffectiveN, Mean: rate, Stddev: math.Sqrt(rate * (1 - rate))}
	return values, passes
}
