package snowflake

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/dialects"
)

// statementBytes keeps a statement and its bound value under the 1 MB past
// which Snowflake cannot retry it. A larger row goes alone.
const statementBytes = 900_000

// boundRows is a table of the elements of one bound JSON array. Unlike an array
// bind it is never staged, which is DDL and would commit; unlike VALUES it is
// quick to compile and keeps trace text out of the statement's text.
const boundRows = "table(flatten(input => parse_json(?)))"

func (w *warehouse) Append(ctx context.Context, conn *sql.Conn, table dialects.Table, rows iter.Seq2[[]driver.Value, error]) error {
	statement := w.insert(table)
	var batch []byte
	send := func() error {
		if len(batch) == 0 {
			return nil
		}
		_, err := conn.ExecContext(ctx, statement, "["+string(batch[1:])+"]")
		batch = batch[:0]
		return err
	}
	cells := make([]*string, len(table.Columns))
	for row, err := range rows {
		if err != nil {
			return err
		}
		for i, value := range row {
			cells[i] = cell(value)
		}
		encoded, _ := json.Marshal(cells)
		if len(batch)+len(encoded) > statementBytes {
			if err := send(); err != nil {
				return err
			}
		}
		batch = append(append(batch, ','), encoded...)
	}
	return send()
}

func (d Dialect) insert(table dialects.Table) string {
	names := make([]string, len(table.Columns))
	values := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = column.Name
		values[i] = fmt.Sprintf("cast(get(value, %d) as varchar)", i)
		if column.Type == dialects.JSON {
			values[i] = "parse_json(" + values[i] + ", 'd')"
		} else if column.Type != dialects.Text {
			values[i] = "cast(" + values[i] + " as " + d.Type(column.Type) + ")"
		}
	}
	name := table.Name
	if table.Schema != "" {
		name = table.Schema + "." + name
	}
	return fmt.Sprintf("insert into %s (%s)\nselect %s\nfrom %s", name, strings.Join(names, ", "), strings.Join(values, ", "), boundRows)
}

// cell writes a value as text, which carries every float exactly, as a JSON number would not.
func cell(value driver.Value) *string {
	switch value := value.(type) {
	case nil:
		return nil
	case string:
		return new(dialects.CleanText(value))
	case time.Time:
		return new(value.UTC().Format(timeLayout))
	case float64:
		return new(strings.TrimPrefix(strconv.FormatFloat(value, 'g', -1, 64), "+"))
	}
	return new(fmt.Sprint(value))
}
