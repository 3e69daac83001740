package runner

import (
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/record"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

// evaluateAlerts evaluates the monitor's conditions on what is published, and writes what that changes.
func (x *run) evaluateAlerts(ctx context.Context) error {
	evaluation := x.newEvaluation()
	var err error
	evaluation.Histories, err = x.store.Histories(ctx, evaluation.From, evaluation.Conditions.Queries(x.monitor.Name))
	if err != nil {
		return err
	}
	// If a person changes an alert meanwhile, all is decided again with that in mind.
	return store.RetryAlertChange(func() error {
		evaluation.Stored, err = x.store.Alerts(ctx, alertsReaching(x.monitor, evaluation.Histories))
		if err != nil {
			return err
		}
		decision, err := alert.Decide(evaluation)
		defer func() { _ = decision.Expectations.Close() }() // there is one after an error too
		if err != nil {
			return err
		}
		if !evaluation.From.IsZero() || len(decision.Alerts) > 0 || decision.Learnt {
			if err := x.saveDecision(ctx, &decision, evaluation.Stored); err != nil {
				return err
			}
		}
		x.report.Alerts = append(x.report.Alerts, decision.Changes...)
		x.report.Learning = decision.Learning
		return nil
	})
}

func (x *run) newEvaluation() alert.Evaluation {
	m := x.monitor
	evaluation := alert.Evaluation{Monitor: m.Monitor, Conditions: alert.ConditionsOf(m), Watched: map[string]string{}, From: x.plan.UnevaluatedFrom, Now: x.Now}
	for _, j := range m.Judges {
		if j.Canary.On() {
			evaluation.Watched[j.Name] = m.Evaluator(j.Name).Version
		}
	}
	if x.backfills() || x.watchedUntil.IsZero() {
		return evaluation
	}
	evaluation.UnwatchedSince = x.unwatchedSince
	for _, t := range x.troubles {
		evaluation.UnwatchedSince = bucket.Earlier(evaluation.UnwatchedSince, t.Since)
	}
	return evaluation
}

func (x *run) saveDecision(ctx context.Context, decision *alert.Decision, read []results.Alert) error {
	if err := x.addDetails(ctx, decision); err != nil {
		return err
	}
	alerts := record.Alerts{Write: decision.Alerts, Read: read, Changes: decision.Changes, Now: x.Now}
	return x.lease.SaveEvaluation(ctx, len(decision.Changes) > 0, func(tx *store.Tx) error {
		if err := alerts.Save(ctx, tx, x.origin()); err != nil {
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

func (x *run) origin() notify.Origin { return notify.OriginOf(x.Project, x.monitor.Monitor) }
