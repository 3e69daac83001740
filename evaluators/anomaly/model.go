package anomaly

import "math"

// model is what a series is expected to do. Its variances are on the link's scale.
type model struct {
	family
	kind         Kind
	allOrNothing bool
	// levels holds the link of each regime's level.
	levels  map[int]float64
	regime  int
	seasons seasons
	// dispersion multiplies the family's sampling variance.
	dispersion float64
	// between is the variance of a bucket's true value, and persistence the
	// share of it that carries over to the next bucket.
	between, persistence float64
	// doubt is the variance of the level itself, with its harmless wander.
	doubt  float64
	spread spread
	// floor is the least value that makes sense.
	floor, ceiling float64
}

// residual is a point beside what the model expects of it.
type residual struct {
	point
	x, season, expected float64
	// r is the difference on the link's scale, and v its sampling variance.
	r, v, weight float64
	// z is the distance in standard deviations; training points have none.
	z float64
}

// wander is how far a level may move, on the link's scale, with no cause worth an alert.
var wander = map[Kind]float64{Share: 0.05, Count: 0.03, Mean: 0.02, Statistic: 0.02}

func fit(training []point, regime int, options Options) *model {
	m := &model{
		family: newFamily(options.Measure, training), kind: options.Measure.Kind, allOrNothing: options.Measure.AllOrNothing,
		levels: map[int]float64{}, regime: regime, dispersion: 1, between: 0.01, persistence: 0.5,
	}
	m.fitRange(training, options.Measure)
	rows := make([]residual, len(training))
	for i := range training {
		rows[i] = residual{point: training[i], x: m.scale(training[i].value), weight: 1}
	}
	m.fitDispersion(rows)
	m.fitLevels(rows)
	if !options.Daily {
		m.fitHours(rows)
	}
	m.fitNoise(rows, math.Inf(1))
	m.fitWeek(rows, options.Daily)
	m.fitLevels(rows)
	m.refineDispersion(rows)
	m.fitNoise(rows, 4)
	m.fitNoise(rows, 4)
	m.fitDoubt(rows, options.cadence().block)
	m.fitSpread(rows)
	return m
}

func (m *model) fitRange(training []point, measure Measure) {
	m.floor = 0
	m.ceiling = math.Inf(1)
	if measure.Kind == Share {
		m.floor = measure.Min
		m.ceiling = measure.Max
	}
	for _, p := range training {
		if p.value < m.floor {
			m.floor = math.Inf(-1)
		}
	}
}

// fitDispersion learns how much units differ within a bucket.
func (m *model) fitDispersion(rows []residual) {
	var seen, possible float64
	switch f := m.family.(type) {
	case shares:
		for i := range rows {
			within, most := f.spreadOf(&rows[i])
			seen += within
			possible += most
		}
		if !m.allOrNothing {
			m.dispersion = min(1, max(0.01, (seen+1)/(possible+1)))
		}
	case amounts:
		for i := range rows {
			p := &rows[i]
			if p.n > 1 {
				// Capped, since one bucket with a wild unit must not blind the series.
				seen += (p.n - 1) * min(9, p.stddev*p.stddev/(f.knee*f.knee+(p.value-f.origin)*(p.value-f.origin)))
				possible += p.n - 1
			}
		}
		m.dispersion = seen / max(1, possible)
	}
}

// refineDispersion learns it from neighbouring buckets where units tell nothing of it.
func (m *model) refineDispersion(rows []residual) {
	if m.kind == Share || m.kind == Mean {
		return
	}
	var seen, expected float64
	for i := 1; i < len(rows); i++ {
		a := &rows[i-1]
		b := &rows[i]
		seen += (a.r - b.r) * (a.r - b.r) / (m.variance(a.expected, a.n) + m.variance(b.expected, b.n))
		expected++
	}
	m.dispersion = seen / expected
	if m.kind == Count {
		// Only a count that is far steadier than chance is believed to be.
		m.dispersion = min(1, max(0.05, 4*m.dispersion))
	}
	m.reweigh(rows)
}

// fitLevels sets each regime's level so that its residuals balance.
func (m *model) fitLevels(rows []residual) {
	for first := 0; first < len(rows); {
		regime := rows[first].regime
		end := first
		for end < len(rows) && rows[end].regime == regime {
			end++
		}
		level, refining := m.levels[regime]
		var observed, expected, total float64
		for i := first; i < end; i++ {
			p := &rows[i]
			weight := p.n
			switch {
			case m.kind == Count && refining:
				weight = p.weight / p.expected
			case m.kind == Count:
				weight = 1
			case refining:
				weight = p.weight / m.slope(p.expected)
			}
			observed += weight * p.x
			expected += weight * p.expected
			total += weight
		}
		if refining {
			level -= m.link(expected / total)
		}
		m.levels[regime] = level + m.link(m.average(observed, total))
		first = end
	}
	m.update(rows)
}

