package alert

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// Evaluation is all that decides a monitor's alerts.
type Evaluation struct {
	Monitor    *monitors.Monitor
	Conditions Conditions
	// Histories answers each condition's Query.
	Histories []*results.History
	// Stored holds the monitor's active alerts, and those that reach into the histories.
	Stored []results.Alert
	// Watched holds the version of each judge that has a canary.
	Watched map[string]string
	// From is the first bucket that is new or changed, or zero. The newest bucket is always evaluated.
	From, Now time.Time
	// UnwatchedSince, unless zero, is when the buckets begin that the monitor should have been watching and sees only
	// now. An alert in them is news, however old it is and even if it is over.
	UnwatchedSince time.Time
}

// Decision is what an evaluation changes.
type Decision struct {
	// Changes are in the order of the conditions; within one, the whole bucket
	// comes first, and then the segments that are furthest off.
	Changes []Change
	// Alerts are the rows to write: the new ones, and those that differ from the stored.
	Alerts []results.Alert
	// Expectations are written once the earlier ones of each of Evaluated are deleted.
	Expectations *Expectations
	Evaluated    []results.Evaluated
	// Learnt is set if some of those buckets had no expectations before.
	Learnt bool
	// Learning names the anomaly conditions that could not yet evaluate the newest bucket, whole or in any segment.
	Learning []string
}

// Decide evaluates the conditions. Deciding again on the result changes nothing.
// Close the decision's Expectations, also after an error.
func Decide(e Evaluation) (Decision, error) {
	d := Decision{Expectations: &Expectations{}}
	alerts := make([]*results.Alert, len(e.Stored))
	ids := map[string]bool{}
	for i, a := range e.Stored {
		alerts[i] = &a
		ids[a.AlertID] = true
		if a.Active() && !e.IsCurrent(&a) {
			a.Resolve(results.ResolvedByRetiring, e.Now)
		}
	}
	for i := range e.Conditions {
		t := &conditionEvaluation{Condition: &e.Conditions[i], monitor: e.Monitor, from: e.From, now: e.Now, unwatchedSince: e.UnwatchedSince, ids: ids}
		opened, err := t.run(e.Histories[i], alerts[:len(e.Stored)], &d)
		if err != nil {
			return d, err
		}
		alerts = append(alerts, opened...)
	}
	for i, a := range alerts {
		var stored *results.Alert
		if i < len(e.Stored) {
			stored = &e.Stored[i]
		}
		if change, changed := e.announce(a, stored); changed {
			d.Changes = append(d.Changes, change)
		}
		if !reflect.DeepEqual(a, stored) {
			d.Alerts = append(d.Alerts, *a)
		}
	}
	slices.SortFunc(d.Changes, e.byImportance)
	return d, nil
}

// Replay lists the alerts that conditions would have raised on whole histories,
// with a run as soon as each bucket was finished, in the order they would have opened.
func Replay(m *monitors.Monitor, conditions []Condition, histories []*results.History) ([]results.Alert, error) {
	alerts := []results.Alert{}
	ids := map[string]bool{}
	for i, h := range histories {
		if len(h.Published) == 0 {
			continue
		}
		t := &conditionEvaluation{Condition: &conditions[i], monitor: m, from: h.Published[0], replay: true, ids: ids}
		opened, err := t.run(h, nil, &Decision{Expectations: &Expectations{}})
		if err != nil {
			return nil, err
		}
		for _, a := range opened {
			alerts = append(alerts, *a)
		}
	}
	slices.SortFunc(alerts, func(a, b results.Alert) int {
		return cmp.Or(a.OpenedAt.Compare(b.OpenedAt), cmp.Compare(a.Alert, b.Alert), cmp.Compare(a.Segment, b.Segment))
	})
	return alerts, nil
}

// IsCurrent tells whether anything in the monitor can still resolve an alert.
func (e *Evaluation) IsCurrent(a *results.Alert) bool {
	if a.Kind == results.KindJudgeDrift {
		return e.Watched[a.Evaluator] == a.Version
	}
	return slices.ContainsFunc(e.Conditions, func(c Condition) bool { return c.owns(a) && !c.allows(a) })
}

