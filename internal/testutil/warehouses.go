// Package testutil starts real warehouses for tests, and finds the files that tests share.
package testutil

import (
	"context"
	"fmt"
	"os"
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
	return dialects.Options{URL: "duckdb:" + filepath.Join(dir, "warehouse.duckdb"), Schema: "assay", Dir: dir}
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

// stoppers end the servers that tests started.
var stoppers []func()

// Main runs a package's tests, then stops the servers that they started.
// Call it from TestMain.
func Main(m interface{ Run() int }) int {
	defer func() {
		for _, stop := range stoppers {
			stop()
		}
	}()
	return m.Run()
}

// Missing skips a test whose tool is not installed, and adds the tool to the file
// at ASSAY_TEST_MISSING, since go test does not show skips. In CI, it is a failure.
func Missing(t testing.TB, tool string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed, and CI requires it", tool)
	}
	if list, err := os.OpenFile(os.Getenv("ASSAY_TEST_MISSING"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(list, tool)
		list.Close()
	}
	t.Skipf("skipped: %s is not installed", tool)
}

// PublicData finds a file of the public data that is kept outside the project,
// under ASSAY_TEST_DATA or ../shared/data, and skips the test if it is absent.
func PublicData(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("ASSAY_TEST_DATA")
	if dir == "" {
		dir = filepath.Join(Root(t), "..", "shared", "data")
	}
	if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
		t.Skipf("skipped: the public data set %s is absent", name)
	}
	return filepath.Join(dir, name)
}

// Root is the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	t.Fatalf("no go.mod above the test's folder: %v", err)
	return ""
}

// SkipIfShort leaves a test out of `go test -short`, which starts no server and waits for nothing slow.
func SkipIfShort(t testing.TB, because string) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped by -short, since it " + because)
	}
}
