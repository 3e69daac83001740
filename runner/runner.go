// Package runner does one run of one monitor. Run, below, is the pipeline from top to bottom:
// plan, take the lease, scan, judge, publish, learn, evaluate the alerts, and record the monitor's health.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner/scoring"
)

// Runner runs a project's monitors. It is safe for concurrent use.
type Runner struct {
	Project    *config.Project
	Store      *store.Store
	OpenSource source.Opener
	Scoring    *scoring.Engine
	Clock      clockwork.Clock
	Log        *slog.Logger
}

// Options change one run. The zero value is an ordinary run, now.
type Options struct {
	Now time.Time
	// From, if set, makes the run a backfill of the buckets that start from then and before To.
	From, To time.Time
	// Force lets a backfill replace a bucket whose source has lost rows.
	Force bool
	// TakeOver runs a monitor although another project seems to have its name.
	TakeOver bool
	// DryRun predicts the calls and cost, and writes nothing.
	DryRun    bool
	RunID     string
	Allowance *scoring.Allowance
	// Progress is never called concurrently.
	Progress func(Progress)
}

// closingTime is how long a run that was stopped has to say so.
const closingTime = 10 * time.Second

// Run runs a monitor and records the run. The report is never nil. The error is
// nil unless the report's status is failed or interrupted.
func (r *Runner) Run(ctx context.Context, m *config.Monitor, options Options) (*Report, error) {
	x := r.newRun(m, options)
	ctx = dialects.WithTag(ctx, dialects.Tag{Monitor: m.Name, RunID: x.RunID})
	err := x.settle(ctx, x.inTime(ctx, x.execute))
	if x.DryRun {
		return x.report, err
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTime)
	defer cancel()
	recordErr := x.recordEnd(ctx, err)
	if err == nil && recordErr != nil {
		err = x.settle(ctx, recordErr)
	}
	return x.report, err
}

// execute plans the run, and does its work if there is any and no other runner is at it.
func (x *run) execute(ctx context.Context) error {
	err := x.claim(ctx)
	switch {
	case err != nil || x.report.Status == results.RunSkipped:
		return err
	case x.DryRun:
		return x.dryRun(ctx)
	case x.lease == nil:
		return nil
	}

	held, stop := x.lease.Keep(ctx)
	defer stop()
	err = x.work(held)
	if cause := context.Cause(held); err != nil && errors.Is(cause, store.ErrLeaseLost) {
		return cause
	}
	return err
}

// work is all that needs the lease.
func (x *run) work(ctx context.Context) error {
	if err := x.define(ctx); err != nil {
		return err
	}
	if err := x.rewind(ctx); err != nil {
		return err
	}
	scoreErr := x.score(ctx)
	// What was published is evaluated even if the rest of the scoring failed.
	concludeErr := x.conclude(ctx)

	if errors.Is(scoreErr, scoring.ErrBudget) {
		x.budgetStop = scoreErr.Error()
	}
	// These two leave the run's results whole, so any other failure matters more.
	if x.budgetStop != "" || errors.Is(scoreErr, errNothingScored) {
		return cmp.Or(concludeErr, scoreErr)
	}
	return cmp.Or(scoreErr, concludeErr)
}

// score scans, judges and publishes the due buckets. Then it learns any new baseline, and runs the canaries.
func (x *run) score(ctx context.Context) error {
	err := x.evaluateBatches(ctx)
	// One evaluator that scores nothing does not hold up the others.
	judgesWork := err == nil || errors.Is(err, errNothingScored)
	furtherErr := x.learn(ctx, judgesWork)
	if !judgesWork {
		return err
	}
	if furtherErr == nil {
		furtherErr = x.runCanaries(ctx)
	}
	return cmp.Or(furtherErr, err)
}

// conclude opens and resolves alerts, reads what the results say of the monitor's health, and applies retention.
func (x *run) conclude(ctx context.Context) error {
	if err := x.evaluateAlerts(ctx); err != nil {
		return err
	}
	x.evaluated = x.plan.EvaluatedDefinition()
	if len(x.plan.Lessons) > 0 {
		x.report.Learning = nil // the advice to backfill would cost more than the learning that is under way
	}
	return cmp.Or(x.gatherEvidence(ctx), x.prune(ctx))
}

// recordEnd writes the monitor's troubles, gives up the lease, and writes the run's row.
func (x *run) recordEnd(ctx context.Context, failure error) error {
	report := x.report
	if x.conflict != nil {
		return x.refuse(ctx, *x.conflict)
	}
	report.HasMail = report.HasMail || len(report.Alerts) > 0
	troublesErr := x.recordTroubles(ctx, failure)
	if troublesErr != nil {
		troublesErr = fmt.Errorf("record the monitor's health: %w", troublesErr)
	}
	if x.lease == nil {
		return cmp.Or(x.Store.AddRun(ctx, report.Run), troublesErr)
	}
	ending := store.Ending{Evaluated: x.evaluated, Interrupted: report.Status == results.RunInterrupted || troublesErr != nil}
	return cmp.Or(x.Store.FinishRun(ctx, report.Run), x.lease.Release(ctx, ending), troublesErr)
}
