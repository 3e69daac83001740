package server

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
)

// monitorStatus is a monitor's status beside the facts of its file, which are empty if that never loaded.
type monitorStatus struct {
	runner.MonitorStatus
	Description string   `json:"description"`
	Agent       string   `json:"agent"`
	Scope       string   `json:"scope"`
	Bucket      string   `json:"bucket"`
	Timezone    string   `json:"timezone"`
	Schedule    string   `json:"schedule"`
	Priority    string   `json:"priority"`
	Tags        []string `json:"tags"`
	Evaluators  []string `json:"evaluators"`

	calendar   bucket.Calendar
	conditions []monitors.Alert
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

// Stale tells whether the newest results are too old to say how the agent is doing now.
func (m monitorStatus) Stale() bool {
	return m.PublishedUntil != nil && time.Since(*m.PublishedUntil) > 3*day
}

func readStatuses(ctx context.Context, lent *runner.Runner) ([]monitorStatus, error) {
	found, err := lent.Status(ctx, time.Now())
	statuses := make([]monitorStatus, len(found))
	for i, status := range found {
		statuses[i] = monitorStatus{MonitorStatus: status, Tags: []string{}, Evaluators: []string{}, calendar: utcHours}
		if m, err := lent.Project.Monitor(status.Monitor); err == nil {
			statuses[i] = monitorStatus{
				status, m.Description, m.Agent, m.Scope, m.Bucket, m.Timezone, m.Schedule.Line, m.Priority,
				append([]string{}, m.Tags...), m.Evaluators(), m.Calendar, m.Alerts,
			}
		}
	}
	return statuses, err
}

func readStatus(ctx context.Context, lent *runner.Runner, name string) (monitorStatus, error) {
	statuses, err := readStatuses(ctx, lent)
	if err != nil {
		return monitorStatus{}, err
	}
	if i := slices.IndexFunc(statuses, func(s monitorStatus) bool { return s.Monitor == name }); i >= 0 {
		return statuses[i], nil
	}
	return monitorStatus{}, fmt.Errorf("monitor %q: %w", name, results.ErrNotFound)
}

// publishedUntil is where the newest results of any monitor end, or zero.
func publishedUntil(statuses []monitorStatus) (newest time.Time) {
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
	activity, busy := s.Service.Progress(monitor)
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
func monitorSQL(ctx context.Context, lent *runner.Runner, m *config.Monitor) string {
	query, err := runner.Compile(ctx, lent.Project, m, lent.Store.Warehouse, lent.Store, nil)
	if err != nil {
		return lent.Project.Mask(err.Error())
	}
	return lent.Project.Settings.Scrub(runner.Script(query, runner.RecentBuckets(m, time.Now())))
}
