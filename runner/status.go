package runner

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/results"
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
}

// Status describes, by name, every monitor of the project and every deleted one that has left something open.
func (r *Runner) Status(ctx context.Context, now time.Time) ([]MonitorStatus, error) {
	standings, err := r.Store.Standings(ctx)
	if err != nil {
		return nil, err
	}
	alerts, err := r.Store.CountActiveAlerts(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := r.Store.Troubles(ctx, "")
	if err != nil {
		return nil, err
	}
	troubles := map[string][]results.Trouble{}
	for _, t := range stored {
		troubles[t.Monitor] = append(troubles[t.Monitor], t)
	}

	statuses := []MonitorStatus{}
	for _, name := range r.monitorNames() {
		facts := health.Facts{Standing: standings[name], Stored: troubles[name], Now: now}
		status := MonitorStatus{Monitor: name, OpenAlerts: alerts[name]}
		if problems := r.Project.Broken[name]; problems != nil {
			facts.Current = append(facts.Current, r.brokenFile(name, problems, now))
		}
		if m, err := r.Project.Monitor(name); err == nil {
			r.addFactsOfFile(m, &facts, &status)
		}
		status.Health = health.Of(facts)
		status.LastRun = facts.LastRun
		status.PublishedUntil = facts.PublishedUntil
		statuses = append(statuses, status)
		delete(standings, name)
		delete(troubles, name)
	}

	if len(standings)+len(troubles) > 0 {
		orphans, err := r.Orphans(ctx)
		if err != nil {
			return nil, err
		}
		for _, orphan := range orphans {
			statuses = append(statuses, orphan.status(standings[orphan.Monitor]))
		}
	}
	slices.SortFunc(statuses, func(a, b MonitorStatus) int { return strings.Compare(a.Monitor, b.Monitor) })
	return statuses, nil
}

// monitorNames lists the project's monitors, whether or not their files load.
func (r *Runner) monitorNames() []string {
	var names []string
	for _, m := range r.Project.Monitors {
		names = append(names, m.Name)
	}
	for name := range r.Project.Broken {
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *Runner) addFactsOfFile(m *config.Monitor, facts *health.Facts, status *MonitorStatus) {
	if heldByRival(OwnerOf(r.Project, m.Monitor), facts.Standing) {
		// Nothing that is stored under the name is about this monitor.
		conflict := health.Conflict(place(r.Project), m.Name, facts.Standing, facts.Now)
		*facts = health.Facts{Current: append(facts.Current, conflict), Now: facts.Now}
		status.OpenAlerts = 0
	}
	facts.Timeout = m.Timeout.Duration
	if !m.Schedule.Manual() {
		facts.Next = m.Schedule.Next
		status.NextRun = new(m.Schedule.Next(facts.Now).UTC())
	}
}
