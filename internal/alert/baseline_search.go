package alert

import (
	"math"
	"slices"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

// lastingChange finds where the readings moved, in a direction that the condition watches, and stayed to the end.
// It is ready to see one, since a normal stretch that is left out costs little.
func (c *Condition) lastingChange(readings []results.Reading) (at int, found bool) {
	const clear = 3.5 // standard errors
	var all moments
	for _, r := range readings {
		all.add(r.Value)
	}
	var before moments
	strongest := clear
	for i, r := range readings {
		if i >= leastNormal {
			after := all.without(before)
			move := after.mean() - before.mean()
			// The floor keeps readings that were all equal from making any move look certain.
			variance := (before.squares() + after.squares() + all.squares()/all.count) / (all.count - 2)
			strength := math.Abs(move) / math.Sqrt(variance*(1/before.count+1/after.count))
			if strength > strongest && c.watches(directionOf(move)) {
				strongest = strength
				at = i
			}
		}
		before.add(r.Value)
	}
	return at, at > 0
}

func directionOf(move float64) string {
	if move > 0 {
		return results.Up
	}
	return results.Down
}

type moments struct{ count, sum, sumOfSquares float64 }

func (m *moments) add(value float64) {
	m.count++
	m.sum += value
	m.sumOfSquares += value * value
}

func (m moments) without(part moments) moments {
	return moments{m.count - part.count, m.sum - part.sum, m.sumOfSquares - part.sumOfSquares}
}

func (m moments) mean() float64 { return m.sum / m.count }

// squares is the sum of the squared differences from the mean.
func (m moments) squares() float64 { return max(0, m.sumOfSquares-m.sum*m.mean()) }

// withoutIncidents leaves out the stretches that were clearly worse than is usual at their time of
// the week, and came back. They would pass for the series' ordinary noise, and hide the next one.
func (c *Condition) withoutIncidents(readings []results.Reading) []results.Reading {
	const (
		// An incident's readings add up to this much, in standard deviations past an allowance.
		clear = 4
		// No reading adds more than this, so that a lone spike stays in as noise.
		most = 2
	)
	if len(readings) < leastNormal {
		return readings
	}
	residuals := c.residuals(readings)
	sizes := make([]float64, len(residuals))
	var sampling moments
	for i, r := range readings {
		sizes[i] = math.Abs(residuals[i])
		sampling.add(r.Stddev * r.Stddev / r.N)
	}
	// The median size of normal residuals is two thirds of their standard deviation.
	variance := max(sampling.mean(), math.Pow(1.5*median(sizes), 2), tiny)
	// Noise that is not from sampling lasts for hours, so more of it is allowed for.
	allowance := 2 - sampling.mean()/variance

	incident := make([]bool, len(readings))
	for direction, sign := range map[string]float64{results.Down: -1, results.Up: 1} {
		if !c.watches(direction) {
			continue
		}
		var sum, peak float64
		first := 0
		for i, residual := range residuals {
			sum += min(most, sign*residual/math.Sqrt(variance)-allowance)
			switch {
			case sum <= 0 || sum < peak-clear:
				sum = 0
				peak = 0
				first = i + 1
			case sum > max(peak, clear):
				peak = sum
				for ; first <= i; first++ {
					incident[first] = true
				}
			}
		}
	}
	var normal []results.Reading
	for i, r := range readings {
		if !incident[i] {
			normal = append(normal, r)
		}
	}
	return normal
}

const tiny = 1e-18

// residuals sets each reading against the median of those at about its hour, on its type of day.
func (c *Condition) residuals(readings []results.Reading) []float64 {
	const (
		hours  = 24
		nearby = 2 // hours
		few    = 5
	)
	type slot struct {
		weekend bool
		hour    int
	}
	slots := make([]slot, len(readings))
	values := make([]float64, len(readings))
	near := map[slot][]float64{}
	for i, r := range readings {
		local := r.Start.In(c.Calendar.Zone)
		slots[i] = slot{bucket.IsWeekend(local.Weekday()), local.Hour()}
		values[i] = r.Value
		for offset := -nearby; offset <= nearby; offset++ {
			other := slot{slots[i].weekend, (slots[i].hour + offset + hours) % hours}
			near[other] = append(near[other], r.Value)
		}
	}
	overall := median(values)
	usual := map[slot]float64{}
	for s, values := range near {
		if len(values) < few {
			values = slices.Concat(values, near[slot{!s.weekend, s.hour}])
		}
		usual[s] = overall
		if len(values) >= few {
			usual[s] = median(values)
		}
	}
	residuals := make([]float64, len(readings))
	for i, r := range readings {
		residuals[i] = r.Value - usual[slots[i]]
	}
	return residuals
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[len(sorted)/2]
}