// update compares training points with the model again.
func (m *model) update(rows []residual) {
	var level, season, expected float64
	for i := range rows {
		p := &rows[i]
		newLevel := i == 0 || p.regime != rows[i-1].regime
		if newLevel {
			level = m.levels[p.regime]
		}
		if newLevel || p.season != season {
			season = p.season
			expected = m.mean(level + p.season)
		}
		m.expect(p, expected)
	}
}

func (m *model) expect(p *residual, expected float64) {
	p.expected = expected
	p.r = (p.x - expected) / m.slope(expected)
	p.v = m.dispersion*m.variance(expected, p.n) + tiny
	p.weight = 1 / (p.v + m.between)
}

func (m *model) reweigh(rows []residual) {
	for i := range rows {
		m.expect(&rows[i], rows[i].expected)
	}
}

// fitNoise learns the noise between buckets from the residuals' first
// autocovariances, cut at so many standard deviations. With little history it
// leans towards more noise, and more lasting.
func (m *model) fitNoise(rows []residual, cut float64) {
	var products, weights, lastValue, lastWeight [4]float64
	for i := range rows {
		p := &rows[i]
		limit := cut / math.Sqrt(p.weight)
		copy(lastValue[1:], lastValue[:])
		copy(lastWeight[1:], lastWeight[:])
		lastValue[0] = p.weight * min(limit, max(-limit, p.r))
		lastWeight[0] = p.weight
		for lag := range products {
			products[lag] += lastValue[0] * lastValue[lag]
			weights[lag] += lastWeight[0] * lastWeight[lag]
		}
		products[0] -= p.weight * p.weight * p.v
	}
	var c [4]float64
	for lag := range c {
		c[lag] = products[lag] / (weights[lag] + tiny)
	}
	spread := math.Sqrt(2 / weights[0])
	variance := max(c[0], c[1], 0)
	if m.kind != Share { // the first guess at the weights may be far off
		var mean float64
		for i := range rows {
			mean += (rows[i].v + variance) / float64(len(rows))
		}
		spread = min(spread, mean*math.Sqrt(2/float64(len(rows))))
	}
	m.between = variance + spread/2
	if m.kind == Share && rows[0].learnt {
		// Buckets of a few units hardly show this noise. To lean with their whole doubt would hide an obvious drop.
		const mostLean = 0.06
		lean := min(spread/2, mostLean)
		m.between = max(0, variance-(spread-2*lean)) + lean
	}
	m.persistence = min(0.95, (max(0, c[1]+c[2]+c[3])+2.4*spread)/(variance+max(0, c[1]+c[2])+4*spread))
	m.reweigh(rows)
}

func (m *model) fitDoubt(rows []residual, block int) {
	var current, part tally
	var seen, explained, blocks float64
	for i := range rows {
		p := &rows[i]
		if p.regime == m.regime {
			current.add(p, m)
		}
		part.add(p, m)
		if part.count == block {
			seen += part.mean() * part.mean()
			explained += part.noise(m).total()
			blocks += 1
			part = tally{}
		}
	}
	m.doubt = wander[m.kind] * wander[m.kind]
	if blocks > 1 {
		m.doubt = max(m.doubt, (seen-explained*(1+2*math.Sqrt(2/blocks)))/blocks)
	}
	if current.count > 0 {
		m.doubt += current.noise(m).total()
	}
}

// residual compares a point that the model did not learn from.
func (m *model) residual(p *point) residual {
	compared := residual{point: *p, x: m.scale(p.value), season: m.seasons.at(p)}
	m.expect(&compared, m.mean(m.levels[m.regime]+compared.season))
	compared.z = m.distance(compared.x, compared.expected, m.noiseOf(&compared))
	return compared
}

func (m *model) noiseOf(p *residual) noise {
	var alone tally
	alone.add(p, m)
	return alone.doubtfulNoise(m)
}

// tally is a weighted mean of residuals, added in order, and its variance.
type tally struct {
	count                                     int
	weight, r, sampling, pairs, carry, onRest float64
}

func (t *tally) add(p *residual, m *model) {
	t.count++
	t.weight += p.weight
	t.r += p.weight * p.r
	t.sampling += p.weight * p.weight * p.v
	t.pairs += p.weight * (p.weight + 2*t.carry)
	t.carry = m.persistence * (t.carry + p.weight)
	if p.weekend() {
		t.onRest += p.weight
	}
}

func (t *tally) mean() float64 { return t.r / t.weight }

func (t *tally) noise(m *model) noise {
	return noise{t.sampling / (t.weight * t.weight), m.between * t.pairs / (t.weight * t.weight)}
}

// doubtfulNoise adds what the model may have got wrong.
func (t *tally) doubtfulNoise(m *model) noise {
	n := t.noise(m)
	lean := t.onRest/t.weight - m.seasons.weekendShare
	n.between += m.doubt + lean*lean*m.seasons.weekendDoubt
	return n
}
