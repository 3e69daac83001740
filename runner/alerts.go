package runner

import (
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

// AlertChange is an alert that opened or resolved.
type AlertChange = alert.Change

// testConditions tests the monitor's conditions on what is published, and writes what that changes.
func (x *run) testConditions(ctx context.Context) error {
	test := x.newTest()
	var err error
	test.Histories, err = histories(ctx, x.store, x.monitor, test.Conditions, test.From)
	if err != nil {
		return err
	}
	// If a person changes an alert meanwhile, all is decided again with that in mind.
	return store.RetryAlertChange(func() error {
		test.Stored, err = x.store.Alerts(ctx, alertsReaching(x.monitor, test.Histories))
		if err != nil {
			return err
		}
		decision, err := alert.Decide(test)
		defer func() { _ = decision.Expectations.Close() }() // there is one after an error too
		if err != nil {
			return err
		}
		if !test.From.IsZero() || len(decision.Alerts) > 0 || decision.Learnt {
			if err := x.saveDecision(ctx, &decision, test.Stored); err != nil {
				return err
			}
		}
		x.report.Alerts = append(x.report.Alerts, decision.Changes...)
		x.report.Learning = decision.Learning
		return nil
	})
}

func (x *run) newTest() alert.Evaluation {
	m := x.monitor
	test := alert.Evaluation{Monitor: m.Monitor, Conditions: x.conditions(m), Watched: map[string]string{}, From: x.plan.untestedFrom, Now: x.Now}
	for _, j := range m.Judges {
		if j.Canary.On() {
			test.Watched[j.Name] = x.Version(m, j.Name)
		}
	}
	if x.backfills() || x.watchedUntil.IsZero() {
		return test
	}
	test.UnwatchedSince = x.unwatchedSince
	for _, t := range x.troubles {
		test.UnwatchedSince = bucket.Earlier(test.UnwatchedSince, t.Since)
	}
	return test
}

func (x *run) saveDecision(ctx context.Context, decision *alert.Decision, read []results.Alert) error {
	if err := x.addDetails(ctx, decision); err != nil {
		return err
	}
	return x.lease.SaveEvaluation(ctx, len(decision.Changes) > 0, func(tx *store.Store) error {
		if err := x.saveAlerts(ctx, tx, x.monitor.Monitor, decision.Alerts, read, decision.Changes, x.Now); err != nil {
			return err
		}
		replaced := decision.Evaluated
		return decision.Expectations.EachPage(func(page []results.Expectation) error {
			err := tx.ReplaceExpectations(ctx, x.monitor.Name, replaced, page)
			replaced = nil
			return err
		})
	})
}

// resolveActive resolves a monitor's active alerts that began at a time or later.
func (r *Runner) resolveActive(ctx context.Context, s *store.Store, m *monitors.Monitor, resolution results.Text, from, now time.Time) (changes []AlertChange, err error) {
	err = store.RetryAlertChange(func() error {
		return s.Exclusively(ctx, func(tx *store.Store) error {
			read, err := tx.Alerts(ctx, results.AlertFilter{Monitor: m.Name, Active: true})
			if err != nil {
				return err
			}
			changes = nil
			alerts := slices.DeleteFunc(slices.Clone(read), func(a results.Alert) bool { return a.FirstBucket.Before(from) })
			for i := range alerts {
				alerts[i].Resolve(resolution, now)
				changes = append(changes, AlertChange{Event: alert.Resolved, Alert: alerts[i], Send: alerts[i].Notified})
			}
			return r.saveAlerts(ctx, tx, m, alerts, read, changes, now)
		})
	})
	return changes, err
}

// saveAlerts writes alerts and queues their messages; call it in Exclusively.
func (r *Runner) saveAlerts(ctx context.Context, tx *store.Store, m *monitors.Monitor, alerts, read []results.Alert, changes []AlertChange, now time.Time) error {
	if err := tx.SaveAlerts(ctx, alerts, read); err != nil {
		return err
	}
	return notify.QueueAlerts(ctx, tx, Origin(r.Project, m), changes, now)
}

func histories(ctx context.Context, s *store.Store, m *config.Monitor, conditions []alert.Condition, from time.Time) ([]*results.History, error) {
	queries := make([]results.HistoryQuery, len(conditions))
	for i := range conditions {
		queries[i] = conditions[i].Query(m.Name)
	}
	return s.Histories(ctx, from, queries)
}

// alertsReaching chooses the active alerts, and those that overlap the histories.
func alertsReaching(m *config.Monitor, histories []*results.History) results.AlertFilter {
	var firsts []time.Time
	for _, h := range histories {
		firsts = append(firsts, h.Published[:min(1, len(h.Published))]...)
		if learnt := h.Learnt[results.WholeBucket]; len(learnt) > 0 {
			firsts = append(firsts, learnt[0].Start)
		}
	}
	if len(firsts) == 0 {
		return results.AlertFilter{Monitor: m.Name, Active: true}
	}
	return results.AlertFilter{Monitor: m.Name, Since: slices.MinFunc(firsts, time.Time.Compare)}
}

func (r *Runner) conditions(m *config.Monitor) []alert.Condition {
	conditions := make([]alert.Condition, len(m.Alerts))
	for i := range m.Alerts {
		a := &m.Alerts[i]
		conditions[i] = alert.Condition{Alert: a, Version: r.Version(m, a.Evaluator), Scale: alertScale(m, a.Evaluator), Calendar: m.Calendar}
	}
	return conditions
}

func alertScale(m *config.Monitor, evaluator string) alert.Scale {
	if j := m.PreparedJudge(evaluator); j != nil {
		scale := j.Scale()
		found := alert.Scale{Min: scale.Min, Max: scale.Max, Worse: results.Down, Binary: scale.Min == 0 && scale.Max == 1 && len(scale.Levels()) == 2 && !scale.Fractional}
		if scale.Minimize {
			found.Worse = results.Up
		}
		return found
	}
	switch c := m.Check(evaluator); {
	case c.Type == "length" || c.Type == "words":
		return alert.Scale{}
	case c.Type == "rouge" || c.Type == "bleu":
		return alert.Scale{Max: 1, Worse: results.Down}
	case c.Type != "sql":
		return alert.PassOrFail
	case c.Min != nil && c.Max == nil:
		return alert.Scale{Worse: results.Down}
	case c.Min == nil && c.Max != nil:
		return alert.Scale{Worse: results.Up}
	default:
		return alert.Scale{Undeclared: c.Min == nil}
	}
}
