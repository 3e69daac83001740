package alert

import (
	"slices"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/results"
)

// adopt hands the active alerts of earlier versions to this one, once it has buckets that can end them.
// An anomaly's two levels are measured again, since a stricter judge would never return to the old one.
func (t *conditionEvaluation) adopt(s *series, steps []step, stored []*results.Alert) {
	if len(steps) == 0 {
		return
	}
	newest := steps[len(steps)-1]
	for _, a := range stored {
		if !a.Active() || a.Version == t.Version || newest.start.Before(a.LastBucket) {
			continue
		}
		if t.Anomalous() && newest.result.State == anomaly.Learning {
			continue
		}
		a.Version = t.Version
		if a.LevelBefore != nil {
			t.measureLevels(a, slices.Concat(s.learnt, s.readings))
		}
	}
}

func (t *conditionEvaluation) measureLevels(a *results.Alert, readings []results.Reading) {
	first, _ := slices.BinarySearchFunc(readings, a.FirstBucket, startsAt)
	var before, during moments
	for _, r := range t.withoutIncidents(readings[:first]) {
		before.add(r.Value)
	}
	for _, r := range readings[first:] {
		if !r.Start.After(a.LastBucket) {
			during.add(r.Value)
		}
	}
	if before.count < leastNormal {
		t.guessLevels(a, readings[first:])
		return
	}
	after := before.mean() + *a.LevelAfter - *a.LevelBefore
	if during.count >= leastNormal/2 && directionOf(during.mean()-before.mean()) == a.Direction {
		after = during.mean()
	}
	if measure := t.detection().Measure; measure.Max > measure.Min {
		after = min(measure.Max, max(measure.Min, after))
	}
	a.LevelBefore = new(before.mean())
	a.LevelAfter = &after
}

// guessLevels is for a version that knows nothing of the time before the incident. The earlier
// version's levels stand, unless its first buckets show that it is on another scale. Those are
// then taken for the incident, and half the way from there to the best is taken for a recovery.
func (t *conditionEvaluation) guessLevels(a *results.Alert, readings []results.Reading) {
	var first moments
	for _, r := range readings[:min(3, len(readings))] {
		first.add(r.Value)
	}
	measure := t.detection().Measure
	low := min(*a.LevelBefore, *a.LevelAfter)
	high := max(*a.LevelBefore, *a.LevelAfter)
	margin := (high - low) / 2
	bounded := measure.Max > measure.Min
	fits := first.mean() >= low-margin && first.mean() <= high+margin && (!bounded || low >= measure.Min && high <= measure.Max)
	if fits || !bounded || first.count == 0 {
		return
	}
	best := measure.Max
	if a.Direction == results.Up {
		best = measure.Min
	}
	a.LevelAfter = new(first.mean())
	a.LevelBefore = new((first.mean() + best) / 2)
}
