package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"iter"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/results"
)

type connection interface {
	sqlx.QueryerContext
	sqlx.ExecerContext
}

func (s *Store) connection() connection {
	if s.pinned != nil {
		return s.pinned
	}
	return s.DB()
}

// Exec sends a statement as it is.
func (s *Store) Exec(ctx context.Context, statement string) error {
	_, err := s.send(ctx, statement)
	return err
}

func (s *Store) send(ctx context.Context, statement string) (result sql.Result, err error) {
	err = s.withDeadline(ctx, func(ctx context.Context, _ deadline) error {
		result, err = s.connection().ExecContext(ctx, statement)
		return err
	})
	return result, err
}

// ExecAll sends statements in turn, up to the first that fails.
func (s *Store) ExecAll(ctx context.Context, statements []string) error {
	for _, statement := range statements {
		if err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// read is the one way in which a query is sent.
func (s *Store) read(ctx context.Context, send func(context.Context, connection, deadline) error) error {
	work := func(s *Store) error {
		return s.withDeadline(ctx, func(ctx context.Context, d deadline) error { return send(ctx, s.connection(), d) })
	}
	begin := s.Traits().BeginRead
	if begin == "" || s.inTransaction {
		return work(s)
	}
	return s.transactFrom(ctx, begin, work)
}

// Each sends a query as it is, and calls read at each row.
func (s *Store) Each(ctx context.Context, query string, read func(*sqlx.Rows) error) error {
	return s.read(ctx, func(ctx context.Context, conn connection, d deadline) error {
		rows, err := conn.QueryxContext(ctx, query)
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

// Describe sends a query as it is, and returns the columns of its result.
func (s *Store) Describe(ctx context.Context, query string) ([]dialects.Column, error) {
	var columns []dialects.Column
	err := s.read(ctx, func(ctx context.Context, conn connection, _ deadline) error {
		rows, err := conn.QueryContext(ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		types, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		for _, column := range types {
			columns = append(columns, dialects.Column{Name: column.Name(), Type: s.TypeOf(column)})
		}
		for rows.Next() { // some errors come only with the rows
		}
		return rows.Err()
	})
	return columns, err
}

// Append is the warehouse's own, with a deadline.
func (s *Store) Append(ctx context.Context, conn *sql.Conn, table dialects.Table, rows iter.Seq2[[]driver.Value, error]) error {
	if s.unchanged != nil {
		return errUnchanged
	}
	return s.withDeadline(ctx, func(ctx context.Context, d deadline) error {
		return s.Warehouse.Append(ctx, conn, table, func(yield func([]driver.Value, error) bool) {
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
}

// exec sends a template of sql/store, and returns how many rows it changed.
func (s *Store) exec(ctx context.Context, template string, data any) (int64, error) {
	if s.unchanged != nil {
		return 0, fmt.Errorf("%s: %w", template, errUnchanged)
	}
	statement, err := s.templates.Render(template, data)
	if err != nil {
		return 0, err
	}
	result, err := s.send(ctx, statement)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", template, err)
	}
	return result.RowsAffected()
}

// selectAll sends a template of sql/store, and scans its rows by their `db`
// tags. Select a JSON column as text, and coalesce what scans into a plain type.
func selectAll[Row any](ctx context.Context, s *Store, template string, data any) ([]Row, error) {
	query, err := s.templates.Render(template, data)
	if err != nil {
		return nil, err
	}
	rows := []Row{}
	err = s.read(ctx, func(ctx context.Context, conn connection, _ deadline) error {
		return sqlx.SelectContext(ctx, conn, &rows, query)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", template, err)
	}
	inUTC(rows)
	return rows, nil
}

// selectOne is selectAll for the first row, or ErrNotFound.
func selectOne[Row any](ctx context.Context, s *Store, template string, data any) (Row, error) {
	rows, err := selectAll[Row](ctx, s, template, data)
	if err == nil && len(rows) > 0 {
		return rows[0], nil
	}
	if err == nil {
		err = results.ErrNotFound
	}
	return *new(Row), err
}
