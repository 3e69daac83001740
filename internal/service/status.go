package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/record"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// MonitorStatus says whether a monitor is doing its job.
type MonitorStatus struct {
	Monitor string `json:"monitor"`
	health.Health
	OpenAlerts int          `json:"open_alerts"`
	LastRun    *results.Run `json:"last_run"`
	NextRun    *time.Time   `json:"next_run"`
	// PublishedUntil is the end of the newest published bucket.
	PublishedUntil *time.Time `json:"published_until"`

	// The rest are the facts of its file, which are empty if that never loaded.
	Description string           `json:"description"`
	Agent       string           `json:"agent"`
	Scope       string           `json:"scope"`
	Bucket      string           `json:"bucket"`
	Timezone    string           `json:"timezone"`
	Schedule    string           `json:"schedule"`
	Priority    string           `json:"priority"`
	Tags        []string         `json:"tags"`
	Evaluators  []string         `json:"evaluators"`
	Calendar    bucket.Calendar  `json:"-"`
	Conditions  []monitors.Alert `json:"-"`
}

// newStatus is that of a monitor of which only the name is known.
func newStatus(monitor string) MonitorStatus {
	return MonitorStatus{Monitor: monitor, Tags: []string{}, Evaluators: []string{}, Calendar: bucket.Calendar{Zone: time.UTC}}
}

func (status *MonitorStatus) describe(m *config.Monitor) {
	status.Description = m.Description
	status.Agent = m.Agent
	status.Scope = m.Scope
	status.Bucket = m.Bucket
	status.Timezone = m.Timezone
	status.Schedule = m.Schedule.Line
	status.Priority = m.Priority
	status.Tags = append(status.Tags, m.Tags...)
	status.Evaluators = m.EvaluatorNames()
	status.Calendar = m.Calendar
	status.Conditions = m.Alerts
}

// Status describes, by name, every monitor of the project and every deleted one that has left something open.
func (s *Session) Status(ctx context.Context, now time.Time) ([]MonitorStatus, error) {
	standings, err := s.store.Standings(ctx)
	if err != nil {
		return nil, err
	}
	alerts, err := s.store.CountActiveAlerts(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := s.store.Troubles(ctx, "")
	if err != nil {
		return nil, err
	}
	troubles := map[string][]results.Trouble{}
	for _, t := range stored {
		troubles[t.Monitor] = append(troubles[t.Monitor], t)
	}

	statuses := []MonitorStatus{}
	for _, name := range s.Project.MonitorNames() {
		facts := health.Facts{Standing: standings[name], Stored: troubles[name], Now: now}
		status := newStatus(name)
		status.OpenAlerts = alerts[name]
		if s.Project.Broken[name] != nil {
			facts.Current = append(facts.Current, record.BrokenFile(s.Project, name, now))
		}
		if m, err := s.Project.Monitor(name); err == nil {
			status.describe(m)
			s.addFactsOfFile(m, &facts, &status)
		}
		status.Health = health.Of(facts)
		status.LastRun = facts.LastRun
		status.PublishedUntil = facts.PublishedUntil
		statuses = append(statuses, status)
		delete(standings, name)
		delete(troubles, name)
	}

	if len(standings)+len(troubles) > 0 {
		orphans, err := s.orphans(ctx)
		if err != nil {
			return nil, err
		}
		for _, o := range orphans {
			statuses = append(statuses, o.status(standings[o.Monitor]))
		}
	}
	slices.SortFunc(statuses, func(a, b MonitorStatus) int { return strings.Compare(a.Monitor, b.Monitor) })
	return statuses, nil
}

func (s *Session) addFactsOfFile(m *config.Monitor, facts *health.Facts, status *MonitorStatus) {
	if facts.HeldByRival(s.Project.OwnerOf(m.Monitor)) {
		// Nothing that is stored under the name is about this monitor.
		conflict := health.Conflict(s.Project.Place(), m.Name, facts.Standing, facts.Now)
		*facts = health.Facts{Current: append(facts.Current, conflict), Now: facts.Now}
		status.OpenAlerts = 0
	}
	facts.Timeout = m.Timeout.Duration
	if !m.Schedule.Manual() {
		facts.Next = m.Schedule.Next
		status.NextRun = new(m.Schedule.Next(facts.Now).UTC())
	}
}

// StatusOf is the status of one monitor.
func (s *Session) StatusOf(ctx context.Context, name string) (MonitorStatus, error) {
	statuses, err := s.Status(ctx, s.Now())
	if err != nil {
		return MonitorStatus{}, err
	}
	for _, status := range statuses {
		if status.Monitor == name {
			return status, nil
		}
	}
	return MonitorStatus{}, missing("there is no monitor %q", name)
}
