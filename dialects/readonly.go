package dialects

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
)

// ErrWrites is what Source.ReadOnly returns for a statement that would write.
var ErrWrites = errors.New("the statement would write, and this connection is read-only")

// CallMayWrite is ErrWrites for a statement that calls a function which is not known only to read.
func CallMayWrite(function string) error {
	return fmt.Errorf("%s() may have side effects, so %w", function, ErrWrites)
}

// ReadChecker is a warehouse whose read-only transaction lets some writes through, such as those to a file.
type ReadChecker interface {
	// CheckReads returns ErrWrites unless the statement is known only to read. It does not run it.
	CheckReads(ctx context.Context, statement string) error
}

// Read runs a user's statement, unless it would write to a table, a file or anything else.
func Read(ctx context.Context, source Source, statement string, read func(*sql.Rows) error) error {
	if checker, ok := source.(ReadChecker); ok {
		if err := checker.CheckReads(ctx, statement); err != nil {
			return err
		}
	}
	return source.ReadOnly(ctx, statement, read)
}

// Blank is a pattern for one space or comment in DuckDB's or Postgres's SQL. It matches
// no nested comment, so a statement that has one where it matters is refused and not misread.
const Blank = `(?:\s|--[^\r\n]*[\r\n]|/\*(?:[^*/]|\*+[^*/]|/+[^*/])*\*+/)`

const explainOption = `(?:\((?:[\w\s,]|'\w*')*\)|(?:analy[sz]e|verbose)\b)`

var explain = regexp.MustCompile(`(?is)^` + Blank + `*explain\b(?:` + Blank + `*` + explainOption + `)*(.*\w.*)`)

// Explained returns the statement that an EXPLAIN is of, since ANALYZE runs it. It returns any other as it is.
func Explained(statement string) string {
	if match := explain.FindStringSubmatch(statement); match != nil {
		return match[1]
	}
	return statement
}

// ReadInTransaction runs one statement in a read-only transaction.
func ReadInTransaction(ctx context.Context, conn *sql.Conn, statement string, read func(*sql.Rows) error) (err error) {
	if _, err := conn.ExecContext(ctx, "begin transaction read only"); err != nil {
		return err
	}
	defer func() {
		_, undo := conn.ExecContext(context.WithoutCancel(ctx), "rollback")
		err = errors.Join(err, undo)
	}()
	return readRows(ctx, conn, statement, read)
}

// ReadWrite runs a user's statement, whatever it does.
func ReadWrite(ctx context.Context, warehouse Warehouse, statement string, read func(*sql.Rows) error) error {
	return readRows(ctx, warehouse.DB(), statement, read)
}

type queryer interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func readRows(ctx context.Context, db queryer, statement string, read func(*sql.Rows) error) error {
	rows, err := db.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	defer rows.Close()
	return errors.Join(read(rows), rows.Err())
}
