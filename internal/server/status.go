package server

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/runner/plan"
)

// monitorStatus is a status as the pages show it.
type monitorStatus struct {
	service.MonitorStatus
	// Stale is true if the newest results are too old to say how the agent is doing now.
	Stale bool `json:"-"`
}

// State is one word for the agent and its monitoring. Trouble with the monitoring comes first, since it hides the rest.
func (m monitorStatus) State() string {
	switch {
	case m.Health.State != health.OK && m.Health.State != health.Running:
		return string(m.Health.State)
	case m.OpenAlerts > 0:
		return "alerting"
	case m.PublishedUntil == nil:
		return string(m.Health.State)
	}
	return "healthy"
}

func newMonitorStatus(status service.MonitorStatus, now time.Time) monitorStatus {
	return monitorStatus{status, status.PublishedUntil != nil && now.Sub(*status.PublishedUntil) > 3*day}
}

// publishedUntil is where the newest results of any monitor end, or zero.
func publishedUntil(statuses []service.MonitorStatus) (newest time.Time) {
	for _, status := range statuses {
		if status.PublishedUntil != nil {
			newest = bucket.Later(newest, *status.PublishedUntil)
		}
	}
	return newest
}

// progress is how far this server has got with a monitor. It is known without the warehouse.
type progress struct {
	Running bool   `json:"running"`
	RunID   string `json:"run_id"`
	Summary string `json:"summary"`
	runner.Progress
}

func (s *server) progress(monitor string) progress {
	activity, busy := s.Scheduler.Progress(monitor)
	p := progress{Running: busy, RunID: activity.RunID, Progress: activity.Progress}
	switch {
	case !busy:
	case activity.Queued:
		p.Summary = "Waiting for other runs to finish"
	case p.Buckets == 0:
		p.Summary = "Looking for buckets that are due"
	default:
		p.Summary = fmt.Sprintf("Running: %s of %s published", count(p.BucketsDone), plural(p.Buckets, "bucket"))
		if p.Units > 0 {
			p.Summary += fmt.Sprintf(", %s of %s evaluated", count(p.UnitsDone), plural(p.Units, "sampled unit"))
		}
	}
	return p
}

// monitorSQL is what `assay compile` prints, or why there is nothing to print.
func monitorSQL(ctx context.Context, session *service.Session, m *config.Monitor) string {
	script, err := session.Compile(ctx, m, plan.RecentBuckets(m, session.Now()))
	if err != nil {
		return session.Project.Mask(err.Error())
	}
	return script
}
