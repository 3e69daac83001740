package service

import (
	"context"
	"sync"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

// Session is one version of a project, with its warehouse open. It connects to a source when that is first
// needed, so one that is down fails only what reads it. It is safe for concurrent use.
type Session struct {
	Project *config.Project

	service *Service
	store   *store.Store

	mu sync.Mutex
	// connected has the sources that the session has used, and releases gives each back.
	connected map[string]*database.DB
	releases  []func()
}

// NewSession is for a store that the caller keeps open. Close the session after use.
func (s *Service) NewSession(p *config.Project, st *store.Store) *Session {
	return &Session{Project: p, service: s, store: st, connected: map[string]*database.DB{}}
}

// Close gives back the session's sources.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, release := range s.releases {
		release()
	}
	s.releases = nil
	clear(s.connected)
}

// Now is the service's clock, in UTC.
func (s *Session) Now() time.Time { return s.service.Clock.Now().UTC() }

func (s *Session) sources() source.Set {
	return source.Set{Project: s.Project, Warehouse: s.store, Open: s.openSource}
}

func (s *Session) openSource(ctx context.Context, name string) (*database.DB, error) {
	s.mu.Lock()
	db := s.connected[name]
	s.mu.Unlock()
	if db != nil {
		return db, nil
	}
	db, release, err := s.service.acquireSource(ctx, s.Project, name)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connected[name] = db
	s.releases = append(s.releases, release)
	return db, nil
}

// job is for calls to a model outside a run. The monitor may be nil.
func (s *Session) job(m *monitors.Monitor, judges ...*judge.Judge) scoring.Job {
	return scoring.Job{Store: s.store, OpenSource: s.openSource, Settings: s.Project.Settings, Monitor: m, Judges: judges}
}

// Allowance is the project's calls_per_run, for work that must share it.
func (s *Session) Allowance() *scoring.Allowance {
	return scoring.NewAllowance(*s.Project.Settings.Budget.CallsPerRun)
}
