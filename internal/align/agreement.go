// Package align compares a judge with people: it chooses units to label, takes
// the labels in, measures agreement, corrects pass rates and tunes rubrics.
package align

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/stats"
)

const (
	// fewestLabels is where an interval for kappa starts to mean something.
	fewestLabels = 20
	// fewestOfEach is how many passes, and failures, the labels must hold.
	fewestOfEach = 5
	// goodKappa and poorKappa are the customary lines for substantial and for moderate agreement.
	goodKappa = 0.6
	poorKappa = 0.4
)

// Rating is one unit's label and the judge's value for it, on the judge's scale.
type Rating struct{ Label, Judged float64 }

// Agreement is how well a judge agrees with labels. A nil statistic has no
// meaning for them, as a correlation has none when every label is the same.
type Agreement struct {
	N int `json:"n"`
	// Accuracy and Kappa count only the very same level as agreement.
	Accuracy      *float64 `json:"accuracy"`
	Kappa         *float64 `json:"kappa"`
	WeightedKappa *float64 `json:"weighted_kappa"`
	// PassAccuracy and PassKappa count agreement on whether a unit passes.
	PassAccuracy *float64 `json:"pass_accuracy"`
	PassKappa    *float64 `json:"pass_kappa"`
	// Precision and Recall are of failures.
	Precision *float64 `json:"precision"`
	Recall    *float64 `json:"recall"`
	Pearson   *float64 `json:"pearson"`
	Spearman  *float64 `json:"spearman"`
	Kendall   *float64 `json:"kendall"`
	// Intervals holds the 95% interval of each statistic, by its name in JSON.
	Intervals map[string][2]float64 `json:"intervals"`
	Confusion Confusion             `json:"confusion"`
	// Enough is false when there are too few labels to tell.
	Enough bool `json:"enough_labels"`
	// Reading says what the numbers mean, in a plain sentence.
	Reading string `json:"reading"`
}

// Confusion counts units by their label's level (the row) and the judge's (the column).
type Confusion struct {
	Levels []string `json:"levels"`
	Counts [][]int  `json:"counts"`
}

// measure compares a judge's values with labels.
func measure(scale judge.Scale, ratings []Rating) Agreement {
	exact := make([]stats.Pair, len(ratings))
	levels := make([]stats.Pair, len(ratings))
	passes := make([]stats.Pair, len(ratings))
	var sameLevel, samePass, labelFails, judgeFails, bothFail int
	for i, r := range ratings {
		exact[i] = stats.Pair{X: r.Label, Y: r.Judged}
		levels[i] = stats.Pair{X: level(scale, r.Label), Y: level(scale, r.Judged)}
		labelPassed := labelPasses(scale, r.Label)
		judgePassed := scale.Passes(r.Judged)
		passes[i] = stats.Pair{X: one[float64](labelPassed), Y: one[float64](judgePassed)}
		sameLevel += one[int](levels[i].X == levels[i].Y)
		samePass += one[int](labelPassed == judgePassed)
		labelFails += one[int](!labelPassed)
		judgeFails += one[int](!judgePassed)
		bothFail += one[int](!labelPassed && !judgePassed)
	}
	a := Agreement{N: len(ratings), Intervals: map[string][2]float64{}, Confusion: confusion(scale, levels)}
	keep := func(name string, estimate *stats.Estimate) *float64 {
		if estimate == nil {
			return nil
		}
		a.Intervals[name] = [2]float64{estimate.Low, estimate.High}
		return &estimate.Value
	}
	kappa, weightedKappa := stats.Kappas(levels)
	passKappa, _ := stats.Kappas(passes)
	pearson, spearman, kendall := stats.Correlations(exact)
	a.Accuracy = keep("accuracy", stats.Rate(sameLevel, a.N))
	a.Kappa = keep("kappa", kappa)
	a.WeightedKappa = keep("weighted_kappa", weightedKappa)
	a.PassAccuracy = keep("pass_accuracy", stats.Rate(samePass, a.N))
	a.PassKappa = keep("pass_kappa", passKappa)
	a.Precision = keep("precision", stats.Rate(bothFail, judgeFails))
	a.Recall = keep("recall", stats.Rate(bothFail, labelFails))
	a.Pearson = keep("pearson", pearson)
	a.Spearman = keep("spearman", spearman)
	a.Kendall = keep("kendall", kendall)
	a.Enough, a.Reading = read(a.N, labelFails, passKappa)
	return a
}

