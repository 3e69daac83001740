package alert

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/results"
)

const below80 = "metric = 'pass_rate', op = '<', threshold = 0.8"

func TestHourlyRuns(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, keys, pattern, record string
		sent                        []string
	}{
		{"one message each way", "", ".xxxxx..", "1-5 recovered", []string{"opened * at 1", "resolved * at 6"}},
		{"no traffic is no breach", "", ".__.", "", nil},
		{"no traffic is no recovery", "", "x__", "0-0 open", []string{"opened * at 0"}},
		{"for needs a run", ", for = 2", "x.x.x", "", nil},
		{"for starts at the first breach", ", for = 3", ".xxxx", "1-4 open", []string{"opened * at 3"}},
		{"for skips empty buckets", ", for = 2", "x_x", "0-2 open", []string{"opened * at 2"}},
		{"for forgets", ", for = 2", "x" + strings.Repeat("_", 30) + "x", "", nil},
		{"smooth hides a blip", ", smooth = 4", "x....x....", "", nil},
		{"smooth shows a fall", ", smooth = 4", "....xx...", "5-7 recovered", []string{"opened * at 5", "resolved * at 8"}},
		{"min_count", ", min_count = 101", "xxx", "", nil},
		{"only segments", ", on = 'segments'", "xxx", "", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, below80+c.keys)
			w.hourly(0, "*", c.pattern)
			w.expect(t, c.record, c.sent...)
		})
	}
}

func TestThresholdEdges(t *testing.T) {
	t.Parallel()
	for op, want := range map[string]bool{"<": false, "<=": true, ">": false, ">=": true} {
		w := newWorld(t, "op = '"+op+"', threshold = 0.3")
		tenth := 0.1
		w.publish(0, map[string]results.Reading{"*": {Value: tenth + 2*tenth, N: 10, Weight: 10}})
		if got := len(w.run().Changes) == 1; got != want {
			t.Errorf("0.1 + 0.2 %s 0.3 is %v", op, got)
		}
	}
}

func TestSegmentsNeedTheirWholeInterval(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		buckets [][2]int
		record  string
	}{
		"one failure":          {[][2]int{{0, 1}}, ""},
		"below, but unsure":    {[][2]int{{70, 95}}, ""},
		"below, and sure":      {[][2]int{{60, 95}}, "0-0 open"},
		"thin buckets pool":    {[][2]int{{1, 2}, {1, 2}, {0, 2}, {1, 2}, {1, 2}}, "2-4 open"},
		"a sudden collapse":    {[][2]int{{9, 9}, {9, 9}, {9, 9}, {0, 6}}, "3-3 open"},
		"one good thin bucket": {[][2]int{{0, 10}, {0, 10}, {2, 2}}, "0-1 open"},
		"enough good ones":     {[][2]int{{0, 10}, {10, 10}, {10, 10}}, "0-0 recovered"},
	} {
		w := newWorld(t, below80)
		for i, b := range c.buckets {
			w.publish(i, map[string]results.Reading{"model=a": passes(b[0], b[1])})
			w.run()
		}
		if w.record() != c.record {
			t.Errorf("%s: %q, want %q", name, w.record(), c.record)
		}
	}
	for _, c := range []struct{ keys, segment, record string }{{", confidence = 0", "model=a", "0-0 open"}, {", confidence = 0.95", "*", ""}} {
		w := newWorld(t, below80+c.keys)
		w.publish(0, map[string]results.Reading{c.segment: passes(7, 10)})
		w.run()
		if w.record() != c.record {
			t.Errorf("%s: %q, want %q", c.keys, w.record(), c.record)
		}
	}
}

func TestEqualScoresAreNotCertain(t *testing.T) {
	t.Parallel()
	for n, want := range map[float64]string{2: "", 8: "0-0 open"} {
		w := newWorld(t, "op = '<', threshold = 3")
		w.conditions[0].Scale = evaluators.Scale{Min: 1, Max: 5}
		w.publish(0, map[string]results.Reading{"model=a": {Value: 2, N: n, Weight: n}})
		w.run()
		if w.record() != want {
			t.Errorf("%v scores of 2: %q, want %q", n, w.record(), want)
		}
	}
}

