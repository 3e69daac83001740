package main

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/spreadsheet"
)

// cell is a value of a query's result, spelled the same on every warehouse.
type cell struct {
	text string
	// literal is true if text is JSON already: a number, a boolean or a document.
	literal, null bool
	kind          dialects.Type
	typeName      string
}

func (c *cell) Scan(value any) error {
	c.null = value == nil
	c.literal = false
	switch value := value.(type) {
	case nil:
		c.text = ""
	case time.Time:
		switch c.typeName {
		case "DATE":
			c.text = value.Format(time.DateOnly)
		case "TIME":
			c.text = value.Format("15:04:05.999999999")
		default:
			c.text = value.UTC().Format(time.RFC3339Nano)
		}
	case float64:
		c.text = strconv.FormatFloat(value, 'f', -1, 64)
		c.literal = !math.IsNaN(value) && !math.IsInf(value, 0)
	case []byte:
		if id, err := uuid.FromBytes(value); err == nil && c.typeName == "UUID" {
			return c.Scan(id.String())
		}
		return c.Scan(string(value))
	case string:
		structured := c.kind == dialects.JSON || c.typeName == "JSON" || c.kind == dialects.Integer || c.kind == dialects.Float
		c.text = value
		c.literal = structured && json.Valid([]byte(value))
	case fmt.Stringer:
		return c.Scan(value.String())
	default:
		return c.encode(value)
	}
	return nil
}

func (c *cell) encode(value any) error {
	encoded, err := json.Marshal(value)
	c.text = string(encoded)
	c.literal = err == nil
	if err != nil {
		c.text = fmt.Sprint(value)
	}
	return nil
}

func (c *cell) json() []byte {
	if c.null {
		return []byte("null")
	}
	if c.literal {
		return []byte(c.text)
	}
	encoded, _ := json.Marshal(c.text)
	return encoded
}

// printRows streams JSON and CSV; a table has to see every row first.
func (a *app) printRows(engine dialects.Source, rows *sql.Rows) error {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names := make([]string, len(columns))
	cells := make([]cell, len(columns))
	targets := make([]any, len(columns))
	for i, column := range columns {
		names[i] = strings.ToLower(column.Name())
		cells[i] = cell{kind: engine.TypeOf(column), typeName: column.DatabaseTypeName()}
		targets[i] = &cells[i]
	}
	each := func(yield func([]cell) bool) {
		for rows.Next() {
			err = rows.Scan(targets...)
			if err != nil || !yield(cells) {
				return
			}
		}
	}
	write := map[string]func([]string, iter.Seq[[]cell]) error{"json": a.writeJSONRows, "csv": a.writeCSVRows, "table": a.writeTableRows}[a.format]
	if writeErr := write(names, each); writeErr != nil {
		return writeErr
	}
	return err
}

func (a *app) writeJSONRows(names []string, rows iter.Seq[[]cell]) error {
	out := bufio.NewWriter(a.stdout)
	separator := ""
	fmt.Fprint(out, "[")
	for row := range rows {
		fmt.Fprint(out, separator, "\n  {")
		for i := range row {
			if i > 0 {
				fmt.Fprint(out, ", ")
			}
			fmt.Fprintf(out, "%s: %s", (&cell{text: names[i]}).json(), row[i].json())
		}
		fmt.Fprint(out, "}")
		separator = ","
	}
	if separator != "" {
		fmt.Fprintln(out)
	}
	fmt.Fprintln(out, "]")
	return out.Flush()
}

func (a *app) writeCSVRows(names []string, rows iter.Seq[[]cell]) error {
	out := spreadsheet.NewWriter(a.stdout)
	_ = out.Write(names) // Flush reports it
	for row := range rows {
		record := make([]string, len(row))
		for i, c := range row {
			record[i] = c.text
		}
		_ = out.Write(record)
	}
	return out.Flush()
}

func (a *app) writeTableRows(names []string, rows iter.Seq[[]cell]) error {
	var table [][]string
	for row := range rows {
		record := make([]string, len(row))
		for i, c := range row {
			record[i] = c.text
			if c.null {
				record[i] = "NULL"
			}
		}
		table = append(table, record)
	}
	if len(names) > 0 {
		a.printTable(names, table)
	}
	return nil
}
