package alert

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

var epoch = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func hour(i int) time.Time { return epoch.Add(time.Duration(i) * time.Hour) }

func hourOf(t time.Time) int { return int(t.Sub(epoch) / time.Hour) }

type failer interface {
	Fatalf(string, ...any)
	Helper()
}

// world is a monitor with a check called ok, and what its runs have left in the warehouse.
type world struct {
	t          failer
	monitor    *monitors.Monitor
	conditions []Condition
	buckets    map[int]map[string]results.Reading
	alerts     []results.Alert
	// expectations holds states by condition, hour and segment.
	expectations   map[string]map[int]map[string]string
	untested       time.Time
	unwatchedSince time.Time
	now            time.Time
	// sent records the changes that people heard of, as in "opened * at 5".
	sent []string
}

func newWorld(t failer, conditions ...string) *world {
	w := &world{t: t, buckets: map[int]map[string]results.Reading{}, expectations: map[string]map[int]map[string]string{}}
	w.define("v1", conditions...)
	return w
}

func (w *world) define(version string, conditions ...string) {
	text := []byte("agent = 'a'\nsegments = ['model']\ncheck = [{name = 'ok', type = 'json_valid'}]\nalert = [")
	for i, condition := range conditions {
		text = fmt.Appendf(text, "{name = 'c%d', %s},", i, condition)
	}
	var problems monitors.Problems
	w.monitor = monitors.Parse("m.toml", append(text, ']'), &problems)
	if len(problems) > 0 {
		w.t.Fatalf("%v", problems)
	}
	w.conditions = nil
	for i := range w.monitor.Alerts {
		w.conditions = append(w.conditions, Condition{&w.monitor.Alerts[i], version, evaluators.PassOrFail, w.monitor.Calendar})
	}
}

func passes(passed, n int) results.Reading {
	rate := float64(passed) / float64(n)
	size := float64(n)
	return results.Reading{Value: rate, Stddev: math.Sqrt(rate * (1 - rate) * size / max(1, size-1)), N: size, Weight: size, Count: int64(n)}
}

// publish replaces a bucket, and moves the clock to when it is finished.
func (w *world) publish(i int, readings map[string]results.Reading) {
	w.buckets[i] = readings
	if w.untested.IsZero() || hour(i).Before(w.untested) {
		w.untested = hour(i)
	}
	if finished := hour(i + 1).Add(20 * time.Minute); finished.After(w.now) {
		w.now = finished
	}
}

// publishPattern publishes one segment from a bucket on: x is 50% of 100, . is 95%, and _ is empty.
func (w *world) publishPattern(first int, segment, pattern string) {
	for i, mark := range pattern {
		readings := map[string]results.Reading{}
		if mark != '_' {
			readings[segment] = passes(map[rune]int{'x': 50, '.': 95}[mark], 100)
		}
		w.publish(first+i, readings)
	}
}

// hourly is publishPattern with a run after each bucket.
func (w *world) hourly(first int, segment, pattern string) {
	for i, mark := range pattern {
		w.publishPattern(first+i, segment, string(mark))
		w.run()
	}
}

func (w *world) history(c *Condition) *results.History {
	h := &results.History{Readings: map[string][]results.Reading{}, States: map[string]map[int64]string{}}
	hours := slices.Sorted(maps.Keys(w.buckets))
	anchor := hour(hours[len(hours)-1])
	if !w.untested.IsZero() {
		anchor = w.untested
	}
	for _, i := range hours {
		if hour(i).Before(anchor.Add(-c.Query("m").Context)) {
			continue
		}
		h.Published = append(h.Published, hour(i))
		for segment, r := range w.buckets[i] {
			r.Start = hour(i)
			h.Readings[segment] = append(h.Readings[segment], r)
		}
		for segment, state := range w.expectations[c.Name][i] {
			h.BucketEvaluated = hour(i)
			h.SegmentsEvaluated = hour(i)
			h.Written = hour(i)
			if state == "normal" {
				continue
			}
			if h.States[segment] == nil {
				h.States[segment] = map[int64]string{}
			}
			h.States[segment][hour(i).Unix()] = state
		}
	}
	return h
}

func (w *world) run() Decision {
	test := Evaluation{Monitor: w.monitor, Conditions: w.conditions, Stored: slices.Clone(w.alerts), From: w.untested, Now: w.now, UnwatchedSince: w.unwatchedSince}
	for i := range w.conditions {
		test.Histories = append(test.Histories, w.history(&w.conditions[i]))
	}
	d, err := Decide(test)
	defer func() { _ = d.Expectations.Close() }()
	var expectations []results.Expectation
	err = errors.Join(err, d.Expectations.EachPage(func(page []results.Expectation) error {
		expectations = append(expectations, page...)
		return nil
	}))
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	w.untested = time.Time{}
	for _, a := range d.Alerts {
		w.alerts = append(slices.DeleteFunc(w.alerts, func(old results.Alert) bool { return old.AlertID == a.AlertID }), a)
	}
	slices.SortStableFunc(w.alerts, func(a, b results.Alert) int { return a.FirstBucket.Compare(b.FirstBucket) })
	for _, tested := range d.Evaluated {
		maps.DeleteFunc(w.expectations[tested.Alert], func(i int, _ map[string]string) bool { return i >= hourOf(tested.From) })
	}
	for _, e := range expectations {
		if w.expectations[e.Alert] == nil {
			w.expectations[e.Alert] = map[int]map[string]string{}
		}
		states := w.expectations[e.Alert]
		i := hourOf(e.BucketStart)
		if states[i] == nil {
			states[i] = map[string]string{}
		}
		states[i][e.Segment] = e.State
	}
	for _, change := range d.Changes {
		if change.Send {
			w.sent = append(w.sent, fmt.Sprintf("%s %s at %d", change.Event, change.Segment, hourOf(w.now)-1))
		}
	}
	return d
}

// record lists the alerts, as in "2-4 recovered, 7-7 open".
func (w *world) record() string {
	var parts []string
	for _, a := range w.alerts {
		state := a.State
		if !a.Active() {
			state = string(a.Resolution)
		}
		parts = append(parts, fmt.Sprintf("%d-%d %s", hourOf(a.FirstBucket), hourOf(a.LastBucket), state))
	}
	return strings.Join(parts, ", ")
}

func (w *world) expect(t *testing.T, record string, sent ...string) {
	t.Helper()
	if got := w.record(); got != record || !slices.Equal(w.sent, sent) {
		t.Fatalf("alerts %q and messages %q,\nwant %q and %q", got, w.sent, record, sent)
	}
	w.untested = hour(slices.Min(slices.Collect(maps.Keys(w.buckets))))
	if again := w.run(); len(again.Alerts)+len(again.Changes) > 0 {
		t.Fatalf("testing everything again changes %q to %q: %+v", record, w.record(), again.Alerts)
	}
}
