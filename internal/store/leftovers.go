package store

import (
	"context"

	"github.com/assay/assay/internal/results"
)

// Leftovers looks at all monitors but some, and at what some channels were told.
func (s *Store) Leftovers(ctx context.Context, except, channels []string) ([]results.Leftovers, error) {
	return selectAll[results.Leftovers](ctx, s, "leftovers", struct{ Except, Channels []string }{except, channels})
}
