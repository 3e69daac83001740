package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

// openWarehouse connects, and changes nothing.
func (s *Service) openWarehouse(ctx context.Context, p *config.Project, options dialects.Options) (dialects.Warehouse, error) {
	url, dialect, err := p.Warehouse()
	if err != nil {
		return nil, err
	}
	open := s.Drivers[dialect].OpenWarehouse
	if open == nil {
		return nil, fmt.Errorf("%s can be a source, and cannot hold Assay's own tables", dialect)
	}
	options.URL = url
	options.Schema = p.Settings.Warehouse.Schema
	return open(ctx, s.complete(options, p, p.Settings.Warehouse.StatementTimeout))
}

// complete adds what a warehouse and a source are opened with alike.
func (s *Service) complete(options dialects.Options, p *config.Project, timeout *monitors.Duration) dialects.Options {
	options.Dir = p.Dir
	options.Waiting = func(reason string) { s.Log.Info(reason) }
	if timeout != nil {
		options.Timeout = timeout.Duration
	}
	return options
}

// openStore connects, and brings Assay's schema up to date.
func (s *Service) openStore(ctx context.Context, p *config.Project) (*store.Store, error) {
	warehouse, err := s.openWarehouse(ctx, p, dialects.Options{})
	if err != nil {
		return nil, err
	}
	st, err := store.Open(ctx, warehouse, p.Settings.Warehouse.Schema, s.Log)
	if err != nil {
		return nil, errors.Join(err, warehouse.Close())
	}
	return st, nil
}

// inMemory is the URL of a warehouse that lasts as long as its connection.
const inMemory = "duckdb::memory:"

// withOwnStore opens a store that no other session shares.
func (s *Service) withOwnStore(ctx context.Context, p *config.Project, use func(*store.Store) error) error {
	st, err := s.openStore(ctx, p)
	if err != nil {
		return err
	}
	return errors.Join(use(st), st.Close())
}

// acquireSource connects to a source, or shares the connection that is open. Call release after use.
func (s *Service) acquireSource(ctx context.Context, p *config.Project, name string) (db *database.DB, release func(), err error) {
	settings, err := p.Settings.Source(name)
	if err != nil {
		return nil, nil, err
	}
	return s.sharedSource(name).acquire(ctx, settings.URL, func() (*database.DB, error) {
		options := s.complete(dialects.Options{URL: settings.URL}, p, settings.StatementTimeout)
		engine, err := s.Drivers[settings.Dialect()].OpenSource(ctx, options)
		if err != nil {
			return nil, err
		}
		return database.New(engine, database.Options{Source: name, Log: s.Log}), nil
	})
}

func (s *Service) sharedSource(name string) *shared[*database.DB] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sources[name] == nil {
		s.sources[name] = newShared(s.Clock, func(db *database.DB) dialects.Source { return db.Engine })
	}
	return s.sources[name]
}