func TestSegmentPopulation(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "metric = 'population', op = '<', threshold = 1, on = 'segments'")
	for i, count := range []float64{0, 0, 5, 0} {
		readings := map[string]results.Reading{"*": {Value: 9, N: 1, Weight: 1}}
		if count > 0 {
			readings["model=a"] = results.Reading{Value: count, N: 1, Weight: 1}
		}
		w.publish(i, readings)
		w.run()
	}
	w.expect(t, "3-3 open", "opened model=a at 3")
}

func TestOldNewsIsRecordedAndNotSent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, below80)
	w.publishPattern(0, "*", ".xx..xx")
	w.now = hour(100)
	w.run()
	w.expect(t, "1-2 recovered, 5-6 open")
	w.publishPattern(7, "*", strings.Repeat("x", 93))
	w.run()
	w.expect(t, "1-2 recovered, 5-99 open", "opened * at 99")
}

func TestLateRows(t *testing.T) {
	t.Parallel()
	w := newWorld(t, below80)
	w.hourly(0, "*", "..x")
	first := w.alerts[0].AlertID
	w.hourly(2, "*", ".")
	w.expect(t, "2-2 revised", "opened * at 2", "resolved * at 2")
	w.hourly(2, "*", "xx")
	w.hourly(1, "*", "x")
	w.expect(t, "1-3 open, 2-2 revised", "opened * at 2", "resolved * at 2", "opened * at 2")
	if w.alerts[0].AlertID == first {
		t.Error("two alerts share an id")
	}
}

func TestRunStoppedAtItsBudget(t *testing.T) {
	t.Parallel()
	w := newWorld(t, below80+", for = 2")
	w.hourly(0, "*", ".x")
	w.publishPattern(5, "*", "x")
	w.run()
	w.expect(t, "") // what lies between the two breaches is not known yet
	w.publishPattern(4, "*", "x")
	w.run()
	id := w.alerts[0].AlertID
	w.publishPattern(2, "*", "xx")
	w.run()
	w.expect(t, "1-5 open", "opened * at 5")
	if w.alerts[0].AlertID != id {
		t.Error("the alert's id changed")
	}
}

func TestPeopleAreRespected(t *testing.T) {
	t.Parallel()
	w := newWorld(t, below80+", for = 2")
	w.hourly(0, "*", "xx")
	w.alerts[0].State = results.AlertAcknowledged
	w.hourly(2, "*", "xx")
	w.expect(t, "0-3 acknowledged", "opened * at 1")
	w.alerts[0].Resolve(results.ResolvedByPerson, hour(4).Add(40*time.Minute))
	w.hourly(4, "*", "xx")
	w.expect(t, "0-5 manual", "opened * at 1")
	w.hourly(6, "*", "x") // the second bucket that began after the supposed fix
	w.expect(t, "0-5 manual, 6-6 open", "opened * at 1", "opened * at 6")
}

func TestAlertsAreNotLeftOpenForEver(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]func(*world){
		"condition removed": func(w *world) { w.define("v1") },
		"threshold lowered": func(w *world) { w.define("v1", "metric = 'pass_rate', op = '<', threshold = 0.3") },
		"other direction":   func(w *world) { w.define("v1", "metric = 'pass_rate', op = '>', threshold = 0.8") },
		"segment gone":      func(w *world) { w.publishPattern(1, "model=b", strings.Repeat(".", 170)) },
	} {
		w := newWorld(t, below80)
		w.hourly(0, "model=a", "x")
		edit(w)
		if d := w.run(); w.record() != "0-0 retired" || len(d.Changes) != 1 || !d.Changes[0].Send {
			t.Errorf("%s: %q, changes %+v", name, w.record(), d.Changes)
		}
	}
}

func TestNeitherAnEditNorSilenceEndsAnAlert(t *testing.T) {
	t.Parallel()
	w := newWorld(t, below80)
	w.hourly(0, "model=a", "x")
	w.define("v2", below80)
	w.publishPattern(1, "model=a", strings.Repeat("_", 200))
	w.run()
	w.hourly(201, "model=a", "x.")
	if w.record() != "0-201 recovered" || len(w.sent) != 2 {
		t.Errorf("%q, with the messages %q", w.record(), w.sent)
	}
}

