package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/results"
)

// Alerts lists the active alerts, then the resolved ones, each newest first.
func (t *tables) Alerts(ctx context.Context, filter results.AlertFilter) ([]results.Alert, error) {
	return selectAll[results.Alert](ctx, t, "alerts", filter)
}

// Alert finds one alert; its error may be ErrNotFound.
func (s *Store) Alert(ctx context.Context, id string) (results.Alert, error) {
	var found results.Alert
	err := results.ErrNotFound
	if id != "" {
		found, err = selectOne[results.Alert](ctx, s, "alerts", results.AlertFilter{ID: id})
	}
	if errors.Is(err, results.ErrNotFound) {
		err = fmt.Errorf("alert %q: %w", id, err)
	}
	return found, err
}

// ErrAlertChanged means that an alert is no longer as it was read.
var ErrAlertChanged = errors.New("the alert was changed by someone else")

// SaveAlerts writes new and changed alerts. Each that is among
// those read before must still be as it was then, or the error is ErrAlertChanged.
func (tx *Tx) SaveAlerts(ctx context.Context, alerts, read []results.Alert) error {
	if len(alerts) == 0 {
		return nil
	}
	saved := map[string]bool{}
	for _, a := range alerts {
		saved[a.AlertID] = true
	}
	var replaced int64
	byState := map[string][]string{}
	for _, a := range read {
		if saved[a.AlertID] {
			byState[a.State] = append(byState[a.State], a.AlertID)
			replaced++
		}
	}
	if replaced > 0 {
		deleted, err := tx.exec(ctx, "delete alerts", byState)
		if err != nil {
			return err
		}
		if deleted != replaced {
			return ErrAlertChanged
		}
	}
	return appendRows(ctx, tx, "alerts", alerts)
}

// RetryAlertChange calls change again while it loses to other changes of the same alerts.
func RetryAlertChange(change func() error) error {
	for try := 1; ; try++ {
		err := change()
		if !errors.Is(err, ErrAlertChanged) || try == database.ConflictTries {
			return err
		}
	}
}

// AcknowledgeAlert records that someone is looking into an alert. Doing so twice changes nothing.
func (s *Store) AcknowledgeAlert(ctx context.Context, id string, now time.Time) (a results.Alert, err error) {
	err = RetryAlertChange(func() error {
		a, err = s.Alert(ctx, id)
		if err != nil || a.State == results.AlertAcknowledged {
			return err
		}
		if !a.Active() {
			return fmt.Errorf("alert %s: %w", id, results.ErrAlertResolved)
		}
		read := a
		a.State = results.AlertAcknowledged
		a.AcknowledgedAt = &now
		return s.Transact(ctx, func(tx *Tx) error { return tx.SaveAlerts(ctx, []results.Alert{a}, []results.Alert{read}) })
	})
	return a, err
}

// WorstExamples lists the units that did most to raise an alert.
func (s *Store) WorstExamples(ctx context.Context, a results.Alert, limit int) ([]results.Score, error) {
	if a.Metric == "population" || a.Kind == results.KindJudgeDrift || limit < 1 {
		return []results.Score{}, nil
	}
	return selectAll[results.Score](ctx, s, "worst examples", struct {
		A     results.Alert
		Limit int
	}{a, limit})
}
