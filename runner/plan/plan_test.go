package plan_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/plan"
	"github.com/assay/assay/sql/compile"
)

// world is a source and a store in memory. Its hours count from midnight on 2 March 2026.
type world struct {
	t testing.TB
	// rows and edits are by hour; an edit changes the checksum and not the count.
	rows, edits map[int]int64
	position    results.Position
	counts      map[string][]results.Count
	monitor     *config.Monitor
}

func hour(n int) time.Time { return time.Date(2026, 3, 2, n, 0, 0, 0, time.UTC) }

func hourOf(b bucket.Range) int { return int(b.Start.Sub(hour(0)).Hours()) }

const twoChecks = "check = [{ name = 'a', type = 'words', max = 5 }, { name = 'b', type = 'length', max = 5 }]"

func newWorld(t testing.TB, rows map[int]int64) *world {
	w := &world{t: t, rows: rows, edits: map[int]int64{}, counts: map[string][]results.Count{}}
	w.define(twoChecks)
	return w
}

func (w *world) define(text string) {
	p, err := config.Load(config.Options{Dir: w.t.TempDir()})
	if err != nil {
		w.t.Fatal(err)
	}
	var problems monitors.Problems
	w.monitor = p.Parse("m.toml", []byte("agent = 'bot'\nwait = '0s'\nlookback = '6h'\n"+text), &problems)
	if problems != nil {
		w.t.Fatal(problems)
	}
}

func (w *world) Census(_ context.Context, counted, watched []bucket.Range) (map[time.Time]compile.Census, error) {
	found := map[time.Time]compile.Census{}
	for _, b := range counted {
		census := compile.Census{SourceRows: w.rows[hourOf(b)]}
		if slices.Contains(watched, b) {
			census.Checksum = fmt.Sprint(w.rows[hourOf(b)], " ", w.edits[hourOf(b)])
		}
		found[b.Start] = census
	}
	return found, nil
}

func (w *world) Newest(_ context.Context, before time.Time) (newest time.Time, _ error) {
	for h, rows := range w.rows {
		if rows > 0 && hour(h).Before(before) {
			newest = bucket.Later(newest, hour(h))
		}
	}
	return newest, nil
}

func (w *world) Counts(context.Context, string, bucket.Range) (map[string][]results.Count, error) {
	return w.counts, nil
}

func (*world) LearntBaselines(context.Context, string) (map[results.Series]int64, error) {
	return nil, nil
}

func (*world) LastDefinition(context.Context, string) (string, error) { return "", nil }

func (w *world) try(now int, request plan.Request) (*plan.Plan, error) {
	request.Monitor = w.monitor
	request.Position = &w.position
	request.Definition = results.ShortHash(w.monitor.Definition)
	request.Now = hour(now)
	request.Started = hour(now)
	return plan.Make(w.t.Context(), request, w, w)
}

func (w *world) plan(now int, request plan.Request) *plan.Plan {
	w.t.Helper()
	p, err := w.try(now, request)
	if err != nil {
		w.t.Fatal(err)
	}
	return p
}

// run plans, and records every due bucket as a run that finished would.
func (w *world) run(now int) *plan.Plan {
	w.t.Helper()
	p := w.plan(now, plan.Request{})
	for _, b := range p.Due {
		census := p.Census[b.Start]
		p.Known[b] = results.Bucket{
			Start: b.Start, End: b.End, State: results.BucketDone, SourceRows: census.SourceRows,
			Checksum: results.Text(census.Checksum), Versions: results.Text(p.Versions),
		}
		for _, e := range w.monitor.Evaluators {
			if !slices.Contains(p.Kept[b], e.Name) {
				w.count(e, b, census.SourceRows)
			}
		}
	}
	w.position.Buckets = slices.Collect(maps.Values(p.Known))
	w.position.EvaluatedDefinition = results.Text(p.EvaluatedDefinition())
	if !p.FollowedUntil.IsZero() {
		w.position.FollowedUntil = &p.FollowedUntil
	}
	return p
}

func (w *world) count(e *evaluators.Evaluator, b bucket.Range, rows int64) {
	counts := slices.DeleteFunc(w.counts[e.Name], func(c results.Count) bool { return c.Range() == b })
	counts = append(counts, results.Count{Evaluator: e.Name, Version: e.Version, Start: b.Start, End: b.End, SourceRows: rows, Scored: rows})
	slices.SortFunc(counts, func(a, b results.Count) int { return a.Start.Compare(b.Start) })
	w.counts[e.Name] = counts
}

func (w *world) expectDue(p *plan.Plan, want ...int) {
	w.t.Helper()
	var got []int
	for _, b := range p.Due {
		got = append(got, hourOf(b))
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("the hours %v are due, want %v", got, want)
	}
}

