package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
)

type warehouse struct {
	Dialect
	db      *sqlx.DB
	timeout time.Duration
}

func (w *warehouse) DB() *sqlx.DB { return w.db }
func (w *warehouse) Close() error { return w.db.Close() }

func (w *warehouse) StatementTimeout() time.Duration { return w.timeout }

func (*warehouse) Conflicted(err error) bool {
	failure, ok := errors.AsType[*duckdb.Error](err)
	return ok && failure.Type == duckdb.ErrorTypeTransaction && strings.Contains(strings.ToLower(failure.Msg), "conflict")
}

func (*warehouse) Classify(err error) error {
	failure, ok := errors.AsType[*duckdb.Error](err)
	if !ok {
		return err
	}
	switch failure.Type {
	case duckdb.ErrorTypeConversion, duckdb.ErrorTypeOutOfRange, duckdb.ErrorTypeInvalidInput, duckdb.ErrorTypeDivideByZero, duckdb.ErrorTypeDecimal:
		return dialects.OfKind(dialects.ErrBadValue, err)
	case duckdb.ErrorTypeCatalog:
		if strings.Contains(failure.Msg, "Table with name") {
			return dialects.OfKind(dialects.ErrNoTable, err)
		}
	default:
	}
	return err
}

func (*warehouse) TypeOf(column *sql.ColumnType) dialects.Type {
	switch name, _, _ := strings.Cut(column.DatabaseTypeName(), "("); name {
	case "VARCHAR":
		return dialects.Text
	case "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT":
		return dialects.Integer
	case "FLOAT", "DOUBLE", "DECIMAL":
		return dialects.Float
	case "BOOLEAN":
		return dialects.Boolean
	case "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS":
		return dialects.Timestamp
	case "JSON":
		return dialects.JSON
	}
	return dialects.Other
}

func (w *warehouse) ReadOnly(ctx context.Context, statement string, read func(*sql.Rows) error) error {
	conn, err := w.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// A read-only transaction would still let COPY write a file, or COMMIT end it.
	if err := native(ctx, conn, func(raw *duckdb.Conn) error { return checkReads(raw, statement) }); err != nil {
		return err
	}
	return dialects.ReadInTransaction(ctx, conn, statement, read)
}

func checkReads(conn *duckdb.Conn, statement string) error {
	// Unlike PrepareContext, Prepare refuses several statements without running any.
	prepared, err := conn.Prepare(statement)
	if err != nil && strings.Contains(err.Error(), "multi-statement") {
		return errors.New("give one statement at a time")
	} else if err != nil {
		return err
	}
	defer prepared.Close()
	kind, err := prepared.(*duckdb.Stmt).StatementType()
	if err == nil && kind != duckdb.STATEMENT_TYPE_SELECT && kind != duckdb.STATEMENT_TYPE_EXPLAIN {
		return dialects.ErrWrites
	}
	return err
}
