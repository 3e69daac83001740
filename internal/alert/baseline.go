package alert

import (
	"slices"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/results"
)

// A version with no history of its own starts from a thin sample of the past. That
// past may end in an incident, which must not be learnt as normal. Where the
// condition has alerts, of any version, they say which buckets were incidents.
// A new or renamed monitor has none, so the sample itself is searched as well.

const (
	// longestIncident is how long a change can have lasted and still be news to a condition that never saw it begin.
	longestIncident = 7 * 24 * time.Hour
	// leastNormal is how many buckets it takes to know what is normal.
	leastNormal = 8
)

// seed sorts a series' learnt readings into normal ones and those of incidents.
func (t *conditionEvaluation) seed(s *series, stored []*results.Alert) anomaly.Seed {
	var seed anomaly.Seed
	var changed time.Time
	for _, a := range stored {
		// A person who resolves an anomaly accepts the level that it fell to.
		if a.Resolution == results.ResolvedByPerson && a.FirstBucket.After(seed.LevelSince) {
			seed.LevelSince = a.FirstBucket
		}
	}
	normal := slices.DeleteFunc(slices.Clone(s.learnt), func(r results.Reading) bool {
		return slices.ContainsFunc(stored, func(a *results.Alert) bool { return covers(a, r.Start) })
	})
	if len(normal) < leastNormal {
		normal = s.learnt
	}
	// Only the level now in force is searched, and it may have begun before an alert that is dated from its first evaluated bucket.
	level, _ := slices.BinarySearchFunc(normal, seed.LevelSince, startsAt)
	if at, found := t.lastingChange(normal[level:]); found {
		changed = normal[level+at].Start
	}
	switch {
	case changed.IsZero():
	case s.learnt[len(s.learnt)-1].Start.Sub(changed) > longestIncident && !slices.ContainsFunc(stored, (*results.Alert).Active):
		seed.LevelSince = changed
	default:
		end, _ := slices.BinarySearchFunc(normal, changed, startsAt)
		normal = normal[:end]
	}
	level, _ = slices.BinarySearchFunc(normal, seed.LevelSince, startsAt)
	normal = slices.Concat(t.withoutIncidents(normal[:level]), t.withoutIncidents(normal[level:]))
	for _, r := range normal {
		seed.Normal = append(seed.Normal, t.pointOf(s.segment, r))
	}
	seed.LeftOut = len(s.learnt) - len(normal)
	return seed
}

func startsAt(r results.Reading, start time.Time) int { return r.Start.Compare(start) }

// covers tells whether a bucket is part of an incident that nobody accepted.
func covers(a *results.Alert, start time.Time) bool {
	if a.Resolution == results.ResolvedByPerson || a.Resolution == results.ResolvedByRevision || start.Before(a.FirstBucket) {
		return false
	}
	return a.Active() || !start.After(a.LastBucket)
}
