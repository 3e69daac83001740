package service

import (
	"context"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/doctor"
)

// Examine tries everything that a project relies on. It makes one small call to each model, and tells no channel anything.
func (s *Service) Examine(ctx context.Context, p *config.Project) []doctor.Finding {
	return doctor.Examine(ctx, p, func(use func(doctor.Connected) error) error {
		return s.With(ctx, p, func(session *Session) error { return use(session.forDoctor()) })
	})
}

func (s *Session) forDoctor() doctor.Connected {
	return doctor.Connected{
		Store:   s.store,
		Sources: s.sources(),
		TryModel: func(ctx context.Context, name string) error {
			return s.service.engine.Try(ctx, s.job(nil), name)
		},
	}
}

// Agents surveys the agents that are in assay.toml, have loaded spans, or are named by a monitor.
func (s *Session) Agents(ctx context.Context) ([]*doctor.Agent, error) {
	return s.forDoctor().Agents(ctx)
}

// Agent surveys one agent.
func (s *Session) Agent(ctx context.Context, name string) (*doctor.Agent, error) {
	return doctor.Survey(ctx, s.sources(), name)
}
