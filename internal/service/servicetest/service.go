// Package servicetest makes a service for tests.
package servicetest

import (
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/duckdb"
	"github.com/assay/assay/dialects/postgres"
	"github.com/assay/assay/dialects/snowflake"
	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/judge/openai"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/store"
)

// Drivers has every engine.
var Drivers = dialects.Drivers{"duckdb": duckdb.Driver, "postgres": postgres.Driver, "snowflake": snowflake.Driver}

// New can reach every engine, and models at a judgetest server. It is closed when the test ends.
func New(t testing.TB, options service.Options) *service.Service {
	if options.Drivers == nil {
		options.Drivers = Drivers
	}
	if options.Providers == nil {
		options.Providers = judge.Providers{"openai": openai.Open}
	}
	s := service.New(options)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// Session is on a store that the test has opened.
func Session(t testing.TB, p *config.Project, st *store.Store) *service.Session {
	session := New(t, service.Options{}).NewSession(p, st)
	t.Cleanup(session.Close)
	return session
}
