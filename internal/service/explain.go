package service

import (
	"context"

	"github.com/assay/assay/internal/explain"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

// themeCalls leaves room to ask again after a bad reply.
const themeCalls = 3

// Explain finds the causes of an alert, with no model call.
func (s *Session) Explain(ctx context.Context, a results.Alert) (*explain.Explanation, error) {
	m, err := s.Project.Monitor(a.Monitor)
	if err != nil {
		return nil, err
	}
	spans, err := s.sources().Spans(ctx, m.Agent)
	if err != nil {
		return nil, err
	}
	return explain.Causes(ctx, s.store, spans, m, a)
}

// Themes has a model group the reasons for an alert's worst scores. With no
// model named it asks the judge's own, and there are none for a check or the local rule.
func (s *Session) Themes(ctx context.Context, a results.Alert, model string) ([]explain.Theme, error) {
	none := []explain.Theme{}
	m, err := s.Project.Monitor(a.Monitor)
	if err != nil {
		return none, err
	}
	if model == "" {
		if j := m.PreparedJudge(a.Evaluator); j != nil && len(j.Models()) > 0 {
			model = j.Models()[0]
		}
		if own := s.Project.Settings.Models[model]; own == nil || own.Provider == monitors.ProviderRule {
			return none, nil
		}
	}
	job := s.job(m.Monitor)
	job.Allowance = scoring.NewAllowance(themeCalls)
	themes, err := explain.Themes(ctx, s.service.engine, job, model, a)
	return append(none, themes...), err
}
