package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/assay/assay/dialects"
)

// flushSize is how many bytes of text are held before they are written. Left to
// itself, the appender holds 204,800 rows, however long they are.
const flushSize = 16 << 20

// appendedTypes takes JSON as text, which DuckDB checks much faster than the driver would encode it.
var appendedTypes = map[dialects.Type]duckdb.Type{
	dialects.Text: duckdb.TYPE_VARCHAR, dialects.JSON: duckdb.TYPE_VARCHAR, dialects.Integer: duckdb.TYPE_BIGINT,
	dialects.Float: duckdb.TYPE_DOUBLE, dialects.Boolean: duckdb.TYPE_BOOLEAN, dialects.Timestamp: duckdb.TYPE_TIMESTAMP,
}

func (w *warehouse) Append(ctx context.Context, conn *sql.Conn, table dialects.Table, rows iter.Seq2[[]driver.Value, error]) error {
	names := make([]string, len(table.Columns))
	types := make([]duckdb.TypeInfo, len(table.Columns))
	for i, column := range table.Columns {
		var err error
		types[i], err = duckdb.NewTypeInfo(appendedTypes[column.Type])
		if err != nil {
			return err
		}
		names[i] = w.Ident(column.Name)
	}
	target := w.Ident(table.Name)
	if table.Schema != "" {
		target = w.Ident(table.Schema) + "." + target
	}
	insert := fmt.Sprintf("insert into %s (%s) select * from appended_data", target, strings.Join(names, ", "))
	return native(ctx, conn, func(raw *duckdb.Conn) error {
		appender, err := duckdb.NewQueryAppender(raw, insert, "", types, nil)
		if err != nil {
			return err
		}
		if err = appendAll(ctx, appender, rows); err != nil {
			_ = appender.Clear() // closing would write what it holds
		}
		return errors.Join(err, appender.Close())
	})
}

func appendAll(ctx context.Context, appender *duckdb.Appender, rows iter.Seq2[[]driver.Value, error]) error {
	held := 0
	for row, err := range rows {
		if err != nil {
			return err
		}
		for i, value := range row {
			if text, ok := value.(string); ok {
				if clean := dialects.CleanText(text); clean != text {
					row[i] = clean
				}
				held += len(text)
			}
		}
		if err := appender.AppendRow(row...); err != nil {
			return err
		}
		if held >= flushSize {
			held = 0
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err := appender.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}
