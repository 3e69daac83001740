// Package database sends statements to a source or a warehouse. Each has a deadline, is logged, and has its
// error classified. A DB sends each statement on its own, and a Tx sends them in one transaction.
package database

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
)

// DB is a pool of connections, which is safe for concurrent use. One from Pinned is a single connection, and is not.
type DB struct {
	sender
}

// Options are what a DB does besides sending statements.
type Options struct {
	// Source is its name under [sources], or "" for the warehouse.
	Source string
	// Log gets each statement at the debug level. It may be nil.
	Log *slog.Logger
	// NeverCommit rolls every transaction back.
	NeverCommit bool
	// Prelude is sent at the start of every transaction.
	Prelude []string
}

// New does not take over the closing of the engine's connections.
func New(engine dialects.Source, options Options) *DB {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &DB{sender{Engine: engine, options: options}}
}

// Pinned calls use with a DB that sends every statement down one connection. On Snowflake,
// only that connection is sure to see what it wrote. Where a connection may not outlast a
// transaction, none is held, and so none sits idle while use does other work.
func (db *DB) Pinned(ctx context.Context, use func(*DB) error) error {
	if db.Engine.Traits().Sessionless {
		return use(db)
	}
	return db.onOneConnection(ctx, func(s *sender) error { return use(&DB{*s}) })
}

// Unpinned returns a DB that is safe to use beside a pinned one.
func (db *DB) Unpinned() *DB { return New(db.Engine, db.options) }

// Each sends a query, and calls read at each row.
func (db *DB) Each(ctx context.Context, query string, read func(*sqlx.Rows) error) error {
	return db.reading(ctx, db.Engine.Traits().BeginRead, func(s *sender) error { return s.Each(ctx, query, read) })
}

// Scan is Each with the settings that the large joins and sorts of a monitor need.
func (db *DB) Scan(ctx context.Context, query string, read func(*sqlx.Rows) error) error {
	return db.reading(ctx, db.Engine.Traits().BeginScan, func(s *sender) error { return s.Each(ctx, query, read) })
}

// Select sends a query, and appends its rows to the slice that into points to.
func (db *DB) Select(ctx context.Context, into any, query string) error {
	return db.reading(ctx, db.Engine.Traits().BeginRead, func(s *sender) error { return s.Select(ctx, into, query) })
}

// Describe sends a query, and returns the columns of its result.
func (db *DB) Describe(ctx context.Context, query string) ([]dialects.Column, error) {
	var columns []dialects.Column
	err := db.reading(ctx, db.Engine.Traits().BeginRead, func(s *sender) (err error) {
		columns, err = s.Describe(ctx, query)
		return err
	})
	return columns, err
}

// reading puts a query in a transaction only if it needs one for its settings.
func (db *DB) reading(ctx context.Context, begin string, send func(*sender) error) error {
	if begin == "" {
		return send(&db.sender)
	}
	return db.Transact(ctx, begin, func(tx *Tx) error { return send(&tx.sender) })
}
