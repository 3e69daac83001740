package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/results"
)

// SaveVerdicts appends to the log. A duplicate there is harmless.
func (s *Store) SaveVerdicts(ctx context.Context, verdicts []results.Verdict) error {
	return appendRows(ctx, s, "verdicts", verdicts)
}

// VerdictsOf returns the reusable calls of cases, oldest first, without their prompts.
func (s *Store) VerdictsOf(ctx context.Context, caseKeys []string) ([]results.Verdict, error) {
	return selectAll[results.Verdict](ctx, s, "verdicts of cases", caseKeys)
}

// Verdict returns what a judge saw and replied, by a score's verdict_key.
func (s *Store) Verdict(ctx context.Context, key string) (results.Verdict, error) {
	return selectOne[results.Verdict](ctx, s, "verdict by key", key)
}

// TokenHabits returns a habit for each model that has answered since a time.
func (s *Store) TokenHabits(ctx context.Context, since time.Time) ([]results.TokenHabit, error) {
	return selectAll[results.TokenHabit](ctx, s, "token habits", since)
}
