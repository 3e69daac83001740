package explain

import "math"

// moments describe weighted units. They add up and subtract, so that the units
// without a value need no pass of their own.
type moments struct {
	count int
	// w holds the sums of the weights' powers 1 to 3, and y those of the outcomes', weighted.
	w, y [3]float64
}

func (m *moments) add(u *unit) {
	m.count++
	for i, w, y := 0, u.weight, u.weight*u.outcome; i < 3; i, w, y = i+1, w*u.weight, y*u.outcome {
		m.w[i] += w
		m.y[i] += y
	}
}

func (m moments) without(part moments) moments {
	m.count -= part.count
	if m.count == 0 {
		return moments{}
	}
	for i := range 3 {
		m.w[i] -= part.w[i]
		m.y[i] -= part.y[i]
	}
	return m
}

func (m moments) mean() float64 { return m.y[0] / m.w[0] }

// size is the effective number of units.
func (m moments) size() float64 {
	if m.count == 0 {
		return 0
	}
	return m.w[0] * m.w[0] / m.w[1]
}

// estimate is a number, with the variance and the third cumulant that it would have by chance.
type estimate struct{ value, variance, skew float64 }

// meanAmong is the units' mean, taking them to be a random part of some others.
func (m moments) meanAmong(all moments) estimate {
	mean := all.mean()
	squares := all.y[1] / all.w[0]
	cubes := all.y[2] / all.w[0]
	return estimate{m.mean(), max(0, squares-mean*mean) / m.size(), (cubes - 3*mean*squares + 2*mean*mean*mean) * m.w[2] / (m.w[0] * m.w[0] * m.w[0])}
}

func (e estimate) minus(other estimate) estimate {
	return estimate{e.value - other.value, e.variance + other.variance, e.skew - other.skew}
}

func (e estimate) negated() estimate { return estimate{-e.value, e.variance, -e.skew} }

// z is how many standard deviations the number is above zero. Wilson and
// Hilferty's cube root keeps a few rare failures, or one slow call, from looking like many.
func (e estimate) z() float64 {
	if e.variance <= 1e-12*e.value*e.value || e.value == 0 {
		return 0
	}
	z := e.value / math.Sqrt(e.variance)
	skewness := e.skew / math.Pow(e.variance, 1.5)
	if z <= 0 || skewness < 1e-6 {
		return z
	}
	return min(z, 6/skewness*(math.Cbrt(1+skewness*z/2)-1)+skewness/6)
}
