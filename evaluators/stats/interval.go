package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Interval is where the true mean may lie, given the bounds of the values or
// nil if they have none. Unbounded values that are all equal, as a single one
// is, say nothing of how far off the next may be, and have no interval.
func (s Summary) Interval(bounds *Interval, confidence float64) (Interval, bool) {
	if bounds != nil {
		return s.boundedInterval(*bounds, confidence), true
	}
	if s.Stddev <= NoChange*math.Abs(s.Mean) {
		return Interval{}, false
	}
	return s.MeanInterval(confidence)
}

// boundedInterval is Wilson's interval, extended to values between the bounds.
// A small sample often misses the rare values at a far bound, so its own spread
// is too small. Each end therefore asks how large a share of the population
// could be at that bound, with the rest like the sample, before the sample's
// mean would be a surprise. For values that are all at the bounds it equals Wilson.
func (s Summary) boundedInterval(bounds Interval, confidence float64) Interval {
	mean := min(max(s.Mean, bounds.Low), bounds.High)
	variance := s.Stddev * s.Stddev * (s.N - 1) / s.N
	z := distuv.UnitNormal.Quantile((1 + confidence) / 2)
	k := z * z / s.N
	// With a share w at a bound d away, the mean moves by m = w*d, and the variance
	// becomes (1-w)*(variance + w*d*d). This solves m*m = k times that for m.
	margin := func(d float64) float64 {
		if d == 0 {
			return 0
		}
		b := k * (d - variance/d)
		return (b + math.Sqrt(b*b+4*(1+k)*k*variance)) / (2 * (1 + k))
	}
	return Interval{Low: mean - margin(mean-bounds.Low), High: mean + margin(bounds.High-mean)}
}
