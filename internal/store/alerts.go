package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// The values of Alert.State.
const (
	AlertOpen         = "open"
	AlertAcknowledged = "acknowledged"
	AlertResolved     = "resolved"
)

// The values of Alert.Kind.
const (
	KindThreshold   = "threshold"
	KindSudden      = "sudden"
	KindShift       = "shift"
	KindDrift       = "drift"
	KindNewLevel    = "new_level"
	KindVariability = "variability"
	KindJudgeDrift  = "judge_drift"
)

// The values of Alert.Direction.
const (
	Down = "down"
	Up   = "up"
)

// The values of Alert.Resolution.
const (
	ResolvedByRecovery  = "recovered"
	ResolvedByRevision  = "revised"    // late rows undid its only breach
	ResolvedByWorsening = "superseded" // a new level fell further, which is a new alert
	ResolvedByPerson    = "manual"
	ResolvedByRetiring  = "retired" // its monitor, condition or segment is gone
)

// Alert is a row of alerts: one episode of one condition in one segment.
type Alert struct {
	AlertID   string `db:"alert_id" json:"alert_id"`
	Monitor   string `db:"monitor" json:"monitor"`
	Alert     string `db:"alert" json:"alert"`
	Evaluator string `db:"evaluator" json:"evaluator"`
	Version   string `db:"version" json:"version"`
	Metric    string `db:"metric" json:"metric"`
	Segment   string `db:"segment" json:"segment"`
	Kind      string `db:"kind" json:"kind"`
	Direction string `db:"direction" json:"direction"`
	State     string `db:"state" json:"state"`
	Priority  Text   `db:"priority" json:"priority"`
	// FirstBucket and LastBucket are the starts of the first and last breaching buckets.
	FirstBucket  time.Time `db:"first_bucket" json:"first_bucket"`
	LastBucket   time.Time `db:"last_bucket" json:"last_bucket"`
	Observed     *float64  `db:"observed" json:"observed"`
	ExpectedLow  *float64  `db:"expected_low" json:"expected_low"`
	ExpectedHigh *float64  `db:"expected_high" json:"expected_high"`
	// LevelBefore and LevelAfter are an anomaly's two levels, without the seasons.
	LevelBefore *float64 `db:"level_before" json:"level_before"`
	LevelAfter  *float64 `db:"level_after" json:"level_after"`
	// Summary, Cause and JudgeNote are plain sentences, which may hold trace text.
	Summary   Text `db:"summary" json:"summary"`
	Cause     Text `db:"cause" json:"cause"`
	JudgeNote Text `db:"judge_note" json:"judge_note"`
	// Notified is set once the alert was news: open, and within lookback.
	Notified       bool       `db:"notified" json:"notified"`
	OpenedAt       time.Time  `db:"opened_at" json:"opened_at"`
	AcknowledgedAt *time.Time `db:"acknowledged_at" json:"acknowledged_at"`
	ResolvedAt     *time.Time `db:"resolved_at" json:"resolved_at"`
	Resolution     Text       `db:"resolution" json:"resolution"`
}

// Active tells whether the alert is open or acknowledged.
func (a *Alert) Active() bool { return a.State != AlertResolved }

// Resolve ends the alert, for one of the ResolvedBy reasons.
func (a *Alert) Resolve(resolution Text, now time.Time) {
	a.State = AlertResolved
	a.Resolution = resolution
	a.ResolvedAt = &now
}

// AlertFilter chooses alerts; its zero fields choose all.
type AlertFilter struct {
	ID, Monitor, Evaluator, State string
	// Active leaves out resolved alerts.
	Active bool
	// Since leaves out resolved alerts whose last bucket is earlier.
	Since time.Time
	// Until leaves out alerts whose first bucket is then or later.
	Until         time.Time
	Limit, Offset int
}

// Alerts lists the active alerts, then the resolved ones, each newest first.
func (s *Store) Alerts(ctx context.Context, filter AlertFilter) ([]Alert, error) {
	return selectAll[Alert](ctx, s, "alerts", filter)
}

// Alert finds one alert; its error may be ErrNotFound.
func (s *Store) Alert(ctx context.Context, id string) (Alert, error) {
	found, err := Alert{}, ErrNotFound
	if id != "" {
		found, err = selectOne[Alert](ctx, s, "alerts", AlertFilter{ID: id})
	}
	if errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("alert %q: %w", id, err)
	}
	return found, err
}

// ErrAlertChanged means that an alert is no longer as it was read.
var ErrAlertChanged = errors.New("the alert was changed by someone else")

// SaveAlerts writes new and changed alerts, all or none. Each that is among
// those read before must still be as it was then, or the error is ErrAlertChanged.
func (s *Store) SaveAlerts(ctx context.Context, alerts, read []Alert) error {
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
	return s.Transact(ctx, func(tx *Store) error {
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
	})
}

// RetryAlertChange calls change again while it loses to other changes of the same alerts.
func RetryAlertChange(change func() error) error {
	for try := 1; ; try++ {
		if err := change(); !errors.Is(err, ErrAlertChanged) || try == conflictTries {
			return err
		}
	}
}

// ErrAlertResolved is the error for acknowledging an alert that is over.
var ErrAlertResolved = errors.New("it is already resolved")

// AcknowledgeAlert records that someone is looking into an alert. Doing so twice changes nothing.
func (s *Store) AcknowledgeAlert(ctx context.Context, id string, now time.Time) (a Alert, err error) {
	err = RetryAlertChange(func() error {
		a, err = s.Alert(ctx, id)
		if err != nil || a.State == AlertAcknowledged {
			return err
		}
		if !a.Active() {
			return fmt.Errorf("alert %s: %w", id, ErrAlertResolved)
		}
		read := a
		a.State = AlertAcknowledged
		a.AcknowledgedAt = &now
		return s.SaveAlerts(ctx, []Alert{a}, []Alert{read})
	})
	return a, err
}

// WorstExamples lists the units that did most to raise an alert.
func (s *Store) WorstExamples(ctx context.Context, a Alert, limit int) ([]Score, error) {
	if a.Metric == "population" || a.Kind == KindJudgeDrift || limit < 1 {
		return []Score{}, nil
	}
	return selectAll[Score](ctx, s, "worst examples", struct {
		A     Alert
		Limit int
	}{a, limit})
}
