package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/duckdb/duckdb-go/v2"
)

// conn is a connection that outlasts other processes' turns with the file. The file's mu guards its fields.
type conn struct {
	file             *sharedFile
	raw              *duckdb.Conn // nil until it is next used
	probed, stateful bool
}

// native lends the driver's own connection.
func native(ctx context.Context, pooled *sql.Conn, use func(*duckdb.Conn) error) error {
	return pooled.Raw(func(raw any) error {
		c := raw.(*conn)
		if err := c.file.enter(ctx, c); err != nil {
			return err
		}
		defer c.file.leave()
		return use(c.raw)
	})
}

func (c *conn) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	if err := c.file.enter(ctx, c); err != nil {
		return nil, err
	}
	defer c.file.leave()
	return c.raw.ExecContext(ctx, statement, args)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if err := c.file.enter(ctx, c); err != nil {
		return nil, err
	}
	result, err := c.raw.QueryContext(ctx, query, args)
	if err != nil {
		c.file.leave()
		return nil, err
	}
	return rows{result.(typedRows), c.file}, nil
}

type typedRows interface {
	driver.RowsColumnTypeScanType
	driver.RowsColumnTypeDatabaseTypeName
}

type rows struct {
	typedRows
	file *sharedFile
}

func (r rows) Close() error {
	defer r.file.leave()
	return r.typedRows.Close()
}

func (c *conn) Begin() (driver.Tx, error) {
	_, err := c.ExecContext(context.Background(), "begin", nil)
	return c, err
}

func (c *conn) Commit() error {
	_, err := c.ExecContext(context.Background(), "commit", nil)
	return err
}

func (c *conn) Rollback() error {
	_, err := c.ExecContext(context.Background(), "rollback", nil)
	return err
}

// Prepare is refused: a prepared statement would not survive another process's turn.
func (*conn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }

// ResetSession is called as the connection leaves the pool.
func (c *conn) ResetSession(ctx context.Context) error {
	c.file.passGate(ctx)
	return nil
}

func (c *conn) Close() error {
	c.file.mu.Lock()
	defer c.file.mu.Unlock()
	c.disconnect()
	return nil
}

func (c *conn) disconnect() {
	if c.raw != nil {
		c.raw.Close()
	}
	c.raw = nil
	delete(c.file.conns, c)
}

// hasState tells whether closing would lose a transaction or a temporary table.
// Only inside a transaction do two statements see the same transaction id.
func (c *conn) hasState() bool {
	if !c.probed {
		first, err1 := c.value("select txid_current()")
		second, err2 := c.value("select txid_current()")
		temporary, err3 := c.value("select exists (from duckdb_tables() where temporary) or exists (from duckdb_views() where temporary and not internal)")
		// An error is most likely a transaction that has failed and awaits its rollback.
		c.probed = true
		c.stateful = errors.Join(err1, err2, err3) != nil || first == second || temporary == true
	}
	return c.stateful
}

func (c *conn) value(query string) (driver.Value, error) {
	result, err := c.raw.QueryContext(context.Background(), query, nil)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	row := make([]driver.Value, 1)
	err = result.Next(row)
	return row[0], err
}
