package store

import "context"

// TryWrites sends each kind of write that a run or a load needs, changing nothing.
func (s *Store) TryWrites(ctx context.Context) error {
	for _, table := range []string{"spans", "scores", "metrics", "runs", "alerts"} {
		for _, write := range []string{"try insert", "try delete"} {
			if _, err := s.exec(ctx, write, table); err != nil {
				return err
			}
		}
	}
	if _, err := s.exec(ctx, "try update", nil); err != nil {
		return err
	}
	return s.stage(ctx, staging{
		create: "create staged spans",
		table:  temporaryPrefix + "trial",
		fill:   func(*tables) error { return nil },
		use:    func(*Tx) error { return nil },
	})
}
