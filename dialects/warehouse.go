package dialects

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"iter"
	"time"

	"github.com/jmoiron/sqlx"
)

// Warehouse is an open connection pool. Its sessions are in UTC.
type Warehouse interface {
	Dialect

	// DB scans result columns into lower-case `db` tags.
	DB() *sqlx.DB
	// Append writes rows in bulk, as part of conn's open transaction if it has
	// one. A value is nil, or by its column's type a string (Text, JSON), int64,
	// float64, bool or time.Time. A row's slice may be reused for the next.
	Append(ctx context.Context, conn *sql.Conn, table Table, rows iter.Seq2[[]driver.Value, error]) error
	// TypeOf classifies a result column.
	TypeOf(column *sql.ColumnType) Type
	// Tag labels the statements sent under the returned context.
	Tag(ctx context.Context, monitor, runID string) context.Context
	// Conflicted tells whether a transaction lost to another and can be tried again.
	Conflicted(err error) bool
	// Classify gives a statement's error its kind, such as ErrBadValue, if it has one.
	Classify(err error) error
	// StatementTimeout is how long to wait for one statement.
	StatementTimeout() time.Duration
	// ReadOnly runs a user's statement, and refuses one that would write.
	ReadOnly(ctx context.Context, statement string, read func(*sql.Rows) error) error
	Close() error
}

// Table names some or all of a table's columns. Names are unquoted, and Schema
// is empty for a temporary table.
type Table struct {
	Schema, Name string
	Columns      []Column
}

// Column is a column's name and type.
type Column struct {
	Name string
	Type Type
}

// Options say where to connect.
type Options struct {
	URL    string
	Schema string // the only place that Assay writes; a plain identifier
	// Dir is the folder that relative paths start from.
	Dir string
	// Waiting is told why a connection is taking long.
	Waiting func(reason string)
	// Timeout is how long to wait for one statement; 0 is the default.
	Timeout time.Duration
	// CreateNothing makes a database that does not exist read as an empty one, where Open would create it.
	// A database that is a file is opened only for reading.
	CreateNothing bool
}

// defaultTimeout leaves room for the scan of a large backfill on a small warehouse.
const defaultTimeout = time.Hour

// StatementTimeout is Timeout, or the default.
func (o Options) StatementTimeout() time.Duration { return cmp.Or(o.Timeout, defaultTimeout) }
