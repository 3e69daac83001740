// Package stats holds the arithmetic of weighted samples and of agreement.
package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Observation is one unit's value, standing for Weight units.
type Observation struct{ Value, Weight float64 }

// Summary describes a weighted sample. The zero Summary is of no values.
type Summary struct {
	Weight float64
	// N is Kish's effective sample size: as many equal weights would be as precise.
	N    float64
	Mean float64
	// Stddev is the sample standard deviation; it is 0 for a single value.
	Stddev float64
}

// Summarize describes observations, whose weights are positive.
func Summarize(observations []Observation) Summary {
	parts := make([]Summary, len(observations))
	for i, o := range observations {
		parts[i] = Summary{Weight: o.Weight, N: 1, Mean: o.Value}
	}
	return Pool(parts...)
}

// Pool describes several samples as one, as Summarize would have.
func Pool(parts ...Summary) Summary {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p Summary) bool { return p.Weight == 0 })
	if len(parts) == 0 {
		return Summary{}
	}
	var weight, squaredWeights, offset, spread float64
	for _, p := range parts {
		weight += p.Weight
		squaredWeights += p.Weight * p.Weight / p.N
		offset += p.Weight * (p.Mean - parts[0].Mean) // exact when all values are equal
	}
	pooled := Summary{Weight: weight, N: weight * weight / squaredWeights, Mean: parts[0].Mean + offset/weight}
	for _, p := range parts {
		spread += p.Weight * (p.Stddev*p.Stddev*(p.N-1)/p.N + (p.Mean-pooled.Mean)*(p.Mean-pooled.Mean))
	}
	if pooled.N > 1 {
		pooled.Stddev = math.Sqrt(spread / weight * pooled.N / (pooled.N - 1))
	}
	return pooled
}

// Interval is a range that holds the truth with some confidence.
type Interval struct{ Low, High float64 }

// MeanInterval is Student's interval for the mean. It is false for fewer than
// two effective values, which say nothing about spread.
func (s Summary) MeanInterval(confidence float64) (Interval, bool) {
	if s.N < 2-1e-9 {
		return Interval{}, false
	}
	margin := distuv.StudentsT{Sigma: 1, Nu: s.N - 1}.Quantile((1+confidence)/2) * s.Stddev / math.Sqrt(s.N)
	return Interval{s.Mean - margin, s.Mean + margin}, true
}

// Wilson is the interval for a rate seen in n effective trials, n above 0.
func Wilson(rate, n, confidence float64) Interval {
	z := distuv.UnitNormal.Quantile((1 + confidence) / 2)
	centre := rate + z*z/(2*n)
	shrink := 1 + z*z/n
	margin := z * math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n))
	return Interval{max(0, min(rate, (centre-margin)/shrink)), min(1, max(rate, (centre+margin)/shrink))}
}

// SortByValue puts observations in the order that Quantile needs.
func SortByValue(observations []Observation) {
	slices.SortFunc(observations, func(a, b Observation) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(a.Weight, b.Weight))
	})
}

// Quantile is SQL's percentile_cont over the population in which each of the
// sorted observations, at least one, occurs Weight times.
func Quantile(sorted []Observation, p float64) float64 {
	var total float64
	for _, o := range sorted {
		total += o.Weight
	}
	at := func(index float64) float64 {
		var below float64
		for _, o := range sorted {
			below += o.Weight
			if below > index+1e-9 {
				return o.Value
			}
		}
		return sorted[len(sorted)-1].Value
	}
	index, fraction := math.Modf(p * max(total-1, 0))
	low := at(index)
	return low + fraction*(at(index+1)-low)
}
