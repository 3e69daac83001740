package align

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner/scoring"
)

// trial is one judge's verdicts on labelled units. Its lists run side by side.
type trial struct {
	judge    *judge.Judge
	units    []labelledUnit
	verdicts []judge.Verdict
	ratings  []Rating
	misses   []float64 // NaN for a unit that got no value
}

// try judges units whose labels are on the given scale. It fails if none gets a value.
func (a *Aligner) try(ctx context.Context, j *judge.Judge, labelScale judge.Scale, units []labelledUnit) (*trial, error) {
	t := &trial{judge: j, units: units, verdicts: make([]judge.Verdict, len(units)), ratings: make([]Rating, len(units))}
	texts := make([]*trace.Unit, len(units))
	for i := range units {
		texts[i] = units[i].unit
	}
	done := 0
	tally, err := a.Scoring.Score(ctx, a.job(j), scoring.Each(texts), func(i int, _ *trace.Unit, verdicts []judge.Verdict) error {
		t.verdicts[i] = verdicts[0]
		t.verdicts[i].Reasoning = a.Monitor.Masker.Mask(verdicts[0].Reasoning)
		t.ratings[i] = Rating{convert(units[i].Value, labelScale, j.Scale()), verdicts[0].Value}
		done++
		if a.Progress != nil {
			a.Progress(done, len(units))
		}
		return nil
	})
	a.Spent.Add(tally)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(t.verdicts, func(v judge.Verdict) bool { return v.Status == judge.StatusOK }) {
		return nil, fmt.Errorf("%s scored none of the %d labelled units: %s", j.Name(), len(units), t.verdicts[0].Reasoning)
	}
	t.misses = misses(j.Scale(), t.ratings)
	for i, v := range t.verdicts {
		if v.Status != judge.StatusOK {
			t.misses[i] = math.NaN()
		}
	}
	return t, nil
}

// convert moves a value to another scale, best end to best end.
func convert(value float64, from, to judge.Scale) float64 {
	if from.Min == to.Min && from.Max == to.Max && from.Minimize == to.Minimize {
		return value
	}
	return end(to, false) + from.Score(value)*(end(to, true)-end(to, false))
}

func (t *trial) agreement() Agreement {
	var scored []Rating
	for i, v := range t.verdicts {
		if v.Status == judge.StatusOK {
			scored = append(scored, t.ratings[i])
		}
	}
	return measure(t.judge.Scale(), scored)
}

func (t *trial) disagreements() []int { return disagreements(t.judge.Scale(), t.ratings, t.misses) }

// disagreements lists the indexes of the ratings that the judge missed by a level or more, worst first.
func disagreements(scale judge.Scale, ratings []Rating, misses []float64) []int {
	var missed []int
	for i, r := range ratings {
		if misses[i] > 0 && level(scale, r.Label) != level(scale, r.Judged) {
			missed = append(missed, i)
		}
	}
	gap := func(i int) float64 { return math.Abs(ratings[i].Label - ratings[i].Judged) }
	slices.SortStableFunc(missed, func(a, b int) int { return cmp.Compare(gap(b), gap(a)) })
	return missed
}
