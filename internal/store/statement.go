package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"iter"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/results"
)

// tables sends the templates of sql/store. It is what a Store and a Tx have in common.
type tables struct {
	Warehouse dialects.Warehouse
	Schema    string

	sender    database.Sender
	templates renderer
	unchanged *unchangedSchema // nil unless the store is from OpenUnchanged
}

// renderer writes the templates of sql/store.
type renderer interface {
	Render(template string, data any) (string, error)
}

// exec sends a template, and returns how many rows it changed.
func (t *tables) exec(ctx context.Context, template string, data any) (int64, error) {
	if t.unchanged != nil {
		return 0, fmt.Errorf("%s: %w", template, errUnchanged)
	}
	statement, err := t.templates.Render(template, data)
	if err != nil {
		return 0, err
	}
	changed, err := t.sender.Change(ctx, statement)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", template, err)
	}
	return changed, nil
}

// each sends a template, and calls read at each row.
func (t *tables) each(ctx context.Context, template string, data any, read func(*sqlx.Rows) error) error {
	query, err := t.templates.Render(template, data)
	if err != nil {
		return err
	}
	return t.sender.Each(ctx, query, read)
}

func (t *tables) selectInto(ctx context.Context, into any, template string, data any) error {
	query, err := t.templates.Render(template, data)
	if err != nil {
		return err
	}
	if err := t.sender.Select(ctx, into, query); err != nil {
		return fmt.Errorf("%s: %w", template, err)
	}
	return nil
}

// append writes rows in bulk, to a table of the schema or to a temporary one.
func (t *tables) append(ctx context.Context, name string, columns []dialects.Column, rows iter.Seq2[[]driver.Value, error]) error {
	if t.unchanged != nil {
		return errUnchanged
	}
	table := dialects.Table{Schema: t.Schema, Name: name, Columns: columns}
	if strings.HasPrefix(name, temporaryPrefix) {
		table.Schema = ""
	}
	return t.sender.Append(ctx, t.Warehouse, table, rows)
}

// temporaryPrefix starts the name of every temporary table.
const temporaryPrefix = "assay_staged_"

// target is a Store or a Tx, for the functions that are generic and so cannot be methods.
type target interface {
	selectInto(ctx context.Context, into any, template string, data any) error
	append(ctx context.Context, name string, columns []dialects.Column, rows iter.Seq2[[]driver.Value, error]) error
}

// selectAll sends a template, and scans its rows by their `db` tags.
// Select a JSON column as text, and coalesce what scans into a plain type.
func selectAll[Row any](ctx context.Context, from target, template string, data any) ([]Row, error) {
	rows := []Row{}
	if err := from.selectInto(ctx, &rows, template, data); err != nil {
		return nil, err
	}
	inUTC(rows)
	return rows, nil
}

// selectOne is selectAll for the first row, or results.ErrNotFound.
func selectOne[Row any](ctx context.Context, from target, template string, data any) (Row, error) {
	var none Row
	rows, err := selectAll[Row](ctx, from, template, data)
	if err != nil {
		return none, err
	}
	if len(rows) == 0 {
		return none, results.ErrNotFound
	}
	return rows[0], nil
}
