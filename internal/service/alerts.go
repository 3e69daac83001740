package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/record"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// The values of AlertQuery.State, besides an alert's own states.
const (
	AllAlerts = "all"
	// ActiveAlerts and UnresolvedAlerts both mean open or acknowledged.
	ActiveAlerts     = "active"
	UnresolvedAlerts = "unresolved"
)

// AlertStates lists the values of AlertQuery.State.
var AlertStates = []string{AllAlerts, ActiveAlerts, UnresolvedAlerts, results.AlertOpen, results.AlertAcknowledged, results.AlertResolved}

// AlertQuery chooses alerts; its zero fields choose all.
type AlertQuery struct {
	Monitor, Evaluator, State string
	// Since leaves out resolved alerts whose last bucket is earlier, and Until those whose first is then or later.
	Since, Until time.Time
	results.Page
}

// Alerts lists the active alerts, then the resolved ones, each newest first. A monitor
// with neither a file nor an alert is an error, since a misspelt name would look healthy.
func (s *Session) Alerts(ctx context.Context, q AlertQuery) ([]results.Alert, error) {
	filter := results.AlertFilter{Monitor: q.Monitor, Evaluator: q.Evaluator, Since: q.Since, Until: q.Until, Limit: q.Limit, Offset: q.Offset}
	switch q.State {
	case AllAlerts:
	case ActiveAlerts, UnresolvedAlerts:
		filter.Active = true
	default:
		filter.State = q.State
	}
	alerts, err := s.store.Alerts(ctx, filter)
	if err != nil || len(alerts) > 0 || q.Monitor == "" {
		return alerts, err
	}
	_, unknown := Monitor(s.Project, q.Monitor)
	if !errors.Is(unknown, results.ErrNotFound) {
		return alerts, nil
	}
	ever, err := s.store.Alerts(ctx, results.AlertFilter{Monitor: q.Monitor, Limit: 1})
	if err == nil && len(ever) == 0 {
		return nil, unknown
	}
	return alerts, err
}

// Alert finds an alert by its id, as a person may have pasted it.
func (s *Session) Alert(ctx context.Context, id string) (results.Alert, error) {
	found, err := s.store.Alert(ctx, strings.ToLower(strings.TrimSpace(id)))
	if errors.Is(err, results.ErrNotFound) {
		err = missing("there is no alert %q; `assay alerts` lists their ids", id)
	}
	return found, err
}

const examplesOfAlert = 6

// AlertDetail is an alert with the units that did most to raise it.
type AlertDetail struct {
	results.Alert
	Examples []results.Score `json:"examples"`
}

// AlertDetail finds an alert, and its worst units.
func (s *Session) AlertDetail(ctx context.Context, id string) (AlertDetail, error) {
	found, err := s.Alert(ctx, id)
	if err != nil {
		return AlertDetail{}, err
	}
	examples, err := s.Examples(ctx, found, examplesOfAlert)
	return AlertDetail{found, examples}, err
}

// Examples lists the units that did most to raise an alert.
func (s *Session) Examples(ctx context.Context, a results.Alert, limit int) ([]results.Score, error) {
	return s.store.WorstExamples(ctx, a, limit)
}

// Acknowledge records that someone is looking into an alert. Doing so twice changes nothing.
func (s *Session) Acknowledge(ctx context.Context, id string) (results.Alert, error) {
	found, err := s.Alert(ctx, id)
	if err != nil {
		return found, err
	}
	return s.store.AcknowledgeAlert(ctx, found.AlertID, s.storedNow())
}

// Resolve ends an alert at a person's word, and queues a message for
// whoever heard it open. Doing so twice changes nothing.
func (s *Session) Resolve(ctx context.Context, id string) (results.Alert, error) {
	found, err := s.Alert(ctx, id)
	if err != nil || !found.Active() {
		return found, err
	}
	definition := &monitors.Monitor{Name: found.Monitor} // its file may be gone
	if m, err := s.Project.Monitor(found.Monitor); err == nil {
		definition = m.Monitor
	}
	resolution := record.Resolution{Reason: results.ResolvedByPerson, ID: found.AlertID, Now: s.storedNow()}
	if _, err := record.Resolve(ctx, s.store, notify.OriginOf(s.Project, definition), resolution); err != nil {
		return found, err
	}
	return s.Alert(ctx, id)
}

// storedNow is the time as it will be read back.
func (s *Session) storedNow() time.Time { return s.Now().Truncate(time.Microsecond) }

// ActiveAlertCounts counts the alerts that are not resolved, by monitor.
func (s *Session) ActiveAlertCounts(ctx context.Context) (map[string]int, error) {
	return s.store.CountActiveAlerts(ctx)
}

// AlertFrequency counts a monitor's alerts, or with "" all, in each step of a range in which any began.
func (s *Session) AlertFrequency(ctx context.Context, monitor string, within bucket.Range, step time.Duration) ([]results.AlertCount, error) {
	return s.store.CountAlerts(ctx, monitor, within, step)
}

// Learning names a monitor's anomaly conditions that have too little history to raise an alert.
func (s *Session) Learning(ctx context.Context, m *config.Monitor) ([]string, error) {
	conditions := alert.ConditionsOf(m)
	if !conditions.AnyAnomalous() {
		return nil, nil
	}
	stored, err := s.store.LatestExpectations(ctx, m.Name)
	latest := conditions.Current(stored)
	var names []string
	for _, c := range conditions {
		if latest[c.Name].State == string(anomaly.Learning) {
			names = append(names, c.Name)
		}
	}
	return names, err
}
