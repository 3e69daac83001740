package alert

import (
	"math"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/runner/store"
)

// A version with no history of its own starts from a thin sample of the past. That
// past may end in an incident, which must not be learnt as normal. Where the
// condition has alerts, of any version, they say which buckets were incidents.
// Where it has none, as in a new or renamed monitor, the sample itself is searched.

const (
	// longestIncident is how long a change can have lasted and still be news to a condition that never saw it begin.
	longestIncident = 7 * 24 * time.Hour
	// leastNormal is how many buckets it takes to know what is normal.
	leastNormal = 8
)

// seed sorts a series' learnt readings into normal ones and those of incidents.
func (t *conditionTest) seed(s *series, stored []*store.Alert) anomaly.Seed {
	var seed anomaly.Seed
	var changed time.Time
	for _, a := range stored {
		// A person who resolves an anomaly accepts the level that it fell to.
		if a.Resolution == store.ResolvedByPerson && a.FirstBucket.After(seed.LevelSince) {
			seed.LevelSince = a.FirstBucket
		}
	}
	normal := slices.DeleteFunc(slices.Clone(s.learnt), func(r store.Reading) bool {
		return slices.ContainsFunc(stored, func(a *store.Alert) bool { return covers(a, r.Start) })
	})
	if len(normal) < leastNormal {
		normal = s.learnt
	}
	// Only the level now in force is searched, and it may have begun before an alert that is dated from its first tested bucket.
	level, _ := slices.BinarySearchFunc(normal, seed.LevelSince, startsAt)
	if at, found := t.lastingChange(normal[level:]); found {
		changed = normal[level+at].Start
	}
	switch {
	case changed.IsZero():
	case s.learnt[len(s.learnt)-1].Start.Sub(changed) > longestIncident && !slices.ContainsFunc(stored, (*store.Alert).Active):
		seed.LevelSince = changed
	case seed.LevelSince.After(changed):
	default:
		end, _ := slices.BinarySearchFunc(normal, changed, startsAt)
		normal = normal[:end]
	}
	for _, r := range normal {
		seed.Normal = append(seed.Normal, t.pointOf(s.segment, r))
	}
	seed.LeftOut = len(s.learnt) - len(normal)
	return seed
}

func startsAt(r store.Reading, start time.Time) int { return r.Start.Compare(start) }

// covers tells whether a bucket is part of an incident that nobody accepted.
func covers(a *store.Alert, start time.Time) bool {
	if a.Resolution == store.ResolvedByPerson || a.Resolution == store.ResolvedByRevision || start.Before(a.FirstBucket) {
		return false
	}
	return a.Active() || !start.After(a.LastBucket)
}

// lastingChange finds where the readings moved, in a direction that the condition watches, and stayed to the end.
// It is ready to see one, since a normal stretch that is left out costs little.
func (c *Condition) lastingChange(readings []store.Reading) (at int, found bool) {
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
		return store.Up
	}
	return store.Down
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
	var before, during moments
	for _, r := range readings {
		switch {
		case r.Start.Before(a.FirstBucket):
			before.add(r.Value)
		case !r.Start.After(a.LastBucket):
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
