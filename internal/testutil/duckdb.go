package testutil

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/duckdb"
	"github.com/assay/assay/internal/store"
)

const duckDBSchema = "assay"

// emptyStore is a DuckDB file with Assay's tables and no rows. Making them is half of a typical test's time.
var emptyStore = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "assay-empty-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "warehouse.duckdb")
	warehouse, err := duckdb.Open(context.Background(), dialects.Options{URL: "duckdb:" + path, Schema: duckDBSchema})
	if err != nil {
		return nil, err
	}
	_, err = store.Open(context.Background(), warehouse, duckDBSchema, nil)
	if err := errors.Join(err, warehouse.Close()); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

// copyEmptyStore writes the file that DuckDB.New named, unless the test has made or renamed it.
func copyEmptyStore(t testing.TB, options dialects.Options) {
	t.Helper()
	path := filepath.Join(options.Dir, "warehouse.duckdb")
	_, err := os.Stat(path)
	if err == nil || options.Schema != duckDBSchema || !strings.HasSuffix(options.URL, path) {
		return
	}
	content, err := emptyStore()
	if err == nil {
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}
