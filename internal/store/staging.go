package store

import (
	"context"
	"errors"
	"fmt"
)

// staging is a temporary table that is filled with no lock, and then used in a short exclusive transaction.
type staging struct {
	// create is the template that makes the table.
	create, table string
	fill          func(*tables) error
	use           func(*Tx) error
}

func (s *Store) stage(ctx context.Context, st staging) error {
	if s.Warehouse.Traits().Sessionless {
		return s.Transact(ctx, func(tx *Tx) error { return st.inTransaction(ctx, tx) })
	}
	return s.Pinned(ctx, func(pinned *Store) error { return st.inSession(ctx, pinned) })
}

// inTransaction is for a connection that may not outlast a transaction. After a failure, the rollback drops the table.
func (st staging) inTransaction(ctx context.Context, tx *Tx) error {
	if err := st.make(ctx, &tx.tables); err != nil {
		return err
	}
	if err := st.fill(&tx.tables); err != nil {
		return err
	}
	if err := tx.lock(ctx); err != nil {
		return err
	}
	if err := st.use(tx); err != nil {
		return err
	}
	return st.drop(ctx, &tx.tables)
}

func (st staging) inSession(ctx context.Context, pinned *Store) error {
	if err := st.make(ctx, &pinned.tables); err != nil {
		return err
	}
	err := st.fill(&pinned.tables)
	if err == nil {
		err = pinned.Exclusively(ctx, st.use)
	}
	return errors.Join(err, st.drop(ctx, &pinned.tables))
}

func (st staging) make(ctx context.Context, t *tables) error {
	if _, err := t.exec(ctx, st.create, st.table); err != nil {
		return fmt.Errorf("make a temporary table: %w", err)
	}
	return nil
}

func (st staging) drop(ctx context.Context, t *tables) error {
	_, err := t.exec(context.WithoutCancel(ctx), "drop temporary table", st.table)
	return err
}
