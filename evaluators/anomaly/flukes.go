package anomaly

import "math"

const (
	// fluke is as many standard deviations as a bucket counts for if a unit or two
	// could have put it where it is. It takes about four such buckets to raise a flag.
	fluke = 2.5
	// fewUnits say nothing of their own spread.
	fewUnits = 3
	// manyUnits are enough to measure a spread, and that no one of them is their 95th percentile.
	manyUnits = 40
)

// discountFluke keeps one timeout or one bad score from being an incident. The residual is that of d.points[at].
func (d *Detector) discountFluke(p *residual, at int) {
	if math.Abs(p.z) > fluke && d.mayBeFluke(p, at) {
		p.r = p.r * fluke / math.Abs(p.z)
		p.z = math.Copysign(fluke, p.z)
	}
}

func (d *Detector) mayBeFluke(p *residual, at int) bool {
	m := d.model
	gap := math.Abs(p.value - m.unscale(p.expected))
	switch {
	case m.kind == Count || m.allOrNothing:
		return false // their noise is known exactly
	case m.kind == Share:
		return p.n < fewUnits || p.n < 2*fewUnits && p.n*math.Abs(p.x-p.expected) <= 1
	case p.n < fewUnits:
	case m.kind == Mean && gap >= fluke*p.stddev/math.Sqrt(p.n):
		return false // k wild units put a mean only √k of its own standard errors away
	case m.kind == Statistic && 0.8*gap >= p.stddev*math.Sqrt(p.n):
		return false // a unit that moved an extreme by itself would show in the spread
	}
	// The first spike of its size is news, but not once for each of many segments.
	return p.hasPeers && (m.kind == Mean || p.n < manyUnits) || d.hasSpikedBefore(p, at)
}

// hasSpikedBefore tells whether a lone earlier bucket went nearly as far the same way.
func (d *Detector) hasSpikedBefore(p *residual, at int) bool {
	side := math.Copysign(1, p.z)
	edge := side * d.model.unscale(p.expected+0.75*(p.x-p.expected))
	beyond := func(i int) bool { return side*d.points[i].value >= edge }
	for i := 1; i < at-1; i++ {
		if beyond(i) && !beyond(i-1) && !beyond(i+1) {
			return true
		}
	}
	return false
}
