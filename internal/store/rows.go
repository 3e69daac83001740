package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/results"
)

var columnTypes = map[reflect.Type]dialects.Type{
	reflect.TypeFor[string](): dialects.Text, reflect.TypeFor[results.Text](): dialects.Text, reflect.TypeFor[results.JSON](): dialects.JSON,
	reflect.TypeFor[int](): dialects.Integer, reflect.TypeFor[int64](): dialects.Integer,
	reflect.TypeFor[float64](): dialects.Float, reflect.TypeFor[bool](): dialects.Boolean,
	reflect.TypeFor[time.Time](): dialects.Timestamp,
}

// appendRows writes structs to the columns that their `db` tags name.
func appendRows[Row any](ctx context.Context, to target, name string, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	return appendStream(ctx, to, name, func(yield func(*Row, error) bool) {
		for i := range rows {
			if !yield(&rows[i], nil) {
				return
			}
		}
	})
}

// appendStream is appendRows for more rows than memory should hold.
func appendStream[Row any](ctx context.Context, to target, name string, rows iter.Seq2[*Row, error]) error {
	var columns []dialects.Column
	var fields [][]int
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
		if column := field.Tag.Get("db"); column != "" && column != "-" {
			if field.Type.Kind() == reflect.Pointer {
				field.Type = field.Type.Elem()
			}
			columns = append(columns, dialects.Column{Name: column, Type: columnTypes[field.Type]})
			fields = append(fields, field.Index)
		}
	}
	values := func(yield func([]driver.Value, error) bool) {
		values := make([]driver.Value, len(fields))
		for row, err := range rows {
			for i := 0; err == nil && i < len(fields); i++ {
				values[i] = columnValue(reflect.ValueOf(row).Elem().FieldByIndex(fields[i]))
			}
			if !yield(values, err) {
				return
			}
		}
	}
	if err := to.append(ctx, name, columns, values); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

func columnValue(field reflect.Value) driver.Value {
	field = reflect.Indirect(field)
	switch {
	case !field.IsValid():
		return nil
	case field.Kind() == reflect.String:
		if field.Len() == 0 && field.Type() != reflect.TypeFor[string]() {
			return nil
		}
		return field.String()
	case field.CanInt():
		return field.Int()
	}
	return field.Interface()
}

// inUTC moves the times in rows to UTC, from whichever zone the driver chose.
func inUTC[Row any](rows []Row) {
	var fields [][]int
	if kind := reflect.TypeFor[Row](); kind.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(kind) {
			if field.Tag.Get("db") != "" && (field.Type == reflect.TypeFor[time.Time]() || field.Type == reflect.TypeFor[*time.Time]()) {
				fields = append(fields, field.Index)
			}
		}
	}
	for i := range rows {
		for _, index := range fields {
			if field := reflect.Indirect(reflect.ValueOf(&rows[i]).Elem().FieldByIndex(index)); field.IsValid() {
				instant := field.Addr().Interface().(*time.Time)
				*instant = instant.UTC()
			}
		}
	}
}
