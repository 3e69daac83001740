package alert

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/results"
)

// step is what one bucket with data says: a breach, a clear bucket, or neither.
type step struct {
	start  time.Time
	breach *breach
	clear  bool
	// afterGap is set if a bucket since the previous step is not published.
	afterGap bool
	result   *anomaly.Result
}

// recovered is the evidence, in log odds, that ends an anomaly's alert.
const recovered = 6

// lifecycle walks one series' steps. Earlier alerts are facts: the walk takes
// each up at its first bucket, so that evaluating buckets again changes nothing.
type lifecycle struct {
	*conditionEvaluation
	segment string
	// earlier holds the stored alerts that the walk has yet to reach, oldest first.
	earlier []*results.Alert
	opened  []*results.Alert

	// current is the alert being followed: active, or resolved by a person while it goes on.
	current *results.Alert
	// previous is the last alert that ended, and adjoins tells whether current started right after it.
	previous *results.Alert
	adjoins  bool
	// run holds the consecutive breaches up to this step.
	run []step
	// evidence adds up what speaks for current's recovery since its last bucket.
	evidence float64
	// before is the previous step's start.
	before time.Time
}

// follow brings a series' stored alerts up to date, and returns those that are new.
func (t *conditionEvaluation) follow(segment string, steps []step, stored []*results.Alert) []*results.Alert {
	l := lifecycle{conditionEvaluation: t, segment: segment}
	for _, a := range stored {
		if a.Resolution != results.ResolvedByRevision {
			l.earlier = append(l.earlier, a)
		}
	}
	slices.SortFunc(l.earlier, func(a, b *results.Alert) int {
		return cmp.Or(a.FirstBucket.Compare(b.FirstBucket), a.OpenedAt.Compare(b.OpenedAt))
	})
	for _, s := range steps {
		if t.replay {
			t.now = t.Calendar.At(s.start).End.Add(t.monitor.Wait.Duration)
		}
		for len(l.earlier) > 0 && !l.earlier[0].FirstBucket.After(s.start) {
			if s.breach != nil && !s.afterGap {
				l.backdate(l.earlier[0])
			}
			l.takeUp()
		}
		l.count(s)
		if l.current != nil {
			l.advance(s)
		}
		if l.current == nil && s.breach != nil && len(l.run) >= *l.For && !s.start.Before(l.from) && l.isAfterPrevious(s.start) {
			l.open(s)
		}
		l.before = s.start
	}
	for len(l.earlier) > 0 {
		l.takeUp()
	}
	return l.opened
}

func (l *lifecycle) isAfterPrevious(start time.Time) bool {
	return l.previous == nil || start.After(l.previous.LastBucket)
}

func (l *lifecycle) currentIsNew() bool {
	return len(l.opened) > 0 && l.opened[len(l.opened)-1] == l.current
}

// backdate gives an alert the breaches just before it that were published after it opened.
func (l *lifecycle) backdate(a *results.Alert) {
	if len(l.run) > 0 && l.current == nil && a.Kind == results.KindThreshold && !l.before.Before(l.from) && l.isAfterPrevious(l.run[0].start) {
		a.FirstBucket = l.run[0].start
	}
}

// takeUp reaches the next stored alert. A new one that runs into it is its earlier part.
func (l *lifecycle) takeUp() {
	a := l.earlier[0]
	if l.currentIsNew() {
		a.FirstBucket = l.current.FirstBucket
		l.opened = l.opened[:len(l.opened)-1]
	} else if l.current != nil && l.current.Active() {
		l.current.Resolve(results.ResolvedByRetiring, l.now)
	}
	l.earlier = l.earlier[1:]
	l.current = a
	l.evidence = 0
	l.adjoins = false
	if !a.Active() && a.Resolution != results.ResolvedByPerson {
		l.current = nil
		l.previous = a
	}
}

func (l *lifecycle) count(s step) {
	if s.clear || s.afterGap || s.breach != nil && len(l.run) > 0 && s.breach.direction != l.run[0].breach.direction {
		l.run = nil
	}
	if s.breach != nil {
		l.run = append(l.run, s)
	}
	for len(l.run) > 0 && s.start.Sub(l.run[0].start) > l.span(*l.For+l.patience()) {
		l.run = l.run[1:]
	}
}

func (l *lifecycle) open(s step) {
	first := l.run[0].breach.since
	l.adjoins = false
	if l.previous != nil {
		if end := l.Calendar.At(l.previous.LastBucket).End; !first.After(end) {
			first = end
			l.adjoins = true
		}
	}
	l.current = l.newAlert(first, s)
	l.evidence = 0
	l.opened = append(l.opened, l.current)
}

