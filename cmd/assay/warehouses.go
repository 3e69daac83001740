package main

import (
	"context"
	"errors"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/duckdb"
	"github.com/assay/assay/dialects/postgres"
	"github.com/assay/assay/dialects/snowflake"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner"
)

const defaultWarehouseFile = "warehouse.duckdb"

type warehouseDriver struct {
	dialect func(schema string) dialects.Dialect
	open    func(context.Context, dialects.Options) (dialects.Warehouse, error)
}

var warehouseDrivers = map[string]warehouseDriver{
	"duckdb":    {func(schema string) dialects.Dialect { return duckdb.Dialect{Schema: schema} }, duckdb.Open},
	"postgres":  {func(schema string) dialects.Dialect { return postgres.Dialect{Schema: schema} }, postgres.Open},
	"snowflake": {func(schema string) dialects.Dialect { return snowflake.Dialect{Schema: schema} }, snowflake.Open},
}

// connect opens the project's warehouse, and changes nothing in it.
func (a *app) connect(ctx context.Context, p *config.Project) (dialects.Warehouse, error) {
	return a.connectWith(ctx, p, dialects.Options{})
}

// connectWith adds the project's settings to options.
func (a *app) connectWith(ctx context.Context, p *config.Project, options dialects.Options) (dialects.Warehouse, error) {
	url, dialect, err := p.Warehouse()
	if err != nil {
		return nil, err
	}
	settings := p.Settings.Warehouse
	options.URL = url
	options.Schema = settings.Schema
	options.Dir = p.Dir
	options.Waiting = func(reason string) { a.logf("%s", reason) }
	if settings.StatementTimeout != nil {
		options.Timeout = settings.StatementTimeout.Duration
	}
	return warehouseDrivers[dialect].open(ctx, options)
}

// openStore connects, and brings Assay's schema up to date. Close the store after use.
func (a *app) openStore(ctx context.Context, p *config.Project) (*store.Store, error) {
	warehouse, err := a.connect(ctx, p)
	if err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, warehouse, p.Settings.Warehouse.Schema)
	if err != nil {
		return nil, errors.Join(err, warehouse.Close())
	}
	return s, nil
}

// withStore lends the project's store to use.
func (a *app) withStore(ctx context.Context, p *config.Project, use func(*store.Store) error) error {
	s, err := a.openStore(ctx, p)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// withUnchangedStore lends a store that creates, migrates and writes nothing.
func (a *app) withUnchangedStore(ctx context.Context, p *config.Project, use func(*store.Store) error) error {
	warehouse, err := a.connectWith(ctx, p, dialects.Options{CreateNothing: true})
	if err != nil {
		return err
	}
	withModel := func(use func(*store.Store) error) error { return a.withStore(ctx, onWarehouse(p, duckdb.Memory), use) }
	s, err := store.OpenUnchanged(ctx, warehouse, p.Settings.Warehouse.Schema, withModel)
	if err == nil {
		err = use(s)
	}
	return errors.Join(err, warehouse.Close())
}

// runnerOpener is withRunner or withReader.
type runnerOpener func(context.Context, *config.Project, func(*runner.Runner) error) error

// withRunner lends a runner on the project's store to use.
func (a *app) withRunner(ctx context.Context, p *config.Project, use func(*runner.Runner) error) error {
	return a.withStore(ctx, p, func(s *store.Store) error { return use(a.runnerOn(p, s)) })
}

func (a *app) runnerOn(p *config.Project, s *store.Store) *runner.Runner {
	return &runner.Runner{Project: p, Store: s, Scoring: a.engine()}
}

// withReader lends a runner that changes nothing in the warehouse, and so needs only the right to read.
func (a *app) withReader(ctx context.Context, p *config.Project, use func(*runner.Runner) error) error {
	return a.withUnchangedStore(ctx, p, func(s *store.Store) error { return use(a.runnerOn(p, s)) })
}
