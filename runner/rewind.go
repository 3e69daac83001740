package runner

import (
	"context"
	"time"

	"github.com/assay/assay/internal/record"
	"github.com/assay/assay/internal/results"
)

// rewind takes back the buckets that a run with its clock ahead published before their time, and the alerts that began in them.
func (x *run) rewind(ctx context.Context) error {
	to := x.plan.RewindTo
	if to.IsZero() {
		return nil
	}
	x.noteRewind()
	if err := x.lease.Rewind(ctx, to); err != nil {
		return err
	}
	changes, err := record.Resolve(ctx, x.store, x.origin(), record.Resolution{Reason: results.ResolvedByRevision, From: to, Now: x.Now})
	x.report.Alerts = append(x.report.Alerts, changes...)
	return err
}

func (x *run) noteRewind() {
	if to := x.plan.RewindTo; !to.IsZero() {
		x.report.note("an earlier run's clock was ahead, so the buckets from %s on will be done again", to.Format(time.RFC3339))
	}
}
