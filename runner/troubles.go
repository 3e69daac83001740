package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

// mostUnfinished is how many runs in a row may die before that is trouble.
const mostUnfinished = 3

// stopsRuns tells whether a trouble is one that only a whole run can show to be over.
func stopsRuns(t results.Trouble) bool {
	return t.Kind == results.TroubleRun || t.Kind == results.TroubleFile || t.Kind == results.TroubleStalled
}

func (x *run) newEvidence() health.Evidence {
	m := x.monitor
	return health.Evidence{
		Project: place(x.Project), Monitor: m.Name, Agent: m.Agent, Calendar: m.Calendar,
		Earlier: x.troubles, Since: cmp.Or(x.watchedUntil, x.Now),
	}
}

// gatherEvidence reads what the published buckets say of the monitor's health.
func (x *run) gatherEvidence(ctx context.Context) error {
	e := x.newEvidence()
	e.NoSpans = x.plan.noSpans
	if x.flawless() {
		x.evidence = &e
		return nil
	}
	newest := bucket.Earlier(x.Now, x.plan.recordedUntil)
	if newest.IsZero() {
		newest = x.Now
	}
	counts, err := x.store.Counts(ctx, x.monitor.Name, bucket.Range{Start: newest.Add(-health.History), End: x.Now})
	if err != nil {
		return err
	}
	for _, name := range x.monitor.Evaluators() {
		e.Evaluators = append(e.Evaluators, x.evidenceOn(name, counts[name]))
	}
	for _, b := range x.plan.due {
		if rows := x.plan.census[b.Start].SourceRows; rows > 0 && x.plan.known[b].State != results.BucketDone {
			e.Waiting = append(e.Waiting, results.Count{Start: b.Start, End: b.End, SourceRows: rows, Population: rows})
		}
	}
	// A first run ends at the agent's newest spans. For a monitor that is meant to keep up, the time since is evidence too.
	if x.plan.first && !x.backfills() && !x.monitor.Schedule.Manual() && !x.plan.followedUntil.IsZero() {
		until := bucket.Earlier(x.plan.followedUntil.Add(health.History), finishedUntil(x.monitor.Monitor, x.Now))
		for _, b := range x.monitor.Calendar.Between(x.plan.followedUntil, until) {
			e.Waiting = append(e.Waiting, results.Count{Start: b.Start, End: b.End})
		}
	}
	if wanted := e.WantedPast(); wanted.Length() > 0 {
		buckets := x.monitor.Calendar.Between(wanted.Start, wanted.End)
		census, err := takeCensus(ctx, x.store, x.query, buckets, nil)
		if err != nil {
			return err
		}
		for _, b := range buckets {
			e.Past = append(e.Past, results.Count{Start: b.Start, SourceRows: census[b.Start].SourceRows})
		}
	}
	x.evidence = &e
	return nil
}

// flawless tells whether a healthy monitor has just scored all that it tried, up to
// the newest bucket. No history could make that a trouble, so none need be read.
func (x *run) flawless() bool {
	r := x.report
	upToDate := r.Undone == 0 && x.unitsUntil.Equal(finishedUntil(x.monitor.Monitor, x.Now))
	return upToDate && len(x.troubles) == 0 && !x.plan.redefined && r.Errors+r.NotApplicable == 0
}

func (x *run) evidenceOn(name string, counts []results.Count) health.Evaluator {
	on := health.Evaluator{Name: name, Version: x.Version(x.monitor, name), Counts: counts}
	if j := x.monitor.PreparedJudge(name); j != nil {
		on.Models = j.Models()
		on.WaitingSince = x.waitingSince
	}
	for _, e := range x.evaluators {
		if e.name == name {
			on.Error = e.total.FirstError
			on.Missing = x.whereMissing(e)
		}
	}
	return on
}

