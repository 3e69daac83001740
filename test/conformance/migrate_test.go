package conformance

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
)

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		if _, err := store.Open(t.Context(), s.Warehouse, s.Schema, nil); err != nil {
			t.Fatalf("opening twice: %v", err)
		}
		if err := s.Database().Exec(t.Context(), "insert into "+s.Schema+".migrations select 999, "+s.Warehouse.Now()+", 0"); err != nil {
			t.Fatal(err)
		}
		if _, err := store.Open(t.Context(), s.Warehouse, s.Schema, nil); err == nil || !strings.Contains(err.Error(), "format 999, from a newer Assay") {
			t.Fatalf("got %v", err)
		}
	})
}
