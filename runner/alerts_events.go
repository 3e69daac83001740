package runner

import (
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

// ResolveAlert ends an alert at a person's word, and queues a message for
// whoever heard it open. Doing so twice changes nothing.
func (r *Runner) ResolveAlert(ctx context.Context, id string, now time.Time) (a results.Alert, err error) {
	err = store.RetryAlertChange(func() error {
		a, err = r.Store.Alert(ctx, id)
		if err != nil || !a.Active() {
			return err
		}
		read, definition := a, &monitors.Monitor{Name: a.Monitor} // its file may be gone
		if m, err := r.Project.Monitor(a.Monitor); err == nil {
			definition = m.Monitor
		}
		a.Resolve(results.ResolvedByPerson, now)
		return r.Store.Exclusively(ctx, func(tx *store.Store) error {
			change := AlertChange{Event: alert.Resolved, Alert: a, Send: a.Notified}
			return r.saveAlerts(ctx, tx, definition, []results.Alert{a}, []results.Alert{read}, []AlertChange{change}, now)
		})
	})
	return a, err
}

// JudgeDrift is what a canary found.
type JudgeDrift struct {
	Judge                               string
	Drifted                             bool
	Observed, ExpectedLow, ExpectedHigh *float64
	Summary                             string
	Now                                 time.Time
}

// judgeDriftAlert stands where a condition's name would; no condition's can have a colon.
const judgeDriftAlert = "judge-drift:"

// ReportJudgeDrift opens a judge's drift alert, keeps it up to date, or resolves it.
func (r *Runner) ReportJudgeDrift(ctx context.Context, s *store.Store, m *config.Monitor, d JudgeDrift) (changes []AlertChange, err error) {
	a := results.Alert{
		Monitor: m.Name, Alert: judgeDriftAlert + d.Judge, Evaluator: d.Judge, Version: r.Version(m, d.Judge), Metric: monitors.MetricMean,
		Segment: results.WholeBucket, Kind: results.KindJudgeDrift, Direction: results.Down, State: results.AlertOpen,
		Priority: results.Text(m.Priority), FirstBucket: m.Calendar.At(d.Now).Start, OpenedAt: d.Now, Notified: true,
	}
	if d.Observed != nil && d.ExpectedHigh != nil && *d.Observed > *d.ExpectedHigh {
		a.Direction = results.Up
	}
	err = store.RetryAlertChange(func() error {
		stored, err := s.Alerts(ctx, results.AlertFilter{Monitor: m.Name, Evaluator: d.Judge, Since: a.FirstBucket})
		if err != nil {
			return err
		}
		a := a
		switch i := slices.IndexFunc(stored, func(old results.Alert) bool { return old.Active() && old.Alert == a.Alert && old.Version == a.Version }); {
		case i < 0 && !d.Drifted:
			changes = nil
			return nil
		case i < 0:
			alert.Name(&a, func(id string) bool {
				return slices.ContainsFunc(stored, func(old results.Alert) bool { return old.AlertID == id })
			})
			d.describe(&a, m)
			changes = []AlertChange{{Event: alert.Opened, Alert: a, Send: true}}
		case d.Drifted:
			a = stored[i]
			changes = nil
			d.describe(&a, m)
		default:
			a = stored[i]
			a.Resolve(results.ResolvedByRecovery, d.Now)
			changes = []AlertChange{{Event: alert.Resolved, Alert: a, Send: true}}
		}
		return s.Exclusively(ctx, func(tx *store.Store) error {
			return r.saveAlerts(ctx, tx, m.Monitor, []results.Alert{a}, stored, changes, d.Now)
		})
	})
	if err != nil {
		return nil, err
	}
	return changes, nil
}

func (d *JudgeDrift) describe(a *results.Alert, m *config.Monitor) {
	a.Observed = d.Observed
	a.ExpectedLow = d.ExpectedLow
	a.ExpectedHigh = d.ExpectedHigh
	a.Summary = results.Text(d.Summary)
	a.LastBucket = m.Calendar.At(d.Now).Start
}
