package runner

import (
	"context"
	"time"

	"github.com/assay/assay/internal/results"
)

// rewind takes back the buckets that a run with its clock ahead published before their time, and the alerts that began in them.
func (x *run) rewind(ctx context.Context) error {
	to := x.plan.rewindTo
	if to.IsZero() {
		return nil
	}
	x.noteRewind()
	if err := x.lease.Rewind(ctx, to); err != nil {
		return err
	}
	changes, err := x.resolveActive(ctx, x.store, x.monitor.Monitor, results.ResolvedByRevision, to, x.Now)
	x.report.Alerts = append(x.report.Alerts, changes...)
	return err
}

func (x *run) noteRewind() {
	if to := x.plan.rewindTo; !to.IsZero() {
		x.report.note("an earlier run's clock was ahead, so the buckets from %s on will be done again", to.Format(time.RFC3339))
	}
}