// read goes by passing and failing, which is what alerts and gates act on, and
// which labels on any scale can speak to.
func read(n, failures int, kappa *stats.Estimate) (enough bool, reading string) {
	switch {
	case n < fewestLabels:
		return false, fmt.Sprintf("Too few labels to tell: %d, where %d is the least and 100 is usual.", n, fewestLabels)
	case failures < fewestOfEach:
		return false, fmt.Sprintf("Too few labels to tell: only %d of the %d are failures, and at least %d must be.", failures, n, fewestOfEach)
	case n-failures < fewestOfEach:
		return false, fmt.Sprintf("Too few labels to tell: only %d of the %d are passes, and at least %d must be.", n-failures, n, fewestOfEach)
	}
	found := fmt.Sprintf("kappa on passing is %.2f (%.2f to %.2f)", kappa.Value, kappa.Low, kappa.High)
	switch {
	case kappa.Low >= goodKappa:
		return true, "The judge agrees well with the labels: " + found + "."
	case kappa.High < poorKappa:
		return true, "The judge agrees poorly with the labels: " + found + "."
	case kappa.Low >= poorKappa:
		return true, "The judge agrees at least moderately with the labels: " + found + "."
	case kappa.High < goodKappa:
		return true, "The judge agrees at best moderately with the labels: " + found + "."
	}
	return false, fmt.Sprintf("Too few labels to tell good agreement from poor: %s. About %d would halve that range.", found, 4*n)
}

func one[N int | float64](is bool) N {
	if is {
		return 1
	}
	return 0
}

// level is the judge's own value that lies nearest, the worse one of two as
// near. A fractional scale has only two levels: its failing end and its passing end.
func level(scale judge.Scale, value float64) float64 {
	if scale.Labels == nil && scale.Fractional {
		return end(scale, scale.Passes(value))
	}
	below := math.Floor(value)
	above := math.Ceil(value)
	if scale.Labels != nil {
		i := max(slices.IndexFunc(scale.Labels, func(l judge.Label) bool { return l.Value >= min(value, scale.Max) }), 0)
		below = scale.Labels[max(i-1, 0)].Value
		above = scale.Labels[i].Value
	}
	if lean := (value - below) - (above - value); lean > stats.NoChange || lean > -stats.NoChange && scale.Minimize {
		return above
	}
	return below
}

// end is the best value of a scale, or the worst.
func end(scale judge.Scale, best bool) float64 {
	if best == scale.Minimize {
		return scale.Min
	}
	return scale.Max
}

// labelPasses treats a label as the judge would have had to write it.
func labelPasses(scale judge.Scale, label float64) bool { return scale.Passes(level(scale, label)) }

func levelName(scale judge.Scale, value float64) string {
	if scale.Labels == nil && scale.Fractional {
		return map[bool]string{false: "fail", true: "pass"}[scale.Passes(value)]
	}
	return valueName(scale, value)
}

func valueName(scale judge.Scale, value float64) string {
	if label, found := scale.LabelOf(value); found {
		return label.Name
	}
	return strconv.FormatFloat(value, 'g', 6, 64)
}

func confusion(scale judge.Scale, pairs []stats.Pair) Confusion {
	seen := map[float64]bool{}
	for _, l := range scale.Levels() {
		seen[l.Value] = true
	}
	for _, pair := range pairs {
		seen[pair.X] = true
		seen[pair.Y] = true
	}
	values := slices.Sorted(maps.Keys(seen))
	c := Confusion{make([]string, len(values)), make([][]int, len(values))}
	for i, value := range values {
		c.Levels[i] = levelName(scale, value)
		c.Counts[i] = make([]int, len(values))
	}
	for _, pair := range pairs {
		row, _ := slices.BinarySearch(values, pair.X)
		column, _ := slices.BinarySearch(values, pair.Y)
		c.Counts[row][column]++
	}
	return c
}

// misses says how far the judge is from each label, from 0 to 1. Labels of two
// values only say pass or fail, so then no judge gains by answering at the scale's ends.
func misses(scale judge.Scale, ratings []Rating) []float64 {
	values := map[float64]bool{}
	for _, r := range ratings {
		values[r.Label] = true
	}
	found := make([]float64, len(ratings))
	for i, r := range ratings {
		if len(values) <= 2 {
			found[i] = one[float64](labelPasses(scale, r.Label) != scale.Passes(r.Judged))
		} else if scale.Fractional || level(scale, r.Label) != level(scale, r.Judged) {
			found[i] = math.Abs(r.Label-r.Judged) / (scale.Max - scale.Min)
		}
	}
	return found
}
