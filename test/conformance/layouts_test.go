package conformance

import (
	"maps"
	"slices"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/service/servicetest"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
)

// newSourceFixture keeps Assay's tables on a backend, and has the agent read calls through a source.
func newSourceFixture(t *testing.T, backend testutil.Backend, traces dialects.Warehouse, schema, url string) *fixture {
	options := backend.New(t)
	f := &fixture{t: t, ctx: t.Context(), dir: options.Dir, store: backend.StoreAt(t, options), judge: judgetest.New(t), sourceURL: url}
	f.service = servicetest.New(t, service.Options{})
	f.traces = store.Attach(traces, schema, database.Options{})
	f.createTable("calls", callColumns)
	f.configure("")
	return f
}

// onStandby reads a hot standby as a role that may only read, into a DuckDB file.
func onStandby(t *testing.T, version int, settings ...string) (*fixture, *testutil.Replicated) {
	servers := testutil.StartReplicated(t, version, settings...)
	return newSourceFixture(t, testutil.DuckDB, servers.Primary, "app", servers.ReaderURL), servers
}

// layouts are the ways in which traces and Assay's tables can lie apart, or behind a pooler.
var layouts = map[string]func(*testing.T) *fixture{
	"standby into duckdb": func(t *testing.T) *fixture {
		f, _ := onStandby(t, testutil.NewPostgres)
		return f
	},
	"pooled standby into pooled postgres": func(t *testing.T) *fixture {
		servers := testutil.StartReplicated(t, testutil.NewPostgres)
		return newSourceFixture(t, testutil.PooledPostgres, servers.Primary, "app", testutil.BehindPgBouncer(t, servers.ReaderURL))
	},
	"snowflake into postgres": func(t *testing.T) *fixture {
		options := testutil.Snowflake.New(t)
		return newSourceFixture(t, testutil.Postgres, testutil.Snowflake.StoreAt(t, options).Warehouse, options.Schema, options.URL)
	},
}

// eachLayout runs a test on every kind of warehouse, and on every layout.
func eachLayout(t *testing.T, test func(*testing.T, *fixture)) {
	for _, backend := range testutil.Backends {
		t.Run(backend.Name, func(t *testing.T) { test(t, newFixture(t, backend)) })
	}
	for _, name := range slices.Sorted(maps.Keys(layouts)) {
		t.Run(name, func(t *testing.T) { test(t, layouts[name](t)) })
	}
}
