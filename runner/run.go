package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner/plan"
	"github.com/assay/assay/runner/scoring"
)

// NewRunID returns an id that sorts by time.
func NewRunID() string { return uuid.Must(uuid.NewV7()).String() }

// run is the state of one call of Run.
type run struct {
	*Runner
	Options
	monitor *config.Monitor
	owner   results.Owner
	log     *slog.Logger
	// store is pinned to one connection.
	store      *store.Store
	reader     *source.Reader
	evaluators []*evaluator
	plan       *plan.Plan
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
	// begun is true once the run has published anything.
	begun bool
	// withheldBuckets give no results that are safe to publish, because of the expression withheldBy.
	withheldBuckets []bucket.Range
	withheldBy      string
	budgetStop      string
	evidence        *health.Evidence
	// conflict is set if another project has the monitor's name.
	conflict *results.Trouble
	// evaluated is the definition under which every published bucket has been evaluated, once that is so.
	evaluated string
}

func (r *Runner) newRun(m *config.Monitor, options Options) *run {
	started := r.clockTime()
	options.Now = cmp.Or(options.Now, started).UTC().Truncate(time.Microsecond)
	options.RunID = cmp.Or(options.RunID, NewRunID())
	options.Allowance = cmp.Or(options.Allowance, scoring.NewAllowance(*r.Project.Settings.Budget.CallsPerRun))
	return &run{
		Runner:  r,
		Options: options,
		monitor: m,
		owner:   r.Project.OwnerOf(m.Monitor),
		log:     r.Log.With("monitor", m.Name, "run", options.RunID),
		report:  newReport(m, options, started),
	}
}

// clockTime is the time as a warehouse stores it.
func (r *Runner) clockTime() time.Time { return r.Clock.Now().UTC().Truncate(time.Microsecond) }

// sources reads the traces beside the store through s, which may be pinned.
func (x *run) sources(s *store.Store) source.Set {
	return source.Set{Project: x.Project, Warehouse: s, Open: x.OpenSource}
}

func (x *run) backfills() bool { return !x.From.IsZero() }

// backfillTimeout is the least that a backfill is given.
const backfillTimeout = 24 * time.Hour

func (x *run) timeout() time.Duration {
	if x.backfills() {
		return max(backfillTimeout, x.monitor.Timeout.Duration)
	}
	return x.monitor.Timeout.Duration
}

func (x *run) errTimeout() error {
	return fmt.Errorf("the run took longer than its timeout of %s; what it paid for is kept, and the next run goes on from there", x.timeout())
}

// inTime calls work with the store pinned, and ends it at the monitor's timeout.
func (x *run) inTime(ctx context.Context, work func(context.Context) error) error {
	// The judges stop early enough to leave time for the checks and the alerts.
	x.judgeBy = time.Now().Add(x.timeout() * 9 / 10)
	timeout := x.errTimeout()
	ctx, cancel := context.WithTimeoutCause(ctx, x.timeout(), timeout)
	defer cancel()
	err := x.Store.Pinned(ctx, func(pinned *store.Store) error {
		x.store = pinned
		return work(ctx)
	})
	if err != nil && errors.Is(context.Cause(ctx), timeout) {
		return timeout
	}
	return err
}