// recordTroubles stores what the run found wrong, or no longer wrong, and queues the messages.
func (x *run) recordTroubles(ctx context.Context, failure error) error {
	status := x.report.Status
	// The one thing that a run with nothing due can find is whether a new monitor's agent has spans.
	idle := x.lease == nil && status == results.RunOK && !x.plan.first
	if idle || status == results.RunSkipped || status == results.RunInterrupted {
		return nil
	}
	e := *cmp.Or(x.evidence, new(x.newEvidence()))
	e.BudgetStop = x.budgetStop
	if x.lease == nil && failure == nil {
		e.NoSpans = x.plan.noSpans
		e.Evaluators = []health.Evaluator{}
	}
	// An evaluator that scored nothing is judged by its counts, since one unit in a quiet hour proves little.
	if failure != nil && !errors.Is(failure, errNothingScored) {
		e.Failure = failure.Error()
	}
	return x.setTroubles(ctx, func(before []results.Trouble) []results.Trouble {
		e.Earlier = before
		found := health.Examine(e)
		if problems := x.Project.Broken[x.monitor.Name]; problems != nil { // a server is running its last good version
			found = append(found, x.brokenFile(x.monitor.Name, problems, x.Now))
		}
		return found
	})
}

// noteUnfinished records, before the work that may kill this run too, that the last few never ended.
func (x *run) noteUnfinished(ctx context.Context, position *results.Position) error {
	if position.UnfinishedRuns < mostUnfinished {
		return nil
	}
	t := health.Unfinished(place(x.Project), x.monitor.Name, position.UnfinishedRuns, cmp.Or(x.watchedUntil, x.Now))
	// A restart or two is no trouble while the results keep up.
	behind := x.monitor.Calendar.Between(t.Since, finishedUntil(x.monitor.Monitor, x.Now))
	if len(behind) < mostUnfinished && !x.plan.first {
		return nil
	}
	if err := x.setTroubles(ctx, adding(t)); err != nil {
		return err
	}
	_ = x.Deliver(ctx) // what is not sent stays in the outbox
	return nil
}

// adding puts a trouble in the place of any of its kind, which keeps its cause and its start.
func adding(t results.Trouble) func([]results.Trouble) []results.Trouble {
	return func(before []results.Trouble) []results.Trouble {
		after := slices.Clone(before)
		i := slices.IndexFunc(after, func(old results.Trouble) bool { return old.Kind == t.Kind })
		if i < 0 {
			return append(after, t)
		}
		after[i].Reason = t.Reason
		return after
	}
}

func (x *run) setTroubles(ctx context.Context, update func(before []results.Trouble) []results.Trouble) error {
	// A healthy monitor that stays so needs no lock.
	if x.troublesKnown && len(x.troubles) == 0 && len(update(nil)) == 0 {
		return nil
	}
	x.troublesKnown = false
	x.report.HasMail = true
	after, err := x.updateTroubles(ctx, x.Store, x.monitor.Monitor, notify.TroubleChange{ID: x.RunID, Now: x.Now}, update)
	x.report.Troubles = append([]results.Trouble{}, after...)
	return err
}

// updateTroubles replaces a monitor's troubles, and queues the messages, in one transaction.
func (r *Runner) updateTroubles(ctx context.Context, s *store.Store, m *monitors.Monitor, change notify.TroubleChange, update func([]results.Trouble) []results.Trouble) ([]results.Trouble, error) {
	present := r.monitorNames()
	err := s.Exclusively(ctx, func(tx *store.Store) error {
		all, err := tx.Troubles(ctx, "")
		if err != nil {
			return err
		}
		change.Before = slices.DeleteFunc(slices.Clone(all), func(t results.Trouble) bool { return t.Monitor != m.Name })
		change.Others = slices.DeleteFunc(all, func(t results.Trouble) bool { return t.Monitor == m.Name || !slices.Contains(present, t.Monitor) })
		change.Current = slices.DeleteFunc(slices.Clone(change.Others), func(t results.Trouble) bool { return !r.soonSeenAgain(t, change.Now) })
		change.After = update(change.Before)
		for i := range change.After {
			t := &change.After[i]
			t.Reason = r.Project.Mask(t.Reason)
			t.NextStep = r.Project.Mask(t.NextStep)
			t.Told = tellsFailures(m)
			t.SeenAt = change.Now
		}
		if err := tx.ReplaceTroubles(ctx, m.Name, change.After); err != nil {
			return err
		}
		return notify.QueueTroubles(ctx, tx, Origin(r.Project, m), change)
	})
	return change.After, err
}

