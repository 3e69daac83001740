package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/scheduler"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/runner"
)

// AlertAction changes the alert that a request names.
type AlertAction func(*Request) (results.Alert, error)

func Acknowledge(r *Request) (a results.Alert, err error) {
	err = r.Read(func(ctx context.Context, session *service.Session) (err error) {
		a, err = session.Acknowledge(ctx, r.PathValue("id"))
		return err
	})
	return a, err
}

func Resolve(r *Request) (a results.Alert, err error) {
	err = r.Read(func(ctx context.Context, session *service.Session) (err error) {
		a, err = session.Resolve(ctx, r.PathValue("id"))
		return err
	})
	if err == nil {
		r.Scheduler.Deliver()
	}
	return a, err
}

// StartRun begins a run, or joins the one under way.
func (r *Request) StartRun() (runID string, joined bool, err error) {
	m, err := r.Monitor(r.PathValue("name"))
	if err = cmp.Or(err, r.Query().Err()); err != nil {
		return "", false, err
	}
	runID, err = r.Scheduler.Start(m.Name)
	if errors.Is(err, scheduler.ErrRunning) {
		return runID, true, nil
	}
	return runID, false, err
}

// Progress is how far this server has got with a monitor. It is known without the warehouse.
type Progress struct {
	Running bool   `json:"running"`
	RunID   string `json:"run_id"`
	Summary string `json:"summary"`
	runner.Progress
}

// ProgressOf a monitor is read from memory.
func (r *Request) ProgressOf(monitor string) Progress {
	activity, busy := r.Scheduler.Progress(monitor)
	p := Progress{Running: busy, RunID: activity.RunID, Progress: activity.Progress}
	switch {
	case !busy:
	case activity.Queued:
		p.Summary = "Waiting for other runs to finish"
	case p.Buckets == 0:
		p.Summary = "Looking for buckets that are due"
	default:
		p.Summary = fmt.Sprintf("Running: %s of %s published", Count(p.BucketsDone), Plural(p.Buckets, "bucket"))
		if p.Units > 0 {
			p.Summary += fmt.Sprintf(", %s of %s evaluated", Count(p.UnitsDone), Plural(p.Units, "sampled unit"))
		}
	}
	return p
}
