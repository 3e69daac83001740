package store

import "context"

// ScoredIDs lists the ids of a monitor's scored units that meet a condition, which is SQL over unit_id.
func (s *Store) ScoredIDs(ctx context.Context, monitor, condition string) ([]string, error) {
	return selectAll[string](ctx, s, "scored ids", struct{ Monitor, Condition string }{monitor, condition})
}
