// Package testutil starts real warehouses for tests.
package testutil

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/duckdb"
	"github.com/assay/assay/internal/store"
)

// Backend is a kind of warehouse that tests can run on.
type Backend struct {
	Name string
	// New returns an empty warehouse that lasts as long as the test, or skips it.
	New  func(testing.TB) dialects.Options
	Open func(context.Context, dialects.Options) (dialects.Warehouse, error)
}

// DuckDB is a file in the test's own folder.
var DuckDB = Backend{"duckdb", func(t testing.TB) dialects.Options {
	dir := t.TempDir()
	return dialects.Options{URL: "duckdb:" + filepath.Join(dir, "warehouse.duckdb"), Schema: duckDBSchema, Dir: dir}
}, duckdb.Open}

// Backends lists every kind of warehouse.
var Backends = []Backend{DuckDB, Postgres, Snowflake}

// Each runs a test on every kind of warehouse.
func Each(t *testing.T, test func(*testing.T, Backend)) {
	for _, backend := range Backends {
		t.Run(backend.Name, func(t *testing.T) { test(t, backend) })
	}
}

// Store opens a new warehouse with Assay's schema in it.
func (b Backend) Store(t testing.TB) *store.Store { return b.StoreAt(t, b.New(t)) }

// StoreAt opens a warehouse that New returned, until the test ends.
func (b Backend) StoreAt(t testing.TB, options dialects.Options) *store.Store {
	t.Helper()
	if b.Name == DuckDB.Name {
		copyEmptyStore(t, options)
	}
	warehouse, err := b.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { warehouse.Close() })
	s, err := store.Open(t.Context(), warehouse, options.Schema, nil)
	if err != nil {
		t.Fatal(err)
	}
	return s
}