func (l *lifecycle) newAlert(first time.Time, s step) *results.Alert {
	a := &results.Alert{
		Monitor: l.monitor.Name, Alert: l.Name, Evaluator: l.Evaluator, Version: l.Version, Metric: l.Metric, Segment: l.segment,
		State: results.AlertOpen, Priority: results.Text(l.monitor.Priority), FirstBucket: first, LastBucket: s.start, OpenedAt: l.now,
	}
	s.breach.describe(a)
	Name(a, func(id string) bool { return l.ids[id] })
	l.ids[a.AlertID] = true
	return a
}

// Name gives a new alert an id that is not taken. It comes from what the alert
// is about and when it began, so that every warehouse, and a backtest, agree on it.
func Name(a *results.Alert, taken func(id string) bool) {
	for a.AlertID == "" || taken(a.AlertID) {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %d", []string{a.AlertID, a.Monitor, a.Alert, a.Evaluator, a.Version, a.Metric, a.Segment}, a.FirstBucket.Unix()))
		a.AlertID = hex.EncodeToString(sum[:6])
	}
}

// advance takes the current alert one step on.
func (l *lifecycle) advance(s step) {
	a := l.current
	switch {
	case s.start.Before(a.LastBucket):
	case !a.Active() && l.outlastsPerson(s):
		l.current = nil
		l.previous = a
	case s.afterGap && a.Active() && !a.Notified && s.start.After(a.LastBucket) && !isUnwatched(a, l.unwatchedSince):
		l.end(s, results.ResolvedByRetiring) // a backfill stopped here, and what came next is unknown
	case l.worsens(s):
		l.supersede(s)
	case s.breach != nil && (a.Kind == results.KindVariability || s.breach.kind != results.KindVariability && s.breach.direction == a.Direction):
		a.LastBucket = s.start
		l.evidence = 0
		s.breach.describe(a)
	case l.recovers(s):
		l.end(s, results.ResolvedByRecovery)
	}
}

// outlastsPerson tells whether an alert that a person resolved is behind us.
// Resolving an anomaly accepts it. A threshold that goes on being breached in
// buckets that began afterwards is news again.
func (l *lifecycle) outlastsPerson(s step) bool {
	a := l.current
	if a.Kind == results.KindNewLevel || s.start.Sub(a.LastBucket) > l.span(l.patience()) {
		return true
	}
	return a.Kind == results.KindThreshold && s.breach != nil && len(l.run) >= *l.For && !l.run[len(l.run)-*l.For].start.Before(*a.ResolvedAt)
}

// worsens tells whether a new level has itself given way.
func (l *lifecycle) worsens(s step) bool {
	a := l.current
	b := s.breach
	return a.Kind == results.KindNewLevel && b != nil && b.levels != nil && b.kind != results.KindNewLevel && b.direction == a.Direction &&
		math.Abs(b.levels.Before-*a.LevelAfter) < math.Abs(b.levels.Before-*a.LevelBefore)
}

func (l *lifecycle) supersede(s step) {
	a := l.current
	if len(l.run) < *l.For || s.start.Before(l.from) {
		return
	}
	if s.start.Equal(a.LastBucket) && l.before.After(a.FirstBucket) {
		a.LastBucket = l.before
	}
	a.Resolve(results.ResolvedByWorsening, l.now)
	l.previous = a
	l.open(s)
	l.current.LevelBefore = a.LevelBefore
	l.adjoins = false
}

// recovers weighs a step that does not breach the current alert.
func (l *lifecycle) recovers(s step) bool {
	a := l.current
	switch {
	case a.Kind == results.KindThreshold:
		return s.clear
	case a.Kind == results.KindVariability:
		return s.start.Sub(a.LastBucket) >= l.span(l.patience())/2
	case s.result.State == anomaly.Returned && a.Kind != results.KindNewLevel:
		return true
	}
	// No longer being flagged is not enough: the detector may only have grown used to it.
	l.evidence += s.result.Recovery(anomaly.Levels{Before: *a.LevelBefore, After: *a.LevelAfter})
	if l.evidence < 0 {
		l.evidence = 0
		if a.Active() {
			a.LastBucket = s.start
		}
	}
	return l.evidence >= recovered
}

func (l *lifecycle) end(s step, resolution results.Text) {
	a := l.current
	if a.Active() {
		if !s.start.After(a.FirstBucket) {
			resolution = results.ResolvedByRevision
		} else if s.start.Equal(a.LastBucket) && !l.before.Before(a.FirstBucket) {
			a.LastBucket = l.before
		}
		a.Resolve(resolution, l.now)
	}
	switch {
	case l.currentIsNew() && l.adjoins && l.previous.Resolution == results.ResolvedByRecovery && a.Kind == results.KindThreshold:
		// The buckets that came late show that the previous alert lasted longer.
		l.previous.LastBucket = a.LastBucket
		l.opened = l.opened[:len(l.opened)-1]
	case resolution != results.ResolvedByRevision:
		l.previous = a
	}
	l.current = nil
}
