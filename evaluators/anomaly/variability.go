package anomaly

import "math"

func (d *Detector) changedVariability(margin float64) *Finding {
	if finding := d.jitters(d.jitter + margin); finding != nil {
		return finding
	}
	return d.spreads(d.spread + margin)
}

func (d *Detector) describeVariability(shape Shape, length int, ratio float64) *Finding {
	m := d.model
	window := d.recent[len(d.recent)-length:]
	newest := &window[length-1]
	return &Finding{
		Shape: shape, Rose: ratio > 1, Since: window[0].time(), Until: newest.time(), Ratio: math.Sqrt(ratio),
		Observed: newest.value, Band: m.band(newest.expected, m.noiseOf(newest), d.windows[0].limit),
	}
}

// jitters finds buckets that differ from one another more than they used to.
func (d *Detector) jitters(limit float64) *Finding {
	m := d.model
	newest := len(d.recent) - 1
	if !m.seasons.knowsWeek() {
		return nil // a season that is not yet learnt looks like jitter
	}
	least := 1.0
	if m.kind != Share {
		least = 4 // latencies and traffic have calm and rough days of their own
	}
	// sums[i] adds up the squared surprises of the newest i buckets.
	sums := make([]float64, 1, 128)
	for _, w := range d.windows {
		if w.length > newest {
			break
		}
		for len(sums) <= w.length {
			p := &d.recent[newest+1-len(sums)]
			before := &d.recent[newest-len(sums)]
			square := 1.0 // what a flagged level shows is no news here
			if p.side == 0 && before.side == 0 {
				carried := m.persistence * m.between * math.Sqrt(p.weight*before.weight)
				surprise := p.z - carried*before.z
				square = min(3.5*3.5, surprise*surprise/(1-carried*carried))
			}
			sums = append(sums, sums[len(sums)-1]+square)
		}
		length := float64(w.length)
		tail := max(1, w.length/4)
		ratio := sums[w.length] / length
		if w.length >= shortWindow && ratio > least && length*(ratio-1-math.Log(ratio)) > limit*limit && sums[tail]/float64(tail)-1 > (ratio-1)/2 {
			return d.describeVariability(Jitter, w.length, ratio)
		}
	}
	return nil
}

// spread describes how units differ within a bucket. It is zero where that
// tells nothing beyond the mean, as for passes and failures.
type spread struct{ variance, units float64 }

// spreadOf gives a bucket's sum of squares, and the most that its mean allows.
func (s shares) spreadOf(p *residual) (seen, possible float64) {
	variance := p.stddev * p.stddev / (s.span * s.span)
	if p.n <= 1 {
		return 0, 0
	}
	return p.n * variance, p.n*s.slope(p.x) + variance
}

func (m *model) fitSpread(rows []residual) {
	f, ok := m.family.(shares)
	if !ok || m.dispersion < 0.05 || m.dispersion > 0.95 {
		return
	}
	var squares, units, total float64
	for i := range rows {
		p := &rows[i]
		seen, possible := f.spreadOf(p)
		excess := (seen - m.dispersion*possible) / (m.dispersion * f.slope(p.expected))
		squares += excess * excess / p.n
		units += p.n
		total += seen
	}
	if total > 10 {
		m.spread = spread{max(1, squares/float64(len(rows))), units}
	}
}

// spreads finds units that agree with one another more or less than they used to.
func (d *Detector) spreads(limit float64) *Finding {
	m := d.model
	if m.spread.units == 0 {
		return nil
	}
	type sums struct{ seen, usual, units float64 }
	newest := make([]sums, 1, 128)
	for _, w := range d.windows {
		if w.length > len(d.recent) {
			break
		}
		for len(newest) <= w.length {
			p := &d.recent[len(d.recent)-len(newest)]
			sum := newest[len(newest)-1]
			if p.side == 0 {
				seen, possible := m.family.(shares).spreadOf(p)
				sum = sums{sum.seen + seen, sum.usual + m.dispersion*possible, sum.units + p.n}
			}
			newest = append(newest, sum)
		}
		all := newest[w.length]
		tail := newest[max(1, w.length/4)]
		if w.length < shortWindow || all.units < manyUnits || tail.usual == 0 {
			continue
		}
		ratio := all.seen / all.usual
		if ratio < 1.2 && ratio > 1/1.2 || (tail.seen/tail.usual-1)/(ratio-1) < 0.5 {
			continue
		}
		// The cube root makes a ratio of variances nearly normal.
		if 3*math.Abs(math.Cbrt(ratio)-1) > limit*math.Sqrt(m.spread.variance*(1/all.units+1/m.spread.units)) {
			return d.describeVariability(Spread, w.length, ratio)
		}
	}
	return nil
}
