package dialects

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/jmoiron/sqlx"
)

// Source is a pool of connections that traces are read through. Its sessions are in UTC.
type Source interface {
	Dialect
	// DB scans result columns into lower-case `db` tags.
	DB() *sqlx.DB
	// TypeOf classifies a result column.
	TypeOf(column *sql.ColumnType) Type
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

// Replica is a Source that may be a copy of another server.
type Replica interface {
	// BehindSince is the time of the last change that it has applied, if it is known to lack later ones. Otherwise it is zero.
	BehindSince(ctx context.Context) (time.Time, error)
}

// Driver is one engine.
type Driver struct {
	// Dialect writes SQL with no connection. The schema is Assay's, or "" for a source.
	Dialect    func(schema string) Dialect
	OpenSource func(context.Context, Options) (Source, error)
	// OpenWarehouse is nil for an engine that can only be a source.
	OpenWarehouse func(context.Context, Options) (Warehouse, error)
}

// Drivers has each engine under the name that starts its URLs.
type Drivers map[string]Driver

// Column is a column's name and type.
type Column struct {
	Name string
	Type Type
}

// Options say where to connect.
type Options struct {
	URL    string
	Schema string // the only place that Assay writes: a plain identifier, or "" for a source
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
