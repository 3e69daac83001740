package compile

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
)

// ScanRow sends a query that gives one row, and scans that into values.
func ScanRow(ctx context.Context, conn Connection, query string, values ...any) error {
	return conn.Each(ctx, query, func(rows *sqlx.Rows) error { return rows.Scan(values...) })
}

// scanTargets are the arguments of Rows.Scan.
type scanTargets []any

// scanner adapts a function to sql.Scanner.
type scanner func(value any) error

func (s scanner) Scan(value any) error { return s(value) }

// whenSet calls use with a column's value, unless it is NULL.
func whenSet[T any](use func(T)) scanner {
	return func(value any) error {
		var nullable sql.Null[T]
		err := nullable.Scan(value)
		if err == nil && nullable.Valid {
			use(nullable.V)
		}
		return err
	}
}

func nullAsZero[T any](target *T) scanner { return whenSet(func(value T) { *target = value }) }

// intoField scans a field as the same text on every warehouse.
func intoField(fields map[string]string, name string) scanner {
	switch fieldType(name) {
	case dialects.Timestamp:
		return whenSet(func(t time.Time) { fields[name] = t.UTC().Format(time.RFC3339Nano) })
	case dialects.Integer, dialects.Float:
		return whenSet(func(number float64) { fields[name] = strconv.FormatFloat(number, 'f', -1, 64) })
	default:
		return whenSet(func(text string) { fields[name] = dialects.CleanText(text) })
	}
}

// unionRow is a row that holds the columns of several kinds of row side by side.
type unionRow struct {
	// targets skip the columns of every kind.
	targets scanTargets
}

// addColumns adds those of one kind, and returns where they start.
func (u *unionRow) addColumns(count int) (start int) {
	start = len(u.targets)
	for range count {
		u.targets = append(u.targets, scanner(func(any) error { return nil }))
	}
	return start
}

// scanner scans only the columns of one kind.
func (u *unionRow) scanner(rows *sqlx.Rows, start int) func(scanTargets) error {
	return func(own scanTargets) error {
		targets := slices.Clone(u.targets)
		copy(targets[start:], own)
		return rows.Scan(targets...)
	}
}
