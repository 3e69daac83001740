package snowflake_test

import (
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/snowflake"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil/snowflaketest"
	"github.com/assay/assay/internal/testutil/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// open gives an account's warehouse as a store with no tables.
func open(t *testing.T, url string) *store.Store {
	t.Helper()
	w, err := snowflake.Open(t.Context(), dialects.Options{URL: url, Schema: "assay"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return store.Attach(w, "assay", database.Options{})
}

func newAccount(t *testing.T) (*snowflaketest.Account, *store.Store) {
	t.Helper()
	account := snowflaketest.NewAccount(t)
	return account, open(t, account.URL())
}

func run(t *testing.T, s *store.Store, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if err := s.Database().Exec(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func value[T any](t *testing.T, s *store.Store, query string) (result T) {
	t.Helper()
	if err := s.Warehouse.DB().GetContext(t.Context(), &result, query); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return result
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}