// soonSeenAgain tells whether a trouble was found lately, by a monitor that will soon look again. Only such
// a one is waited for before the end of its cause is told; any other tells anew if it still has the trouble.
func (r *Runner) soonSeenAgain(t results.Trouble, now time.Time) bool {
	const soon = 2 * time.Hour
	m, err := r.Project.Monitor(t.Monitor)
	if err != nil || m.Calendar.Daily || now.Sub(t.SeenAt).Abs() > soon {
		return false
	}
	return m.Schedule.Manual() || m.Schedule.Next(t.SeenAt).Sub(now) <= soon
}

func tellsFailures(m *monitors.Monitor) bool { return m.NotifyFailures && len(m.Notify) > 0 }

// refuse tells, without touching the other project's monitor, that this one cannot run.
func (x *run) refuse(ctx context.Context, t results.Trouble) error {
	t.Told = tellsFailures(x.monitor.Monitor)
	if !t.Told {
		return nil
	}
	x.report.HasMail = true
	return x.Store.Exclusively(ctx, func(tx *store.Store) error {
		return notify.QueueTroubles(ctx, tx, Origin(x.Project, x.monitor.Monitor), notify.TroubleChange{After: []results.Trouble{t}, ID: x.RunID, Now: x.Now})
	})
}

func (r *Runner) brokenFile(monitor string, problems monitors.Problems, now time.Time) results.Trouble {
	return health.BrokenFile(place(r.Project), monitor, r.Project.Mask(problems.Error()), now)
}

// ReportBrokenFiles tells the channels of each monitor that cannot run because its file has a mistake.
// The first run after the mend tells the end.
func (r *Runner) ReportBrokenFiles(ctx context.Context, now time.Time) error {
	for _, name := range slices.Sorted(maps.Keys(r.Project.Broken)) {
		if _, err := r.Project.Monitor(name); err == nil {
			continue // a server has its last good version, whose runs report it
		}
		problems := r.Project.Broken[name]
		m, err := r.definitionOfBroken(ctx, name, problems[0].File)
		if err != nil {
			return err
		}
		if !tellsFailures(m) {
			continue
		}
		change := notify.TroubleChange{ID: NewRunID(), Now: now}
		if _, err := r.updateTroubles(ctx, r.Store, m, change, adding(r.brokenFile(name, problems, now))); err != nil {
			return err
		}
	}
	return nil
}

// definitionOfBroken finds whom a broken monitor tells: as it last ran, or else as far as its file can be read.
func (r *Runner) definitionOfBroken(ctx context.Context, name, file string) (*monitors.Monitor, error) {
	text, err := r.Store.LastDefinition(ctx, name)
	if err != nil {
		return nil, err
	}
	m := rememberedMonitor(name, text)
	if len(m.Notify) == 0 {
		written, _ := monitors.ReadStart(os.DirFS(r.Project.Dir), file) // a file that cannot be read names nobody
		m = rememberedMonitor(name, string(written))
	}
	m.Notify = slices.DeleteFunc(r.Project.Settings.Recipients(m.Notify), func(channel string) bool { return r.Project.Settings.Channels[channel] == nil })
	return m, nil
}

// rememberedMonitor is as much of a monitor as some text gives, whatever its mistakes.
func rememberedMonitor(name, text string) *monitors.Monitor {
	m := cmp.Or(monitors.Parse(name+".toml", []byte(text), new(monitors.Problems)), &monitors.Monitor{})
	m.Name = name
	return m
}
