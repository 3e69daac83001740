package dialects

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"iter"
)

// StoreDialect adds the SQL that only Assay's own tables need.
type StoreDialect interface {
	Dialect
	StoreTraits() StoreTraits
	// Now is the warehouse's clock, as a Timestamp.
	Now() string
	// Prepare lists the statements that create a schema and whatever else the
	// dialect relies on. They are idempotent, and run before migrations.
	Prepare() []string
	// Index speeds up look-ups by the columns; it is empty where none is needed.
	Index(name, table string, columns []string) string
	// CommentColumns describes the columns of a "table" or "view", given as names
	// and plain comments in turn. Its statements end lines with semicolons.
	CommentColumns(kind, relation string, pairs ...string) string
}

// StoreTraits are the facts about an engine that change how it is written to.
type StoreTraits struct {
	// DDLCommits is true where a CREATE or DROP commits the transaction.
	DDLCommits bool
	// AppendCommits is true where Append may do so too.
	AppendCommits bool
	// LocksTables is true where an UPDATE or DELETE locks its whole table until the commit.
	LocksTables bool
	// Begin starts a transaction that writes, if plain BEGIN is not enough.
	Begin string
	// LongText follows the type of a column of prose, where the default compression suits that badly.
	LongText string
}

// Warehouse is a Source that also holds Assay's own tables.
type Warehouse interface {
	Source
	StoreDialect
	// Append writes rows in bulk, as part of conn's open transaction if it has
	// one. A value is nil, or by its column's type a string (Text, JSON), int64,
	// float64, bool or time.Time. A row's slice may be reused for the next.
	Append(ctx context.Context, conn *sql.Conn, table Table, rows iter.Seq2[[]driver.Value, error]) error
}

// Table names some or all of a table's columns. Names are unquoted, and Schema
// is empty for a temporary table.
type Table struct {
	Schema, Name string
	Columns      []Column
}
