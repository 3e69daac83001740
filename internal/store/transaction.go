package store

import (
	"cmp"
	"context"

	"github.com/assay/assay/internal/database"
)

// Tx is the store within one transaction.
type Tx struct {
	tables
}

// Transact commits all that work writes, or none of it. Work is run again if it lost to another transaction.
func (s *Store) Transact(ctx context.Context, work func(*Tx) error) error {
	return s.Pinned(ctx, func(pinned *Store) error {
		return database.Retry(ctx, s.Warehouse.Conflicted, func() error { return pinned.transactOnce(ctx, work) })
	})
}

func (s *Store) transactOnce(ctx context.Context, work func(*Tx) error) error {
	begin := cmp.Or(s.Warehouse.StoreTraits().Begin, "begin")
	return s.db.Transact(ctx, begin, func(sender *database.Tx) error {
		tx := &Tx{s.tables}
		tx.sender = sender
		return work(tx)
	})
}

// Exclusively is Transact, one runner at a time. It stands in for unique keys,
// which Snowflake does not enforce. Keep its work short.
func (s *Store) Exclusively(ctx context.Context, work func(*Tx) error) error {
	// DuckDB fails a contender instead of making it wait, so this process's own take turns here.
	s.turns.Lock()
	defer s.turns.Unlock()
	return s.Transact(ctx, func(tx *Tx) error {
		if err := tx.lock(ctx); err != nil {
			return err
		}
		return work(tx)
	})
}

// lock keeps other runners' exclusive transactions waiting until this one ends.
func (tx *Tx) lock(ctx context.Context) error {
	_, err := tx.exec(ctx, "lock schema", nil)
	return err
}
