package anomaly

import "math"

// shortWindow is the length below which one wild bucket may flag a window.
const shortWindow = 4

// change is a window whose level is not the expected one.
type change struct {
	length           int
	x, expected      float64
	season, z, limit float64
	noise            noise
}

func (c change) side() int8 { return int8(math.Copysign(1, c.z)) }

// changedLevel finds the window that is furthest past its limit.
func (d *Detector) changedLevel(margin float64) (best change, found bool) {
	m := d.model
	newest := len(d.recent) - 1
	var all tally
	var expected, season, cut float64
	calm := newest > 0 && d.recent[newest-1].side == 0
	for _, w := range d.windows {
		if w.length > len(d.recent) {
			break
		}
		for all.count < w.length {
			p := &d.recent[newest-all.count]
			all.add(p, m)
			expected += p.weight * p.expected
			season += p.weight * p.season
			// A spike that is over, and was flagged, is no evidence for the next thing.
			if !calm || p.side == 0 || math.Abs(p.z) < 2.5 {
				cut += p.weight * p.tamed()
			}
		}
		r := all.mean()
		if w.length >= shortWindow {
			r = cut / all.weight
		}
		c := change{length: w.length, expected: expected / all.weight, season: season / all.weight, limit: w.limit + margin, noise: all.doubtfulNoise(m)}
		c.x = c.expected + m.slope(c.expected)*r
		c.z = m.distance(c.x, c.expected, c.noise)
		if excess := math.Abs(c.z) - c.limit; excess > 0 && (!found || excess > math.Abs(best.z)-best.limit) && d.goesOn(w.length, r) {
			best = c
			found = true
		}
	}
	return best, found
}

// tamed is the residual, cut so that one wild bucket cannot flag a long window.
func (p *residual) tamed() float64 { return p.r * 3 / max(3, math.Abs(p.z)) }

// goesOn tells whether a window's newest buckets still show its effect.
func (d *Detector) goesOn(length int, effect float64) bool {
	newest := d.recent[len(d.recent)-1]
	if newest.r/effect < 0.5 && math.Abs(effect-newest.r)*math.Sqrt(newest.weight) > 3 {
		return false
	}
	return meanOf(d.recent[len(d.recent)-max(1, length/4):], func(p *residual) float64 { return p.r })/effect > 0.5
}

func meanOf(window []residual, value func(*residual) float64) float64 {
	var sum, weight float64
	for i := range window {
		sum += window[i].weight * value(&window[i])
		weight += window[i].weight
	}
	return sum / weight
}

// isPreviousLevel tells whether a change only undoes the last new level.
func (m *model) isPreviousLevel(c change) bool {
	previous, known := m.levels[m.regime-1]
	if !known || (previous > m.levels[m.regime]) != (c.z > 0) {
		return false
	}
	expected := m.mean(previous + c.season)
	c.noise.sampling *= m.variance(expected, 1) / m.variance(c.expected, 1)
	return math.Abs(m.distance(c.x, expected, c.noise)) < 2.5
}

// sharpen finds the bucket in which a change began, since windows come in only a few lengths.
func (d *Detector) sharpen(c change) change {
	m := d.model
	side := float64(c.side())
	var all tally
	var expected, season, strongest float64
	flagged := c.length
	calm := false
	for all.count < min(len(d.recent), d.windows[len(d.windows)-1].length) {
		p := &d.recent[len(d.recent)-1-all.count]
		if calm && p.side != 0 && all.count >= flagged {
			break // an earlier incident
		}
		calm = all.count > 0 && p.side == 0
		all.add(p, m)
		expected += p.weight * p.expected
		season += p.weight * p.season
		// With the noise of single buckets alone, a step is strongest exactly at its start.
		if strength := side * all.r / math.Sqrt(all.weight); strength > strongest {
			strongest = strength
			sharper := change{length: all.count, expected: expected / all.weight, season: season / all.weight, limit: c.limit, noise: all.doubtfulNoise(m)}
			sharper.z = m.distance(sharper.expected+m.slope(sharper.expected)*all.mean(), sharper.expected, sharper.noise)
			if side*sharper.z > c.limit {
				c = sharper
			}
		}
	}
	return c
}

func (d *Detector) describeLevel(c change) *Finding {
	c = d.sharpen(c)
	m := d.model
	window := d.recent[len(d.recent)-c.length:]
	x := meanOf(window, func(p *residual) float64 { return p.x })
	finding := &Finding{
		Shape: Shift, Rose: c.z > 0, Since: window[0].time(), Until: window[c.length-1].time(),
		Observed: m.unscale(x), Band: m.band(c.expected, c.noise, c.limit),
		Levels: Levels{Before: m.unscale(m.mean(m.levels[m.regime])), After: m.unscale(m.mean(m.link(x) - c.season))},
	}
	r := func(p *residual) float64 { return p.r }
	switch half := c.length / 2; {
	case c.length < shortWindow:
		finding.Shape = Sudden
	case half >= shortWindow && meanOf(window[:half], r)/meanOf(window[half:], r) < 0.7:
		finding.Shape = Drift
	}
	return finding
}
