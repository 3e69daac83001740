package results

import (
	"errors"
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

// ErrAlertResolved is the error for acknowledging an alert that is over.
var ErrAlertResolved = errors.New("it is already resolved")
