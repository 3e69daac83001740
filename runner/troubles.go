package runner

import (
	"cmp"
	"context"
	"errors"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/record"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner/plan"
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
		Project: x.Project.Place(), Monitor: m.Name, Agent: m.Agent, Calendar: m.Calendar,
		Earlier: x.troubles, Since: cmp.Or(x.watchedUntil, x.Now),
	}
}

// gatherEvidence reads what the published buckets say of the monitor's health.
func (x *run) gatherEvidence(ctx context.Context) error {
	e := x.newEvidence()
	e.NoSpans = x.plan.NoSpans
	if x.flawless() {
		x.evidence = &e
		return nil
	}
	newest := bucket.Earlier(x.Now, x.plan.RecordedUntil)
	if newest.IsZero() {
		newest = x.Now
	}
	counts, err := x.store.Counts(ctx, x.monitor.Name, bucket.Range{Start: newest.Add(-health.History), End: x.Now})
	if err != nil {
		return err
	}
	for _, name := range x.monitor.EvaluatorNames() {
		e.Evaluators = append(e.Evaluators, x.evidenceOn(name, counts[name]))
	}
	for _, b := range x.plan.Due {
		if rows := x.plan.Census[b.Start].SourceRows; rows > 0 && x.plan.Known[b].State != results.BucketDone {
			e.Waiting = append(e.Waiting, results.Count{Start: b.Start, End: b.End, SourceRows: rows, Population: rows})
		}
	}
	// A first run ends at the agent's newest spans. For a monitor that is meant to keep up, the time since is evidence too.
	if x.plan.First && !x.backfills() && !x.monitor.Schedule.Manual() && !x.plan.FollowedUntil.IsZero() {
		until := bucket.Earlier(x.plan.FollowedUntil.Add(health.History), plan.FinishedUntil(x.monitor.Monitor, x.Now))
		for _, b := range x.monitor.Calendar.Between(x.plan.FollowedUntil, until) {
			e.Waiting = append(e.Waiting, results.Count{Start: b.Start, End: b.End})
		}
	}
	if wanted := e.WantedPast(); wanted.Length() > 0 {
		buckets := x.monitor.Calendar.Between(wanted.Start, wanted.End)
		census, err := x.reader.Census(ctx, buckets, nil)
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
	upToDate := r.Undone == 0 && x.unitsUntil.Equal(plan.FinishedUntil(x.monitor.Monitor, x.Now))
	return upToDate && len(x.troubles) == 0 && !x.plan.Redefined && r.Errors+r.NotApplicable == 0
}

func (x *run) evidenceOn(name string, counts []results.Count) health.Evaluator {
	on := health.Evaluator{Name: name, Version: x.monitor.Evaluator(name).Version, Counts: counts}
	if j := x.monitor.PreparedJudge(name); j != nil {
		on.Models = j.Models()
		on.WaitingSince = x.waitingSince
	}
	for _, e := range x.evaluators {
		if e.Name == name {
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
	idle := x.lease == nil && status == results.RunOK && !x.plan.First
	if idle || status == results.RunSkipped || status == results.RunInterrupted {
		return nil
	}
	e := *cmp.Or(x.evidence, new(x.newEvidence()))
	e.BudgetStop = x.budgetStop
	if x.lease == nil && failure == nil {
		e.NoSpans = x.plan.NoSpans
		e.Evaluators = []health.Evaluator{}
	}
	// An evaluator that scored nothing is judged by its counts, since one unit in a quiet hour proves little.
	if failure != nil && !errors.Is(failure, errNothingScored) {
		e.Failure = failure.Error()
	}
	return x.setTroubles(ctx, func(before []results.Trouble) []results.Trouble {
		e.Earlier = before
		found := health.Examine(e)
		if x.Project.Broken[x.monitor.Name] != nil { // a server is running its last good version
			found = append(found, record.BrokenFile(x.Project, x.monitor.Name, x.Now))
		}
		return found
	})
}

// noteUnfinished records, before the work that may kill this run too, that the last few never ended.
func (x *run) noteUnfinished(ctx context.Context, position *results.Position) error {
	if position.UnfinishedRuns < mostUnfinished {
		return nil
	}
	t := health.Unfinished(x.Project.Place(), x.monitor.Name, position.UnfinishedRuns, cmp.Or(x.watchedUntil, x.Now))
	// A restart or two is no trouble while the results keep up.
	behind := x.monitor.Calendar.Between(t.Since, plan.FinishedUntil(x.monitor.Monitor, x.Now))
	if len(behind) < mostUnfinished && !x.plan.First {
		return nil
	}
	if err := x.setTroubles(ctx, health.Adding(t)); err != nil {
		return err
	}
	_, _ = notify.SenderOf(x.Project, x.Store).Deliver(ctx) // what is not sent stays in the outbox
	return nil
}

func (x *run) setTroubles(ctx context.Context, update func(before []results.Trouble) []results.Trouble) error {
	// A healthy monitor that stays so needs no lock.
	if x.troublesKnown && len(x.troubles) == 0 && len(update(nil)) == 0 {
		return nil
	}
	x.troublesKnown = false
	x.report.HasMail = true
	change := record.Troubles{Project: x.Project, Monitor: x.monitor.Monitor, Update: update, ID: x.RunID, Now: x.Now}
	return x.Store.Exclusively(ctx, func(tx *store.Tx) (err error) {
		x.report.Troubles, err = change.Save(ctx, tx)
		return err
	})
}

// refuse tells, without touching the other project's monitor, that this one cannot run.
func (x *run) refuse(ctx context.Context, t results.Trouble) error {
	t.Told = x.monitor.TellsFailures()
	if !t.Told {
		return nil
	}
	x.report.HasMail = true
	return x.Store.Exclusively(ctx, func(tx *store.Tx) error {
		return notify.QueueTroubles(ctx, tx, x.origin(), notify.TroubleChange{After: []results.Trouble{t}, ID: x.RunID, Now: x.Now})
	})
}