func TestAFirstRunTakesADayUpToTheNewestSpans(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[int]int64{0: 1, 30: 1})
	p := w.run(500)
	if len(p.Due) != 24 || hourOf(p.Due[0]) != 30 || hourOf(p.Due[23]) != 7 || !p.First {
		t.Errorf("due: %v", p.Due)
	}
}

func TestAnAgentWithNoSpansHasNothingDue(t *testing.T) {
	t.Parallel()
	p := newWorld(t, nil).run(10)
	if len(p.Due) > 0 || !p.NoSpans || len(p.Notes) != 1 {
		t.Errorf("%+v", p)
	}
}

func TestOnlyNewAndChangedBucketsInLookbackAreDue(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[int]int64{1: 5, 6: 5, 8: 5, 9: 5})
	w.run(10)
	w.rows[1]++ // too late
	w.rows[6]++
	w.edits[8]++
	w.expectDue(w.run(12), 11, 10, 8, 6)
}

func TestASourceThatIsBeingLoadedAgainReplacesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[int]int64{8: 5, 9: 5})
	w.run(10)
	w.rows[9] = 3
	w.expectDue(w.plan(10, plan.Request{}), 9)

	w.rows[8] = 0
	p := w.plan(10, plan.Request{})
	w.expectDue(p)
	if len(p.Notes) != 1 || !strings.Contains(p.Notes[0], "kept the results of 2 buckets") {
		t.Errorf("notes: %q", p.Notes)
	}
	w.expectDue(w.plan(10, plan.Request{From: hour(8)}))
	w.expectDue(w.plan(10, plan.Request{From: hour(8), Force: true}), 9, 8)
}

func TestOnlyABackfillReplacesAnotherVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[int]int64{8: 5, 9: 5})
	w.run(10)
	w.define(strings.Replace(twoChecks, "'words', max = 5", "'words', max = 6", 1))
	w.rows[9]++
	p := w.plan(10, plan.Request{})
	w.expectDue(p, 9)
	if !slices.Equal(p.Kept[p.Due[0]], []string{"a"}) || len(p.Edits) != 1 {
		t.Errorf("kept %v, with the edits %q", p.Kept, p.Edits)
	}
	if p := w.plan(10, plan.Request{From: hour(8)}); len(p.Due) != 2 || len(p.Kept) > 0 {
		t.Errorf("a backfill has %v due, and keeps %v", p.Due, p.Kept)
	}
}

func TestAnEditThatLeavesNoSpansIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[int]int64{9: 5})
	w.run(10)
	w.define(twoChecks + "\ndescription = 'edited'")
	clear(w.rows)
	if _, err := w.try(11, plan.Request{}); err == nil || !strings.Contains(err.Error(), "has no spans, so nothing was changed") {
		t.Errorf("got %v", err)
	}
}

func TestARunWithItsClockAheadIsTakenBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[int]int64{9: 5})
	w.run(10)
	w.run(40)
	if p := w.plan(12, plan.Request{}); !p.RewindTo.Equal(hour(12)) || p.Idle() {
		t.Errorf("it rewinds to %v", p.RewindTo)
	}
}

func TestANewAnomalyConditionLearnsFromBeforeItsFirstBucket(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[int]int64{29: 5})
	w.define(twoChecks + "\nalert = { evaluator = 'b', op = 'anomalous' }")
	p := w.run(30)
	if len(p.Lessons) != 1 || p.Lessons[0].Evaluator != "b" || !p.Lessons[0].Until.Equal(hour(6)) {
		t.Fatalf("lessons: %+v", p.Lessons)
	}
	if w.plan(30, plan.Request{}).Idle() {
		t.Error("a baseline that is still to learn is forgotten")
	}
}

// However rows arrive within lookback, each finished bucket ends up with them all, and is not done again for nothing.
func TestEveryRowInLookbackIsTakenAndThenNothingIsDue(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(t, map[int]int64{9: 1})
		for now := 10; now < 60; now += random.IntN(9) {
			for range random.IntN(4) {
				w.rows[now-random.IntN(6)]++
			}
			w.run(now)
			if again := w.plan(now, plan.Request{}); !again.Idle() {
				t.Fatalf("seed %d: at %d, %v is due again", seed, now, again.Due)
			}
			for _, b := range w.position.Buckets {
				if b.SourceRows != w.rows[hourOf(b.Range())] || b.End.After(hour(now)) {
					t.Fatalf("seed %d: at %d, %+v is published, and the source has %d rows", seed, now, b, w.rows[hourOf(b.Range())])
				}
			}
		}
	}
}
