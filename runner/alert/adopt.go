package alert

import (
	"slices"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/runner/store"
)

// adopt hands the active alerts of earlier versions to this one, once it has buckets that can end them.
// An anomaly's two levels are measured again, since a stricter judge would never return to the old one.
func (t *conditionTest) adopt(s *series, steps []step, stored []*store.Alert) {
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

func (t *conditionTest) measureLevels(a *store.Alert, readings []store.Reading) {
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