// run evaluates each of the condition's series, and returns the new alerts.
func (t *conditionEvaluation) run(h *results.History, stored []*results.Alert, d *Decision) (opened []*results.Alert, err error) {
	if len(h.Published) == 0 {
		return nil, nil
	}
	if newest := h.Published[len(h.Published)-1]; t.from.IsZero() || newest.Before(t.from) {
		t.from = newest
	}
	settled := *t.Condition
	settled.Scale = resolveScale(settled.Scale, h.Readings[results.WholeBucket])
	t.Condition = &settled
	bySegment := map[string][]*results.Alert{}
	for _, a := range stored {
		if t.owns(a) {
			bySegment[a.Segment] = append(bySegment[a.Segment], a)
		}
	}
	t.prepare(h)
	var learning, evaluated bool
	lastSeen := map[string]time.Time{}
	err = h.EachPage(t.undecided(bySegment), func(page *results.History) error {
		for segment, readings := range page.Readings {
			lastSeen[segment] = readings[len(readings)-1].Start
		}
		for s := range t.evaluateAll(page, bySegment) {
			opened = append(opened, t.follow(s.segment, s.steps, bySegment[s.segment])...)
			if last := len(s.expectations) - 1; last >= 0 {
				isLearning := s.expectations[last].State == anomaly.Learning
				learning = learning || isLearning
				evaluated = evaluated || !isLearning
			}
			if err := d.Expectations.add(t, s.segment, s.expectations); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if t.replay {
		t.now = t.Calendar.At(h.Published[len(h.Published)-1]).End.Add(t.monitor.Wait.Duration)
	}
	var newestSeen time.Time
	for _, seen := range lastSeen {
		newestSeen = bucket.Later(newestSeen, seen)
	}
	for _, a := range slices.Concat(stored, opened) {
		if a.Active() && t.owns(a) && t.abandoned(a, lastSeen[a.Segment], newestSeen) {
			a.Resolve(results.ResolvedByRetiring, t.now)
		}
	}
	if t.Anomalous() && !h.Written.Before(t.from) {
		d.Evaluated = append(d.Evaluated, results.Evaluated{Alert: t.Name, From: t.from})
	}
	d.Learnt = d.Learnt || t.hasNewBuckets
	if learning && !evaluated {
		d.Learning = append(d.Learning, t.Name)
	}
	return opened, nil
}

// announce tells what people should hear of an alert; stored is nil for a new one.
func (e *Evaluation) announce(a, stored *results.Alert) (Change, bool) {
	unwatched := stored == nil && isUnwatched(a, e.UnwatchedSince)
	switch {
	case a.Active() && !a.Notified && e.isRecent(a.LastBucket), unwatched && (a.Active() || a.Resolution == results.ResolvedByRecovery):
		a.Notified = true
		return Change{Event: Opened, Alert: *a, Send: true}, true
	case stored == nil:
		return Change{Event: Opened, Alert: *a}, true
	case stored.Active() && !a.Active():
		return Change{Event: Resolved, Alert: *a, Send: a.Notified}, true
	}
	return Change{}, false
}

func isUnwatched(a *results.Alert, since time.Time) bool {
	return !since.IsZero() && !a.LastBucket.Before(since)
}

// isRecent tells whether a bucket is within lookback, as the newest finished one always is.
func (e *Evaluation) isRecent(start time.Time) bool {
	m := e.Monitor
	end := m.Calendar.At(start).End
	return !e.Now.After(end.Add(m.Wait.Duration + max(m.Lookback.Duration, m.Calendar.At(end).Length())))
}

func (e *Evaluation) byImportance(a, b Change) int {
	condition := func(c Change) int {
		return slices.IndexFunc(e.Conditions, func(condition Condition) bool { return condition.Name == c.Alert.Alert })
	}
	rank := func(first bool) int {
		if first {
			return 0
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(condition(a), condition(b)), cmp.Compare(a.Alert.Alert, b.Alert.Alert), cmp.Compare(a.Event, b.Event),
		rank(a.Active())-rank(b.Active()), rank(a.Segment == results.WholeBucket)-rank(b.Segment == results.WholeBucket),
		cmp.Compare(excess(&b.Alert), excess(&a.Alert)), cmp.Compare(a.Segment, b.Segment), a.FirstBucket.Compare(b.FirstBucket),
	)
}

// excess is how far an alert's value is past its limit.
func excess(a *results.Alert) float64 {
	limit := a.ExpectedLow
	if a.Direction == results.Up {
		limit = a.ExpectedHigh
	}
	if limit == nil || a.Observed == nil {
		return 0
	}
	return math.Abs(*a.Observed - *limit)
}
