package anomaly

import "math"

const hoursInWeek = 7 * 24

// seasons holds what each hour of the week adds to the level's link.
type seasons struct {
	offsets [hoursInWeek]float64
	// weekendShare is the weekend's share of what was learnt, and weekendDoubt
	// the variance of its difference from other days.
	weekendShare, weekendDoubt float64
	daysSeen                   [2]int // weekdays, and days of the weekend
}

func (s *seasons) at(p *point) float64 { return s.offsets[hourOfWeek(p)] }

func hourOfDay(p *point) int  { return int(p.hour) }
func dayOfWeek(p *point) int  { return int(p.weekday) }
func hourOfWeek(p *point) int { return 24*int(p.weekday) + int(p.hour) }

func dayType(p *point) int {
	if p.weekend() {
		return 1
	}
	return 0
}

func hourOfDayType(p *point) int { return 24*dayType(p) + int(p.hour) }

// shift adds to each hour of the week.
func (s *seasons) shift(by func(*point) float64) {
	for i := range s.offsets {
		s.offsets[i] += by(&point{weekday: uint8(i / 24), hour: uint8(i % 24)})
	}
}

func (s *seasons) knowsWeek() bool { return min(s.daysSeen[0], s.daysSeen[1]) >= 2 }

// covers is false for traffic on a type of day not yet learnt, which could be anything.
func (m *model) covers(p *point) bool {
	return m.kind != Count || m.seasons.daysSeen[dayType(p)] >= 2
}

// offset turns a mean residual into what to add to a link.
func (m *model) offset(r float64) float64 {
	if m.kind == Count {
		return math.Log(max(0.02, 1+r))
	}
	if m.kind == Share {
		return min(2, max(-2, r))
	}
	return r
}

func (m *model) fitHours(rows []residual) {
	m.fitSeason(rows, hourOfDay, []float64{1, 2, 3, 2, 1}, 1)
	m.fitSeason(rows, hourOfDay, []float64{1}, 3)
}

func (m *model) fitWeek(rows []residual, daily bool) {
	m.fitWeekend(rows)
	if !daily {
		m.fitSeason(rows, hourOfDayType, []float64{1}, 3)
	}
	m.fitSeason(rows, dayOfWeek, []float64{1}, 3)
	if !daily {
		m.fitSeason(rows, hourOfWeek, []float64{1}, 3)
	}
}

// fitWeekend shrinks the weekend's difference by how well it is known, and keeps the doubt that is left.
func (m *model) fitWeekend(rows []residual) {
	var sides [2]tally
	for i := range rows {
		side := dayType(&rows[i].point)
		sides[side].add(&rows[i], m)
		if i == 0 || rows[i].day != rows[i-1].day {
			m.seasons.daysSeen[side]++
		}
	}
	const usual = 0.2 * 0.2
	m.seasons.weekendShare = sides[1].weight / (sides[0].weight + sides[1].weight)
	m.seasons.weekendDoubt = usual
	if sides[0].count == 0 || sides[1].count == 0 {
		return
	}
	difference := sides[1].mean() - sides[0].mean()
	variance := sides[0].noise(m).total() + sides[1].noise(m).total()
	prior := max(usual, difference*difference-variance)
	trust := prior / (prior + variance)
	m.seasons.weekendDoubt = trust * variance
	offsets := [2]float64{m.offset(-trust * difference * m.seasons.weekendShare), m.offset(trust * difference * (1 - m.seasons.weekendShare))}
	m.seasons.shift(func(p *point) float64 { return offsets[dayType(p)] })
	for i := range rows {
		rows[i].season += offsets[dayType(&rows[i].point)]
	}
	m.update(rows)
}

// cells sums residuals by their place in a season.
type cells struct{ r, weight [hoursInWeek]float64 }

func (c *cells) add(cell int, p *residual, sign float64) {
	c.r[cell] += sign * p.weight * p.r
	c.weight[cell] += sign * p.weight
}

// mean is the mean residual of a cell, smoothed over the neighbouring hours by a kernel.
func (c *cells) mean(cell int, kernel []float64) float64 {
	r := c.r[cell]
	weight := c.weight[cell]
	if len(kernel) > 1 {
		r = 0
		weight = 0
		for i, share := range kernel {
			neighbour := (cell + 24 + i - len(kernel)/2) % 24
			r += share * c.r[neighbour]
			weight += share * c.weight[neighbour]
		}
	}
	if weight < 1e-4 {
		return 0
	}
	return r / weight
}

// fitSeason keeps as much of a season as helps to predict each day from the
// others, if that help is so many standard errors above none. Training points
// get the prediction made without their day, so the noise is not understated.
func (m *model) fitSeason(rows []residual, cellOf func(*point) int, kernel []float64, significance float64) {
	var all cells
	for i := range rows {
		all.add(cellOf(&rows[i].point), &rows[i], 1)
	}
	type sums struct{ agreement, size float64 }
	var days []sums
	var total sums
	var squares float64
	predictions := make([]float64, len(rows))
	for first, end := 0, 0; first < len(rows); first = end {
		for ; end < len(rows) && rows[end].day == rows[first].day; end++ {
			all.add(cellOf(&rows[end].point), &rows[end], -1)
		}
		var day sums
		for i := first; i < end; i++ {
			p := &rows[i]
			predictions[i] = all.mean(cellOf(&p.point), kernel)
			day.agreement += p.weight * p.r * predictions[i]
			day.size += p.weight * predictions[i] * predictions[i]
			squares += p.weight * p.r * p.r
		}
		for i := first; i < end; i++ {
			all.add(cellOf(&rows[i].point), &rows[i], 1)
		}
		days = append(days, day)
		total = sums{total.agreement + day.agreement, total.size + day.size}
	}
	if total.agreement <= tiny {
		return
	}
	trust := total.agreement / total.size
	var byDay float64
	for _, day := range days {
		byDay += (day.agreement - trust*day.size) * (day.agreement - trust*day.size)
	}
	byPoint := total.size * (squares - trust*total.agreement) / float64(len(rows))
	if total.agreement < significance*math.Sqrt(max(byDay, byPoint, 0)) {
		return
	}
	trust = min(1, trust)
	m.seasons.shift(func(p *point) float64 { return m.offset(trust * all.mean(cellOf(p), kernel)) })
	for i := range rows {
		rows[i].season += m.offset(trust * predictions[i])
	}
	m.update(rows)
}
