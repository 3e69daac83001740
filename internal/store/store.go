// Package store reads and writes Assay's own tables.
package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/sql"
)

// Store is Assay's schema in a warehouse. It is safe for concurrent use, unless pinned.
type Store struct {
	dialects.Warehouse
	Schema string

	templates     renderer
	turns         *sync.Mutex
	pinned        *sqlx.Conn
	inTransaction bool
	unchanged     *unchangedSchema // nil unless the store is from OpenUnchanged
}

// renderer writes the templates of sql/store.
type renderer interface {
	Render(template string, data any) (string, error)
}

// Open brings the schema up to date, creating it if need be.
func Open(ctx context.Context, warehouse dialects.Warehouse, schema string) (*Store, error) {
	s := Attach(warehouse, schema)
	if err := s.migrate(ctx); err != nil {
		return nil, fmt.Errorf("prepare the schema %s: %w", schema, err)
	}
	return s, nil
}

// Attach is Open for a caller that must change nothing, and so cannot count on the schema.
func Attach(warehouse dialects.Warehouse, schema string) *Store {
	return &Store{Warehouse: warehouse, Schema: schema, turns: &sync.Mutex{}, templates: sql.Load("store", warehouse, schema)}
}

// Pinned calls use with a store that sends every statement down one connection. On Snowflake,
// only that connection is sure to see what it wrote. Where a connection may not outlast a
// transaction, none is held, and so none sits idle while use does other work.
func (s *Store) Pinned(ctx context.Context, use func(*Store) error) error {
	if s.Traits().Sessionless {
		return use(s)
	}
	return s.onOneConnection(ctx, use)
}

func (s *Store) onOneConnection(ctx context.Context, use func(*Store) error) error {
	if s.pinned != nil {
		return use(s)
	}
	conn, err := s.DB().Connx(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	pinned := *s
	pinned.pinned = conn
	return use(&pinned)
}

// Unpinned returns a store that is safe to use beside a pinned one.
func (s *Store) Unpinned() *Store {
	unpinned := *s
	unpinned.pinned = nil
	unpinned.inTransaction = false
	return &unpinned
}

const conflictTries = 12

// Transact commits all that work writes, or none of it. Work is run again if it
// lost to another transaction, and joins the transaction that s is already in.
func (s *Store) Transact(ctx context.Context, work func(tx *Store) error) error {
	if s.inTransaction {
		return work(s)
	}
	return s.Pinned(ctx, func(pinned *Store) error {
		for try := 1; ; try++ {
			err := pinned.transactOnce(ctx, work)
			if err == nil || try == conflictTries || !s.Conflicted(err) {
				return err
			}
			select {
			case <-ctx.Done():
				return err
			case <-time.After(rand.N(time.Millisecond << try)):
			}
		}
	})
}

func (s *Store) transactOnce(ctx context.Context, work func(tx *Store) error) error {
	return s.transactFrom(ctx, cmp.Or(s.Traits().Begin, "begin"), work)
}

// transactFrom runs work in the transaction that the statement begin starts.
func (s *Store) transactFrom(ctx context.Context, begin string, work func(tx *Store) error) error {
	return s.onOneConnection(ctx, func(s *Store) error {
		tx := *s
		tx.inTransaction = true
		err := s.Exec(ctx, begin)
		if err == nil && s.unchanged != nil && s.unchanged.absent && s.Traits().BeginRead != "" {
			err = s.ExecAll(ctx, s.Prepare()) // a query may need the schema's functions, which last until the rollback
		}
		if err == nil {
			err = work(&tx)
		}
		// With a context that has ended, a driver would send neither, and leave the transaction open.
		ending := context.WithoutCancel(ctx)
		if err == nil && s.unchanged == nil {
			return s.Exec(ending, "commit")
		}
		if s.Exec(ending, "rollback") != nil {
			// A connection in an unknown state must not go back to the pool.
			_ = s.pinned.Raw(func(any) error { return driver.ErrBadConn })
		}
		return err
	})
}

// withTemporaryTable calls use while the table exists that the template create makes.
func (s *Store) withTemporaryTable(ctx context.Context, create, table string, use func(*Store) error) error {
	work := func(s *Store) error {
		if _, err := s.exec(ctx, create, table); err != nil {
			return fmt.Errorf("make a temporary table: %w", err)
		}
		err := use(s)
		if err != nil && s.inTransaction {
			return err // the rollback drops it
		}
		_, dropErr := s.exec(context.WithoutCancel(ctx), "drop temporary table", table)
		return errors.Join(err, dropErr)
	}
	if s.Traits().Sessionless {
		return s.Transact(ctx, work)
	}
	return s.Pinned(ctx, work)
}

// Exclusively is Transact, one runner at a time. It stands in for unique keys,
// which Snowflake does not enforce. Keep its work short.
func (s *Store) Exclusively(ctx context.Context, work func(tx *Store) error) error {
	if !s.inTransaction {
		// DuckDB fails a contender instead of making it wait, so this process's own take turns here.
		s.turns.Lock()
		defer s.turns.Unlock()
	}
	return s.Transact(ctx, func(tx *Store) error {
		if _, err := tx.exec(ctx, "lock schema", nil); err != nil {
			return err
		}
		return work(tx)
	})
}
