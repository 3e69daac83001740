package alert

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// gauge restates a threshold as one on an average over units, which can be pooled and has an interval.
type gauge struct {
	*Condition
	of func(results.Reading) stats.Summary
	// enough is the effective size at which an interval first says much.
	enough float64
}

func (c *Condition) gauge() gauge {
	restated := func(op string, threshold float64, scale evaluators.Scale) *Condition {
		return &Condition{Alert: &monitors.Alert{Metric: monitors.MetricMean, Op: op, Threshold: &threshold}, Scale: scale}
	}
	switch {
	case c.HasInterval():
		return gauge{c, summaryOf, thin}
	case c.Metric == monitors.MetricStddev:
		return gauge{restated(c.Op, *c.Threshold*math.Abs(*c.Threshold), evaluators.Scale{}), c.variance, thin}
	}
	// A percentile is past a threshold if enough of the units are. An extreme that needs them all is held to 95%.
	needed := 0.95
	if c.Metric == monitors.MetricP50 {
		needed = 0.5
	} else if c.Metric == monitors.MetricP95 && c.watches(results.Up) {
		needed = 0.05
	}
	return gauge{restated(">", needed, evaluators.PassOrFail), c.sharePast, max(thin, 5/min(needed, 1-needed))}
}

// variance describes a bucket's squared deviations. The unit furthest out
// bounds their spread, so a variance that one unit made is never sure.
func (c *Condition) variance(r results.Reading) stats.Summary {
	variance := r.Value * r.Value
	furthest := max(r.Ranks.Max-r.Ranks.P50, r.Ranks.P50-r.Ranks.Min)
	ofNormalValues := math.Sqrt2 * max(variance, *c.Threshold**c.Threshold)
	return stats.Summary{Weight: r.Weight, N: r.N, Mean: variance, Stddev: max(ofNormalValues, r.Value*math.Sqrt(max(0, furthest*furthest-variance)))}
}

// sharePast estimates the share of a bucket's units that are past the threshold,
// from the two stored ranks on either side of it.
func (c *Condition) sharePast(r results.Reading) stats.Summary {
	values := []float64{r.Ranks.Min, r.Ranks.P50, r.Ranks.P95, r.Ranks.Max}
	ranks := []float64{0, 0.5, 0.95, 1}
	if c.watches(results.Up) {
		slices.Reverse(values)
		ranks[1] = 0.05
		ranks[2] = 0.5
	}
	share := stats.Summary{Weight: r.Weight, N: r.N, Mean: 1}
	within := slices.IndexFunc(values, func(value float64) bool { return !c.past(value) })
	if within == 0 {
		share.Mean = 0
	} else if within > 0 {
		deviate := func(i int) float64 { return distuv.UnitNormal.Quantile((ranks[i]*(r.N-1) + 0.5) / r.N) }
		way := c.wayToThreshold(r.Ranks, values[within-1], values[within])
		share.Mean = distuv.UnitNormal.CDF((1-way)*deviate(within-1) + way*deviate(within))
	}
	return share
}

// wayToThreshold places the threshold between a value that is past it, at 0, and one that is not, at 1.
func (c *Condition) wayToThreshold(ranks *results.Ranks, past, within float64) float64 {
	// Scores and small counts come in lumps, and all between the two ranks may be on the right side.
	const lumpy, fewValues = 1.0 / 6, 20
	// A few far values, such as timeouts, stretch the gap and not the share.
	const caution = 0.75
	switch threshold := *c.Threshold; {
	case c.Scale.Max > c.Scale.Min, math.Abs(past-within) < fewValues && math.Mod(ranks.Min, 1) == 0 && math.Mod(ranks.Max, 1) == 0:
		return lumpy
	case ranks.Min > 0:
		return caution * math.Log(threshold/past) / math.Log(within/past)
	default:
		return caution * (threshold - past) / (within - past)
	}
}
