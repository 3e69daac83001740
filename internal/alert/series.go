package alert

import (
	"iter"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// conditionEvaluation is one condition being evaluated on its history.
type conditionEvaluation struct {
	*Condition
	monitor *monitors.Monitor
	// from is the first bucket that can open an alert; earlier ones are context.
	from, now time.Time
	// unwatchedSince is that of the Evaluation.
	unwatchedSince time.Time
	// replay sets the clock by each bucket, and keeps no expectations.
	replay bool
	// hasNewBuckets is set if some buckets have no expectations yet.
	hasNewBuckets bool
	published     []time.Time
	// stretch numbers the unbroken runs of published buckets, by their Unix times.
	stretch map[int64]int
	// peers counts the segments with data in each bucket.
	peers map[int64]int
	ids   map[string]bool
}

// series is one segment's buckets with data, oldest first.
type series struct {
	segment  string
	readings []results.Reading
	// learnt is the sample of the past, which ends before the series' first published bucket.
	learnt []results.Reading
	states map[int64]string
}

// prepare finds what the series share.
func (t *conditionEvaluation) prepare(h *results.History) {
	t.published = h.Published
	t.stretch = map[int64]int{}
	t.peers = map[int64]int{}
	stretch := 0
	for i, start := range h.Published {
		if i > 0 && t.Calendar.At(h.Published[i-1]).End.Before(start) {
			stretch++
		}
		t.stretch[start.Unix()] = stretch
	}
	if !t.Anomalous() {
		return
	}
	for s := range t.seriesOf(h) {
		for _, r := range s.readings {
			t.include(r.Start, h.EvaluatedUntil(s.segment))
			if s.segment != results.WholeBucket {
				t.peers[r.Start.Unix()]++
			}
		}
	}
	for _, start := range h.Published {
		if segments := h.Census[start.Unix()]; segments > 0 {
			t.include(start, h.SegmentsEvaluated)
			t.peers[start.Unix()] = segments
		}
	}
}

// include starts the evaluation no later than a bucket with data that has no expectations yet.
// That is how a new condition learns from the history that is there.
func (t *conditionEvaluation) include(start, evaluatedUntil time.Time) {
	if evaluatedUntil.Before(start) {
		t.hasNewBuckets = true
		t.from = bucket.Earlier(t.from, start)
	}
}

// undecided chooses the segments in which the evaluation can change anything. Only a reading from t.from on
// can open an alert or get an expectation, and older readings matter only to an alert that is still followed.
func (t *conditionEvaluation) undecided(stored map[string][]*results.Alert) results.SegmentChoice {
	if t.absenceMatters() {
		return results.SegmentChoice{}
	}
	followed := func(a *results.Alert) bool { return a.Active() || a.Resolution == results.ResolvedByPerson }
	choice := results.SegmentChoice{Since: t.from}
	for segment, alerts := range stored {
		if segment != results.WholeBucket && slices.ContainsFunc(alerts, followed) {
			choice.Names = append(choice.Names, segment)
		}
	}
	return choice
}

// seriesOf lists the series to evaluate in a page of the history.
func (t *conditionEvaluation) seriesOf(page *results.History) iter.Seq[*series] {
	return func(yield func(*series) bool) {
		for segment, readings := range page.Readings {
			if !t.covers(segment) {
				continue
			}
			if t.Metric == monitors.MetricPopulation {
				readings = t.withZeros(readings)
			}
			if t.MinCount > 0 {
				readings = slices.DeleteFunc(slices.Clone(readings), func(r results.Reading) bool { return r.Count < int64(t.MinCount) })
			}
			learnt := page.Learnt[segment]
			end, _ := slices.BinarySearchFunc(learnt, page.Readings[segment][0].Start, startsAt)
			if !yield(&series{segment, readings, learnt[:end], page.States[segment]}) {
				return
			}
		}
	}
}

// withZeros counts a segment as empty in each published bucket since it was first seen.
func (t *conditionEvaluation) withZeros(readings []results.Reading) []results.Reading {
	first, _ := slices.BinarySearchFunc(t.published, readings[0].Start, time.Time.Compare)
	filled := make([]results.Reading, 0, len(t.published)-first)
	for _, start := range t.published[first:] {
		if len(readings) > 0 && !readings[0].Start.After(start) {
			filled = append(filled, readings[0])
			readings = readings[1:]
		} else {
			filled = append(filled, results.Reading{Start: start, N: 1, Weight: 1})
		}
	}
	return filled
}

// evaluatedSeries is what a series' buckets say.
type evaluatedSeries struct {
	segment      string
	steps        []step
	expectations []expectation
}

// evaluateAll evaluates a page's series on every core, a few at a time, so that only those few are held in memory.
func (t *conditionEvaluation) evaluateAll(page *results.History, stored map[string][]*results.Alert) iter.Seq[evaluatedSeries] {
	return func(yield func(evaluatedSeries) bool) {
		next, stop := iter.Pull(t.seriesOf(page))
		defer stop()
		for {
			evaluated := make([]evaluatedSeries, 0, 8*runtime.GOMAXPROCS(0))
			var workers sync.WaitGroup
			for len(evaluated) < cap(evaluated) {
				s, more := next()
				if !more {
					break
				}
				evaluated = append(evaluated, evaluatedSeries{segment: s.segment})
				result := &evaluated[len(evaluated)-1]
				workers.Go(func() { result.steps, result.expectations = t.steps(s, stored[s.segment]) })
			}
			workers.Wait()
			if len(evaluated) == 0 {
				return
			}
			for _, s := range evaluated {
				if !yield(s) {
					return
				}
			}
		}
	}
}

// steps evaluates the readings that matter: those from t.from on, enough before
// them for `for`, and those since the last bucket of an alert that goes on.
func (t *conditionEvaluation) steps(s *series, stored []*results.Alert) (steps []step, expectations []expectation) {
	at := func(start time.Time) int {
		i, _ := slices.BinarySearchFunc(s.readings, start, startsAt)
		return i
	}
	first := at(t.from.Add(-t.span(*t.For + t.patience())))
	if t.Anomalous() {
		first = max(first, at(t.from)-*t.For+1)
		for _, a := range stored {
			if a.Active() || a.Resolution == results.ResolvedByPerson && t.from.Sub(a.LastBucket) <= t.span(t.patience()) {
				first = max(0, min(first, at(a.LastBucket)-1))
			}
		}
		steps, expectations = t.detect(s, first, stored)
	} else {
		// A moving average starts once there have been enough buckets to fill it.
		first = max(first, at(t.published[min(*t.Smooth, len(t.published))-1]))
		for i := first; i < len(s.readings) && len(t.published) >= *t.Smooth; i++ {
			steps = append(steps, t.testThreshold(s, i))
		}
	}
	for i := range steps {
		steps[i].afterGap = first+i > 0 && t.stretch[steps[i].start.Unix()] != t.stretch[s.readings[first+i-1].Start.Unix()]
	}
	t.adopt(s, steps, stored)
	return steps, expectations
}

// abandoned tells whether an alert's segment has gone for good, while others went on up to the newest bucket with data.
func (t *conditionEvaluation) abandoned(a *results.Alert, lastSeen, newest time.Time) bool {
	if a.Segment == results.WholeBucket {
		return false
	}
	if newest.Sub(lastSeen) <= t.span(2*t.patience()) {
		return false
	}
	return newest.Sub(a.LastBucket) > max(7*24*time.Hour, t.span(2*t.patience()))
}
