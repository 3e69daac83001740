package store

import (
	"context"
	"time"
)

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

// LastCanary finds a judge's latest canary; its error may be ErrNotFound.
func (s *Store) LastCanary(ctx context.Context, judge JudgeVersion) (Canary, error) {
	return selectOne[Canary](ctx, s, "canaries", judge)
}

// SaveCanary records one scoring of a fixed set.
func (s *Store) SaveCanary(ctx context.Context, canary Canary) error {
	return appendRows(ctx, s, "canaries", []Canary{canary})
}

// CanaryUnits lists a judge's fixed set.
func (s *Store) CanaryUnits(ctx context.Context, judge JudgeVersion) ([]CanaryUnit, error) {
	return selectAll[CanaryUnit](ctx, s, "canary units", judge)
}

// SaveCanarySet replaces a judge's fixed set, then records its reference. If that
// stops halfway, the reference is not recorded, and the next run takes it again.
func (s *Store) SaveCanarySet(ctx context.Context, reference Canary, units []CanaryUnit) error {
	if _, err := s.exec(ctx, "delete canary units", reference.JudgeVersion); err != nil {
		return err
	}
	if err := appendRows(ctx, s, "canary_units", units); err != nil {
		return err
	}
	return s.SaveCanary(ctx, reference)
}

// CanaryCandidates lists recently scored units, from all over the judge's scale.
func (s *Store) CanaryCandidates(ctx context.Context, judge JudgeVersion, limit int) ([]ScoredUnit, error) {
	return selectAll[ScoredUnit](ctx, s, "canary candidates", struct {
		JudgeVersion
		Limit int
	}{judge, limit})
}
