package pages

import (
	"context"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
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
	return monitorStatus{status, status.PublishedUntil != nil && now.Sub(*status.PublishedUntil) > 3*web.Day}
}

// monitorSQL is what `assay compile` prints, or why there is nothing to print.
func monitorSQL(ctx context.Context, session *service.Session, m *config.Monitor) string {
	script, err := session.Compile(ctx, m, plan.RecentBuckets(m, session.Now()))
	if err != nil {
		return session.Project.Mask(err.Error())
	}
	return script
}
