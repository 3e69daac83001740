package alert

import (
	"math"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

const (
	segmentConfidence = 0.95
	// thin is the effective sample size below which a bucket is pooled with those before it.
	thin = 20
)

// past tells whether a value breaches the threshold. Values that differ only by rounding are equal.
func (c *Condition) past(value float64) bool {
	if math.Abs(value-*c.Threshold) <= 1e-9*math.Abs(*c.Threshold) {
		return c.Op == "<=" || c.Op == ">="
	}
	return (value < *c.Threshold) == c.watches(results.Down)
}

func (c *Condition) confidence(segment string) float64 {
	switch {
	case c.Confidence != nil:
		return *c.Confidence
	case segment != results.WholeBucket && !c.IsFact():
		return segmentConfidence
	}
	return 0
}

// interval is where a sample's true mean may lie. It is cautious about very
// small samples, where one failure or two equal values would look certain.
func (c *Condition) interval(sample stats.Summary, confidence float64) (stats.Interval, bool) {
	if c.isRate() {
		half := 0.5 / sample.N
		return stats.Interval{
			Low:  stats.Wilson(max(0, sample.Mean-half), sample.N, confidence).Low,
			High: stats.Wilson(min(1, sample.Mean+half), sample.N, confidence).High,
		}, true
	}
	unseen := (c.Scale.Max - c.Scale.Min) / 2
	if unseen == 0 && c.Threshold != nil {
		unseen = math.Abs(sample.Mean - *c.Threshold)
	}
	sample.Stddev = max(sample.Stddev, unseen/math.Sqrt(sample.N))
	return sample.MeanInterval(confidence)
}

func (c *Condition) surelyPast(sample stats.Summary, confidence float64) bool {
	if !c.past(sample.Mean) {
		return false
	}
	interval, ok := c.interval(sample, confidence)
	return ok && c.past(interval.Low) && c.past(interval.High)
}

func summaryOf(r results.Reading) stats.Summary {
	return stats.Summary{Weight: r.Weight, N: r.N, Mean: r.Value, Stddev: r.Stddev}
}

// smoothed is the moving average that ends at a reading, and the first reading in it.
func (c *Condition) smoothed(readings []results.Reading, last int) (sample stats.Summary, first int) {
	first = last
	for first > 0 && readings[last].Start.Sub(readings[first-1].Start) <= c.span(*c.Smooth-1) {
		first--
	}
	parts := make([]stats.Summary, 0, last+1-first)
	for _, r := range readings[first : last+1] {
		if !c.HasInterval() {
			r.Weight = 1
			r.N = 1
		}
		parts = append(parts, summaryOf(r))
	}
	return stats.Pool(parts...), first
}

// testThreshold gives the step of one of a series' readings.
func (c *Condition) testThreshold(s *series, at int) step {
	now := step{start: s.readings[at].Start}
	sample, first := c.smoothed(s.readings, at)
	breaches := c.past(sample.Mean)
	confidence := c.confidence(s.segment)
	if confidence > 0 {
		pool, oldest, agrees := c.weigh(s.readings[:at+1], first, breaches, confidence)
		if !agrees {
			return now
		}
		if c.HasInterval() {
			sample = pool
			first = oldest
		}
	}
	now.clear = !breaches
	if breaches {
		now.breach = c.describeThreshold(s.segment, sample, now.start, s.readings[first].Start)
	}
	return now
}

// weigh pools the readings from first on with as many before them as it takes, and
// tells whether the pool bears out that the newest breaches, or that it does not. The
// metrics that are no average say less a unit, so their pool grows for as long as it leans that way.
func (c *Condition) weigh(readings []results.Reading, first int, breaches bool, confidence float64) (pool stats.Summary, oldest int, agrees bool) {
	g := c.gauge()
	newest := readings[len(readings)-1].Start
	for _, r := range readings[first:] {
		pool = stats.Pool(pool, g.of(r))
	}
	for looked := false; ; first, pool = first-1, stats.Pool(pool, g.of(readings[first-1])) {
		last := first == 0 || newest.Sub(readings[first-1].Start) >= c.span(c.patience())
		// One look is at the confidence asked for. Each other is one more chance of a false alarm, so it must be ten times surer.
		sureness := 1 - (1-confidence)/10
		if !looked && (last || pool.N >= g.enough) {
			looked = true
			sureness = confidence
		}
		switch past := g.past(pool.Mean); {
		case breaches && g.surelyPast(pool, sureness):
			return pool, first, true
		case last || pool.N >= thin && (!breaches || !past || c.HasInterval()):
			return pool, first, !breaches && !past
		}
	}
}

// Unclear tells whether more of a bucket's sample could change what the
// condition decides. values describes the evaluator's values so far, and passes
// its passes as 1 and failures as 0. An anomaly condition also needs the value
// last expected, which is nil while it is learning.
func (c *Condition) Unclear(values, passes stats.Summary, expected *float64) bool {
	sample := values
	switch c.Metric {
	case monitors.MetricPopulation, monitors.MetricErrorRate:
		return false
	case monitors.MetricPassRate:
		sample = passes
	}
	if !c.HasInterval() || sample.N < 2 {
		return true
	}
	if !c.Anomalous() {
		interval, _ := c.interval(sample, segmentConfidence)
		return c.past(interval.Low) != c.past(interval.High)
	}
	// A lean of one standard error is worth a closer look.
	lean, _ := c.interval(sample, 0.68)
	return expected == nil || c.watches(results.Down) && lean.High < *expected || c.watches(results.Up) && lean.Low > *expected
}
