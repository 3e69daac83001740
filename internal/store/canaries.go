package store

import (
	"context"

	"github.com/assay/assay/internal/results"
)

// LastCanary finds a judge's latest canary; its error may be ErrNotFound.
func (s *Store) LastCanary(ctx context.Context, judge results.JudgeVersion) (results.Canary, error) {
	return selectOne[results.Canary](ctx, s, "canaries", judge)
}

// SaveCanary records one scoring of a fixed set.
func (s *Store) SaveCanary(ctx context.Context, canary results.Canary) error {
	return appendRows(ctx, s, "canaries", []results.Canary{canary})
}

// CanaryUnits lists a judge's fixed set.
func (s *Store) CanaryUnits(ctx context.Context, judge results.JudgeVersion) ([]results.CanaryUnit, error) {
	return selectAll[results.CanaryUnit](ctx, s, "canary units", judge)
}

// SaveCanarySet replaces a judge's fixed set, then records its reference. If that
// stops halfway, the reference is not recorded, and the next run takes it again.
func (s *Store) SaveCanarySet(ctx context.Context, reference results.Canary, units []results.CanaryUnit) error {
	if _, err := s.exec(ctx, "delete canary units", reference.JudgeVersion); err != nil {
		return err
	}
	if err := appendRows(ctx, s, "canary_units", units); err != nil {
		return err
	}
	return s.SaveCanary(ctx, reference)
}

// CanaryCandidates lists recently scored units, from all over the judge's scale.
func (s *Store) CanaryCandidates(ctx context.Context, judge results.JudgeVersion, limit int) ([]results.ScoredUnit, error) {
	return selectAll[results.ScoredUnit](ctx, s, "canary candidates", struct {
		results.JudgeVersion
		Limit int
	}{judge, limit})
}
