// Package store reads and writes Assay's own tables, and nothing else. Traces that stay in place are package source's.
//
// A Store sends each statement on its own. What must be written together is a method of Tx, so that it
// cannot be called outside a transaction. What only the holder of a monitor may write is a method of Lease.
package store

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/sql"
)

// Store is Assay's schema in a warehouse. It is safe for concurrent use, unless it is from Pinned.
type Store struct {
	tables
	db *database.DB
	// turns has this process's exclusive transactions wait for each other.
	turns *sync.Mutex
}

// Open brings the schema up to date, creating it if need be. The log may be nil.
func Open(ctx context.Context, warehouse dialects.Warehouse, schema string, log *slog.Logger) (*Store, error) {
	s := Attach(warehouse, schema, database.Options{Log: log})
	if err := s.migrate(ctx); err != nil {
		return nil, fmt.Errorf("prepare the schema %s: %w", schema, err)
	}
	return s, nil
}

// Attach sends no statement, and so cannot count on the schema.
func Attach(warehouse dialects.Warehouse, schema string, options database.Options) *Store {
	s := &Store{turns: &sync.Mutex{}}
	s.Warehouse = warehouse
	s.Schema = schema
	s.templates = sql.ForStore("store", warehouse, schema)
	return s.on(database.New(warehouse, options))
}

// on is the same store, with other connections.
func (s *Store) on(db *database.DB) *Store {
	other := *s
	other.db = db
	other.sender = db
	return &other
}

// Database is the store's connection, for reading the traces that lie beside it.
func (s *Store) Database() *database.DB { return s.db }

// Close closes the warehouse.
func (s *Store) Close() error { return s.Warehouse.Close() }

// Pinned calls use with a store that keeps to one connection, where that matters. See database.DB.Pinned.
func (s *Store) Pinned(ctx context.Context, use func(*Store) error) error {
	return s.db.Pinned(ctx, func(db *database.DB) error { return use(s.on(db)) })
}

// Unpinned returns a store that is safe to use beside a pinned one.
func (s *Store) Unpinned() *Store { return s.on(s.db.Unpinned()) }
