package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
)

const connectTimeout = 15 * time.Second

type warehouse struct {
	Dialect
	db      *sqlx.DB
	timeout time.Duration
}

// Driver is Postgres, as a source and as a warehouse.
var Driver = dialects.Driver{
	Dialect:       func(schema string) dialects.Dialect { return Dialect{Schema: schema} },
	OpenSource:    OpenSource,
	OpenWarehouse: Open,
}

// Open connects to the server that a postgres:// URL names.
func Open(ctx context.Context, options dialects.Options) (dialects.Warehouse, error) {
	db, err := connect(ctx, options)
	if err != nil {
		return nil, err
	}
	return &warehouse{Dialect{Schema: options.Schema}, db, options.StatementTimeout()}, nil
}

func connect(ctx context.Context, options dialects.Options) (*sqlx.DB, error) {
	config, err := pgx.ParseConfig(options.URL)
	if err != nil {
		// The parser's message quotes the URL, and cannot always find the password in a broken one.
		return nil, errors.New("the URL is not valid; write postgres://USER:PASSWORD@HOST:5432/DATABASE, percent-encode any of : / ? # @ % in the password, and check its parameters")
	}
	// Statements carry their values, so preparing them would gain nothing, and would fail behind a pooler.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["timezone"] = "UTC"
	config.RuntimeParams["datestyle"] = "ISO"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "assay"
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	db := sqlx.NewDb(stdlib.OpenDB(*config), "pgx")
	db.SetMaxIdleConns(8)
	db.SetConnMaxIdleTime(time.Minute)
	if err := db.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to Postgres: %w", err), db.Close())
	}
	return db, nil
}

func (w *warehouse) DB() *sqlx.DB { return w.db }
func (w *warehouse) Close() error { return w.db.Close() }

func (w *warehouse) StatementTimeout() time.Duration { return w.timeout }

func (w *warehouse) TypeOf(column *sql.ColumnType) dialects.Type {
	switch column.DatabaseTypeName() {
	case "TEXT", "VARCHAR", "BPCHAR":
		return dialects.Text
	case "JSON":
		if w.before16 {
			return dialects.Other // unlike text, it can be parsed with no test
		}
		return dialects.Text // which jsonb may still refuse
	case "INT2", "INT4", "INT8":
		return dialects.Integer
	case "FLOAT4", "FLOAT8", "NUMERIC":
		return dialects.Float
	case "BOOL":
		return dialects.Boolean
	case "TIMESTAMP", "TIMESTAMPTZ":
		return dialects.Timestamp
	case "JSONB":
		return dialects.JSON
	}
	return dialects.Other
}

func (*warehouse) Append(ctx context.Context, conn *sql.Conn, table dialects.Table, rows iter.Seq2[[]driver.Value, error]) error {
	name := pgx.Identifier{table.Name}
	if table.Schema != "" {
		name = pgx.Identifier{table.Schema, table.Name}
	}
	columns := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = column.Name
	}
	next, stop := iter.Pull2(rows)
	defer stop()
	var sourceErr error
	values := make([]any, len(columns))
	source := pgx.CopyFromFunc(func() ([]any, error) {
		row, err, more := next()
		sourceErr = err
		if err != nil || !more {
			return nil, err
		}
		for i, value := range row {
			values[i] = value
			if text, ok := value.(string); ok {
				values[i] = dialects.CleanText(text)
			}
		}
		return values, nil
	})
	err := conn.Raw(func(raw any) error {
		_, err := raw.(*stdlib.Conn).Conn().CopyFrom(ctx, name, columns, source)
		return err
	})
	if sourceErr != nil {
		return sourceErr // the server echoes it back as plain text
	}
	return err
}

// ReadOnly relies on the extended protocol, which refuses several statements in one.
func (w *warehouse) ReadOnly(ctx context.Context, statement string, read func(*sql.Rows) error) error {
	conn, err := w.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	err = dialects.ReadInTransaction(ctx, conn, statement, read)
	if code(err) == readOnlyTransaction {
		return dialects.ErrWrites
	}
	return err
}