// However buckets arrive, each bucket of a run of breaches is in one alert, and one that goes on was sent.
func TestAnyOrderOfPublishing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringOfN(rapid.SampledFrom([]rune("xxx..")), 1, 20, -1).Draw(t, "pattern")
		keys := below80 + rapid.SampledFrom([]string{"", ", for = 2", ", for = 3"}).Draw(t, "for")
		whole := newWorld(t, keys)
		pieces := newWorld(t, keys)
		whole.publishPattern(0, "*", pattern)
		whole.run()
		// As runs do: each takes the newest of what is due, and leaves the rest for later.
		var due []int
		for next := 0; next < len(pattern) || len(due) > 0; {
			for range min(len(pattern)-next, rapid.IntRange(0, 6).Draw(t, "finished")) {
				due = append(due, next)
				next += 1
			}
			if len(due) == 0 {
				due = append(due, next)
				next += 1
			}
			for range min(len(due), rapid.IntRange(1, 3).Draw(t, "budget")) {
				i := due[len(due)-1]
				due = due[:len(due)-1]
				pieces.publishPattern(i, "*", pattern[i:i+1])
			}
			pieces.run()
		}
		// An alert that was open on both sides of a gap stays one, whatever the gap turns out to hold.
		for _, want := range whole.alerts {
			for _, start := range whole.monitor.Calendar.Between(want.FirstBucket, want.LastBucket.Add(time.Hour)) {
				if !slices.ContainsFunc(pieces.alerts, func(a results.Alert) bool {
					return !a.FirstBucket.After(start.Start) && !a.LastBucket.Before(start.Start) && (a.Active() || hourOf(start.Start) < len(pattern)-1)
				}) {
					t.Fatalf("%q loses some of %q", pieces.record(), whole.record())
				}
			}
		}
		for i, a := range pieces.alerts {
			if pattern[hourOf(a.FirstBucket)] != 'x' || pattern[hourOf(a.LastBucket)] != 'x' || i > 0 && !a.FirstBucket.After(pieces.alerts[i-1].LastBucket) {
				t.Fatalf("%q adds to %q", pieces.record(), whole.record())
			}
		}
		if slices.ContainsFunc(pieces.alerts, func(a results.Alert) bool { return a.Active() && !a.Notified }) {
			t.Fatalf("an open alert was never sent: %q", pieces.sent)
		}
	})
}

func TestUnclear(t *testing.T) {
	t.Parallel()
	w := newWorld(t, below80, "metric = 'pass_rate', op = 'anomalous'")
	for _, c := range []struct {
		condition, passed, n int
		expected             *float64
		want                 bool
	}{
		{0, 18, 20, nil, true}, {0, 40, 40, nil, false}, {0, 5, 20, nil, false},
		{1, 20, 20, nil, true}, {1, 18, 20, new(0.9), false}, {1, 14, 20, new(0.9), true},
	} {
		sample := summaryOf(passes(c.passed, c.n))
		if got := w.conditions[c.condition].Unclear(stats.Summary{}, sample, c.expected); got != c.want {
			t.Errorf("%+v: %v", c, got)
		}
	}
}

func TestSummary(t *testing.T) {
	t.Parallel()
	w := newWorld(t, below80)
	w.publish(0, map[string]results.Reading{"*": passes(79996, 100000), "model=a": passes(1, 3)})
	w.publish(1, map[string]results.Reading{"*": passes(79996, 100000), "model=a": passes(0, 3)})
	var got []results.Text
	for _, change := range w.run().Changes {
		got = append(got, change.Summary)
	}
	if want := []results.Text{
		"The pass rate of ok is 79.996%, below the threshold of 80%.",
		"The pass rate of ok for model=a is 16.7% over 2 hours, below the threshold of 80%.",
	}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestAnIncidentIsOneAlertThoughABucketInItIsPublishedLast(t *testing.T) {
	t.Parallel()
	w := newWorld(t, below80)
	w.hourly(0, "*", ".")
	w.unwatchedSince = hour(1)
	w.publishPattern(1, "*", "x")
	w.publishPattern(3, "*", "x")
	w.run()
	w.hourly(2, "*", "x")
	w.expect(t, "1-3 open", "opened * at 3")
}
