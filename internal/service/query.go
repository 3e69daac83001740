package service

import (
	"context"
	"database/sql"
	"errors"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/source"
)

// Query is a user's own SQL.
type Query struct {
	SQL string
	// Source names where it goes under [sources], or is "" for the warehouse.
	Source string
	// Write allows a statement that changes the warehouse or writes a file.
	Write bool
	// Read is given the rows, and the engine that can tell their types.
	Read func(dialects.Source, *sql.Rows) error
}

// Query sends a user's statement. Its error may be dialects.ErrWrites.
func (s *Service) Query(ctx context.Context, p *config.Project, q Query) error {
	on := func(engine dialects.Source) func(*sql.Rows) error {
		return func(rows *sql.Rows) error { return q.Read(engine, rows) }
	}
	switch {
	case q.Source != "" && q.Write:
		return invalid("a source is only ever read")
	case q.Source != "":
		db, release, err := s.acquireSource(ctx, p, q.Source)
		if err != nil {
			return &source.Error{Source: q.Source, Err: err}
		}
		defer release()
		return dialects.Read(ctx, db.Engine, q.SQL, on(db.Engine))
	case q.Write:
		return s.With(ctx, p, func(session *Session) error {
			return dialects.ReadWrite(ctx, session.store.Warehouse, q.SQL, on(session.store.Warehouse))
		})
	}
	// Opening the store would create or migrate Assay's tables, which is a write too.
	warehouse, err := s.openWarehouse(ctx, p, dialects.Options{CreateNothing: true})
	if err != nil {
		return err
	}
	return errors.Join(dialects.Read(ctx, warehouse, q.SQL, on(warehouse)), warehouse.Close())
}
