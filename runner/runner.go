// Package runner does one run of one monitor: from the buckets that are due,
// through SQL and judges, to published results and alerts.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner/scoring"
	"github.com/assay/assay/sql/compile"
)

// Runner runs a project's monitors. It is safe for concurrent use.
type Runner struct {
	Project *config.Project
	Store   *store.Store
	Scoring *scoring.Engine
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

// NewRunID returns an id that sorts by time.
func NewRunID() string { return uuid.Must(uuid.NewV7()).String() }

// run is the state of one call of Run.
type run struct {
	*Runner
	Options
	monitor *config.Monitor
	owner   results.Owner
	// store is pinned to one connection.
	store      *store.Store
	query      *compile.Query
	evaluators []*evaluator
	plan       *plan
	lease      *store.Lease
	report     *Report
	progress   Progress
	// judgeBy is when the judges must stop.
	judgeBy time.Time
	// learning is true in the copy of a run that samples the past.
	learning bool

	// troubles are those that the monitor had before, if troublesKnown.
	troubles      []results.Trouble
	troublesKnown bool
	// watchedUntil is how far earlier runs had got, and unwatchedSince the oldest bucket that they left for later, or zero.
	watchedUntil, unwatchedSince time.Time
	// waitingSince is when the bucket that the judges have left for longest was first due.
	waitingSince time.Time
	// unitsUntil is the end of the newest bucket with units that the run has published.
	unitsUntil time.Time
	// withheldBy is an expression that has kept a bucket from being published.
	withheldBy string
	budgetStop string
	evidence   *health.Evidence
	// conflict is set if another project has the monitor's name.
	conflict *results.Trouble
	// tested is the definition under which every published bucket has been tested, once that is so.
	tested string
}

const (
	// closingTime is how long a run that was stopped has to say so.
	closingTime = 10 * time.Second
	// backfillTimeout is the least that a backfill is given.
	backfillTimeout = 24 * time.Hour
)

// Run runs a monitor and records the run. The report is never nil. The error is
// nil unless the report's status is failed or interrupted.
func (r *Runner) Run(ctx context.Context, m *config.Monitor, options Options) (*Report, error) {
	started := wallClock()
	options.Now = cmp.Or(options.Now, started).UTC()
	options.RunID = cmp.Or(options.RunID, NewRunID())
	options.Allowance = cmp.Or(options.Allowance, scoring.NewAllowance(*r.Project.Settings.Budget.CallsPerRun))
	x := &run{Runner: r, Options: options, monitor: m, owner: OwnerOf(r.Project, m.Monitor), report: newReport(m, options, started)}
	ctx = r.Store.Tag(ctx, m.Name, options.RunID)

	err := x.report.settle(ctx, x.executeInTime(ctx), r.Project.Mask)
	if options.DryRun {
		return x.report, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTime)
	defer cancel()
	recordErr := x.record(ctx, err)
	if err == nil && recordErr != nil {
		err = x.report.settle(ctx, recordErr, r.Project.Mask)
	}
	return x.report, err
}

func (x *run) timeout() time.Duration {
	if x.backfills() {
		return max(backfillTimeout, x.monitor.Timeout.Duration)
	}
	return x.monitor.Timeout.Duration
}

func (x *run) errTimeout() error {
	return fmt.Errorf("the run took longer than its timeout of %s; what it paid for is kept, and the next run goes on from there", x.timeout())
}

func (x *run) executeInTime(ctx context.Context) error {
	// The judges stop early enough to leave time for the checks and the alerts.
	x.judgeBy = time.Now().Add(x.timeout() * 9 / 10)
	timeout := x.errTimeout()
	ctx, cancel := context.WithTimeoutCause(ctx, x.timeout(), timeout)
	defer cancel()
	err := x.Store.Pinned(ctx, func(pinned *store.Store) error {
		x.store = pinned
		return x.execute(ctx)
	})
	if err != nil && errors.Is(context.Cause(ctx), timeout) {
		return timeout
	}
	return err
}

func (x *run) execute(ctx context.Context) error {
	if err := x.claim(ctx); err != nil || x.report.Status == results.RunSkipped {
		return err
	}
	if x.DryRun {
		return x.rehearse(ctx)
	}
	if x.lease == nil {
		return nil
	}
	held, stop := x.lease.Keep(ctx)
	defer stop()
	err := x.work(held)
	if cause := context.Cause(held); err != nil && errors.Is(cause, store.ErrLeaseLost) {
		return cause
	}
	return err
}

// work is the pipeline, for a run that holds the lease.
func (x *run) work(ctx context.Context) error {
	if err := x.define(ctx); err != nil {
		return err
	}
	if err := x.rewind(ctx); err != nil {
		return err
	}
	evaluateErr := x.evaluateBatches(ctx)
	// One evaluator that scores nothing does not hold up the others.
	judgesWork := evaluateErr == nil || errors.Is(evaluateErr, errNothingScored)
	furtherErr := x.learn(ctx, judgesWork)
	if judgesWork && furtherErr == nil {
		furtherErr = x.runCanaries(ctx)
	}
	if judgesWork {
		evaluateErr = cmp.Or(furtherErr, evaluateErr)
	}

	// What was published is tested even if the rest of the run failed.
	testErr := x.testConditions(ctx)
	if testErr == nil {
		x.tested = x.definitionHash()
		if len(x.plan.lessons) > 0 {
			x.tested += x.plan.learningMark()
			x.report.Learning = nil // the advice to backfill would cost more than the learning that is under way
		}
		testErr = cmp.Or(x.gatherEvidence(ctx), x.prune(ctx))
	}
	if errors.Is(evaluateErr, scoring.ErrBudget) {
		x.budgetStop = evaluateErr.Error()
	}
	if x.budgetStop != "" || errors.Is(evaluateErr, errNothingScored) {
		return cmp.Or(testErr, evaluateErr)
	}
	return cmp.Or(evaluateErr, testErr)
}

// record writes the monitor's troubles, gives up the lease, and writes the run's row.
func (x *run) record(ctx context.Context, failure error) error {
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
	ending := store.Ending{Evaluated: x.tested, Interrupted: report.Status == results.RunInterrupted || troublesErr != nil}
	return cmp.Or(x.Store.FinishRun(ctx, report.Run), x.lease.Release(ctx, ending), troublesErr)
}

// wallClock is the time as a warehouse stores it.
func wallClock() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
