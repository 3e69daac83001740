package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"iter"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
)

// Sender is a DB or a Tx.
type Sender interface {
	Exec(ctx context.Context, statement string) error
	ExecAll(ctx context.Context, statements []string) error
	Change(ctx context.Context, statement string) (int64, error)
	Each(ctx context.Context, query string, read func(*sqlx.Rows) error) error
	Select(ctx context.Context, into any, query string) error
	Describe(ctx context.Context, query string) ([]dialects.Column, error)
	Append(ctx context.Context, warehouse dialects.Warehouse, table dialects.Table, rows iter.Seq2[[]driver.Value, error]) error
}

// sender sends statements as they are, down one connection if it is pinned.
type sender struct {
	Engine dialects.Source

	options Options
	pinned  *sqlx.Conn
}

type connection interface {
	sqlx.QueryerContext
	sqlx.ExecerContext
}

func (s *sender) connection() connection {
	if s.pinned != nil {
		return s.pinned
	}
	return s.Engine.DB()
}

func (s *sender) onOneConnection(ctx context.Context, use func(*sender) error) error {
	if s.pinned != nil {
		return use(s)
	}
	conn, err := s.Engine.DB().Connx(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	pinned := *s
	pinned.pinned = conn
	return use(&pinned)
}

// Exec sends a statement.
func (s *sender) Exec(ctx context.Context, statement string) error {
	_, err := s.exec(ctx, statement)
	return err
}

// ExecAll sends statements in turn, up to the first that fails.
func (s *sender) ExecAll(ctx context.Context, statements []string) error {
	for _, statement := range statements {
		if err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Change sends a statement, and returns how many rows it changed.
func (s *sender) Change(ctx context.Context, statement string) (int64, error) {
	result, err := s.exec(ctx, statement)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *sender) exec(ctx context.Context, statement string) (result sql.Result, err error) {
	err = s.send(ctx, statement, func(ctx context.Context, _ deadline) error {
		result, err = s.connection().ExecContext(ctx, statement)
		return err
	})
	return result, err
}

// Each sends a query, and calls read at each row.
func (s *sender) Each(ctx context.Context, query string, read func(*sqlx.Rows) error) error {
	return s.send(ctx, query, func(ctx context.Context, d deadline) error {
		rows, err := s.connection().QueryxContext(ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			d.pause()
			err := read(rows)
			d.restart()
			if err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// Select sends a query, and appends its rows to the slice that into points to.
func (s *sender) Select(ctx context.Context, into any, query string) error {
	return s.send(ctx, query, func(ctx context.Context, _ deadline) error {
		return sqlx.SelectContext(ctx, s.connection(), into, query)
	})
}

// Describe sends a query, and returns the columns of its result.
func (s *sender) Describe(ctx context.Context, query string) ([]dialects.Column, error) {
	var columns []dialects.Column
	err := s.send(ctx, query, func(ctx context.Context, _ deadline) error {
		rows, err := s.connection().QueryContext(ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		types, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		for _, column := range types {
			columns = append(columns, dialects.Column{Name: column.Name(), Type: s.Engine.TypeOf(column)})
		}
		for rows.Next() { // some errors come only with the rows
		}
		return rows.Err()
	})
	return columns, err
}

// Append writes rows in bulk. The warehouse is the engine, which a source is not.
func (s *sender) Append(ctx context.Context, warehouse dialects.Warehouse, table dialects.Table, rows iter.Seq2[[]driver.Value, error]) error {
	return s.onOneConnection(ctx, func(s *sender) error {
		return s.send(ctx, "append to "+table.Name, func(ctx context.Context, d deadline) error {
			return warehouse.Append(ctx, s.pinned.Conn, table, func(yield func([]driver.Value, error) bool) {
				d.pause()
				defer d.restart()
				for row, err := range rows {
					d.restart()
					if !yield(row, err) {
						return
					}
					d.pause()
				}
			})
		})
	})
}
