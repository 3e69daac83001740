package anomaly

import (
	"math"
	"time"
)

// Result is the verdict on one bucket.
type Result struct {
	State State
	// Finding is nil unless the state is flagged.
	Finding *Finding

	model  *model
	bucket residual
	limit  float64
}

// Shape is the sort of anomaly.
type Shape int

// The shapes.
const (
	Sudden Shape = iota
	Shift
	Drift
	Jitter // buckets differ more from one another
	Spread // units differ more, or less, within a bucket
)

// Finding describes an anomaly, over the buckets that show it best.
type Finding struct {
	Shape Shape
	Rose  bool
	// Since and Until are the starts of its first and last buckets.
	Since, Until time.Time
	Observed     float64
	Band         Band
	// Levels is set for a changed level, and Ratio, of standard deviations, for changed variability.
	Levels Levels
	Ratio  float64
}

// OfLevel tells whether the level changed, and not the variability.
func (f *Finding) OfLevel() bool { return f.Shape != Jitter && f.Shape != Spread }

// Levels are a series' usual level and its level in an incident, without the seasons.
type Levels struct{ Before, After float64 }

// Band is an expected value, and the range that raises no flag.
type Band struct{ Expected, Low, High float64 }

// Band is what was expected of this bucket alone; there is none while learning.
func (r *Result) Band() (Band, bool) {
	if r.model == nil {
		return Band{}, false
	}
	return r.model.band(r.bucket.expected, r.model.noiseOf(&r.bucket), r.limit), true
}

func (m *model) band(expected float64, by noise, limit float64) Band {
	edge := func(side, bound float64) float64 {
		beyond := func(x float64) bool { return math.Abs(m.distance(x, expected, by)) > limit }
		inside := expected
		step := side * limit * math.Sqrt(by.total()) * m.slope(expected)
		outside := inside + step
		for ; side*(bound-outside) > 0 && !beyond(outside); step *= 2 {
			inside = outside
			outside += step
		}
		if side*(bound-outside) <= 0 {
			outside = bound
			if !beyond(bound) {
				return bound
			}
		}
		for range 12 {
			if middle := (inside + outside) / 2; beyond(middle) {
				outside = middle
			} else {
				inside = middle
			}
		}
		return inside
	}
	low, high := m.bounds()
	value := func(x float64) float64 { return min(m.ceiling, max(m.floor, m.unscale(x))) }
	return Band{value(expected), value(edge(-1, low)), value(edge(1, high))}
}

// Recovery is the evidence in this bucket that an incident is over: the log of
// the odds that it is at the level before, and not at the level after. Summed
// over buckets, it tells a recovery from a good hour, and from a new level.
func (r *Result) Recovery(levels Levels) float64 {
	m := r.model
	if m == nil {
		return 0
	}
	at := func(level float64) (mean float64, by noise) {
		p := r.bucket
		m.expect(&p, m.mean(m.link(m.scale(level))+p.season))
		return p.expected, m.noiseOf(&p)
	}
	before, noiseBefore := at(levels.Before)
	after, noiseAfter := at(levels.After)
	gap := m.distance(after, before, noiseBefore)
	// The cap keeps a partial recovery from a deep fall from counting as a whole one.
	size := min(4, math.Abs(gap), max(1, math.Abs(m.distance(before, after, noiseAfter))))
	towardsAfter := max(-2, math.Copysign(1, gap)*m.distance(r.bucket.x, before, noiseBefore))
	return size * (size/2 - towardsAfter)
}
