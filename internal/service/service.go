// Package service holds every use case of Assay, once. Commands, the API, the pages and the scheduler
// read their input, call a method of Session, and show the result. So they give the same answers, and
// none of them touches the store.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner/scoring"
)

// Options are what a Service is made of.
type Options struct {
	Drivers   dialects.Drivers
	Providers judge.Providers
	// Clock is the real one unless a test sets it.
	Clock clockwork.Clock
	// Log must mask what it writes, since errors may quote secrets and traces. It may be nil.
	Log *slog.Logger
}

// Service is what a process shares among its projects' sessions: open connections, and each model's limits.
// It is safe for concurrent use.
type Service struct {
	Options
	engine    *scoring.Engine
	warehouse *shared[*store.Store]

	mu      sync.Mutex
	sources map[string]*shared[*database.DB]
	// retiredAt is when the alerts of deleted monitors were last looked for.
	retiredAt time.Time
}

// New connects to nothing yet. Close the service after use.
func New(options Options) *Service {
	options.Clock = cmp.Or(options.Clock, clockwork.NewRealClock())
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &Service{
		Options:   options,
		engine:    scoring.NewEngine(options.Providers),
		warehouse: newShared(options.Clock, func(s *store.Store) dialects.Source { return s.Warehouse }),
		sources:   map[string]*shared[*database.DB]{},
	}
}

// Close closes each connection, or leaves that to the last session that is using it.
func (s *Service) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.warehouse.close()
	for _, source := range s.sources {
		err = errors.Join(err, source.close())
	}
	return err
}

// With calls use with a session on the project, after bringing its schema up to date. Any number may be open at once.
func (s *Service) With(ctx context.Context, p *config.Project, use func(*Session) error) error {
	url, _, err := p.Warehouse()
	if err != nil {
		return err
	}
	address := url + " " + p.Settings.Warehouse.Schema
	st, release, err := s.warehouse.acquire(ctx, address, func() (*store.Store, error) { return s.openStore(ctx, p) })
	if err != nil {
		return err
	}
	defer release()
	return s.withSession(p, st, use)
}

// Reading is With for a session that creates, migrates and writes nothing, and so needs only the right to read.
func (s *Service) Reading(ctx context.Context, p *config.Project, use func(*Session) error) error {
	warehouse, err := s.openWarehouse(ctx, p, dialects.Options{CreateNothing: true})
	if err != nil {
		return err
	}
	withModel := func(use func(*store.Store) error) error {
		return s.withOwnStore(ctx, p.OnWarehouse(inMemory), use)
	}
	st, err := store.OpenUnchanged(ctx, warehouse, p.Settings.Warehouse.Schema, s.Log, withModel)
	if err == nil {
		err = s.withSession(p, st, use)
	}
	return errors.Join(err, warehouse.Close())
}

func (s *Service) withSession(p *config.Project, st *store.Store, use func(*Session) error) error {
	session := s.NewSession(p, st)
	defer session.Close()
	return use(session)
}

// Metered tells, with no connection, whether any statement would wake a warehouse that is billed for it.
func (s *Service) Metered(p *config.Project) bool {
	_, dialect, err := p.Warehouse()
	return err == nil && s.Drivers[dialect].Dialect("").Traits().Metered
}

// Format is the format of the tables that this build writes.
func Format() int { return store.Format() }
