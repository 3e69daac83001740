package results

import "time"

// JudgeVersion is one version of one monitor's judge.
type JudgeVersion struct {
	Monitor   string `db:"monitor" json:"monitor"`
	Evaluator string `db:"evaluator" json:"evaluator"`
	Version   string `db:"version" json:"version"`
}

// CanaryUnit is a row of canary_units: a unit's text, and two verdicts on it from when it was chosen.
type CanaryUnit struct {
	JudgeVersion
	UnitID        string  `db:"unit_id"`
	Fields        JSON    `db:"fields"`
	FirstVerdict  float64 `db:"first_verdict"`
	SecondVerdict float64 `db:"second_verdict"`
	Model         Text    `db:"model"`
}

// The values of Canary.State.
const (
	CanaryReference = "reference" // the set was chosen, and first scored
	CanaryStable    = "stable"
	CanaryMoved     = "moved"
)

// Canary is a row of canaries: one scoring of a judge's fixed set.
type Canary struct {
	JudgeVersion
	CheckedAt time.Time `db:"checked_at" json:"checked_at"`
	State     string    `db:"state" json:"state"`
	Units     int       `db:"units" json:"units"`
	// Changed counts the verdicts that are not what they first were.
	Changed       int     `db:"changed" json:"changed"`
	Mean          float64 `db:"mean" json:"mean"`
	ReferenceMean float64 `db:"reference_mean" json:"reference_mean"`
	PValue        float64 `db:"p_value" json:"p_value"`
	// Model and ReferenceModel are what the provider said answered, now and at first.
	Model          Text   `db:"model" json:"model"`
	ReferenceModel Text   `db:"reference_model" json:"reference_model"`
	RunID          string `db:"run_id" json:"run_id"`
}
