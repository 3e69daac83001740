package conformance

import (
	"context"
	"testing"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
)

// A run that is interrupted just before a commit goes on to release its lease on the same connection.
func TestAnInterruptedTransactionIsNotLeftOpen(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		_ = s.Pinned(t.Context(), func(pinned *store.Store) error {
			ctx, interrupt := context.WithCancel(t.Context())
			_ = pinned.Transact(ctx, func(*store.Tx) error {
				interrupt()
				return nil
			})
			if err := pinned.AddRun(t.Context(), results.Run{RunID: "after"}); err != nil {
				t.Fatal(err)
			}
			if runs, err := s.BrowseRuns(t.Context(), results.RunFilter{}); err != nil || len(runs) != 1 {
				t.Errorf("other connections see %d runs: %v", len(runs), err)
			}
			return nil
		})
	})
}
