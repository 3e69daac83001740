package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/prose"
)

// Connection sends queries to a source or to the warehouse. It is a compile.Connection.
//
// A standby cancels a query that holds up its replay, so a query that loses to
// another transaction is sent again, as long as none of its rows has been passed on.
type Connection struct {
	name string // "" for the warehouse
	db   *database.DB
	// forScans gives queries the settings for large joins and sorts.
	forScans bool
}

// Dialect writes the SQL of the engine behind the connection.
func (c *Connection) Dialect() dialects.Dialect { return c.db.Engine }

func (c *Connection) scanning() *Connection {
	return &Connection{name: c.name, db: c.db, forScans: true}
}

// errCutShort marks a query that lost to another transaction after it had given rows.
var errCutShort = errors.New("the query was cancelled part of the way through its rows")

// Each sends a query, and calls read at each row.
func (c *Connection) Each(ctx context.Context, query string, read func(*sqlx.Rows) error) error {
	send := c.db.Each
	if c.forScans {
		send = c.db.Scan
	}
	begun := false
	worthRetrying := func(err error) bool { return !begun && c.db.Engine.Conflicted(err) }
	err := database.Retry(ctx, worthRetrying, func() error {
		return send(ctx, query, func(rows *sqlx.Rows) error {
			begun = true
			return read(rows)
		})
	})
	if begun && c.db.Engine.Conflicted(err) {
		err = dialects.OfKind(errCutShort, err)
	}
	return c.named(err)
}

// Describe sends a query, and returns the columns of its result.
func (c *Connection) Describe(ctx context.Context, query string) ([]dialects.Column, error) {
	var columns []dialects.Column
	err := database.Retry(ctx, c.db.Engine.Conflicted, func() (err error) {
		columns, err = c.db.Describe(ctx, query)
		return err
	})
	return columns, c.named(err)
}

// repeatIfCutShort is for a read that starts afresh each time.
func repeatIfCutShort(ctx context.Context, read func() error) error {
	return database.Retry(ctx, func(err error) bool { return errors.Is(err, errCutShort) }, read)
}

// named says which source failed. A bad value is the fault of a row, and its text is kept as that row's reason.
func (c *Connection) named(err error) error {
	if err == nil || c.name == "" || errors.Is(err, dialects.ErrBadValue) {
		return err
	}
	return &Error{c.name, err}
}

// replayGrace is how long a replica has to apply what it has just received.
const replayGrace = time.Second

// CheckCaughtUp fails if the source is a replica that is known to lack changes from before an instant.
// Its buckets would look empty or small, which would pass for a fall in traffic.
func (c *Connection) CheckCaughtUp(ctx context.Context, until time.Time) error {
	replica, isReplica := c.db.Engine.(dialects.Replica)
	if !isReplica {
		return nil
	}
	for started := time.Now(); ; time.Sleep(replayGrace / 10) {
		since, err := replica.BehindSince(ctx)
		if err != nil || since.IsZero() || !since.Before(until) {
			return c.named(err)
		}
		if time.Since(started) > replayGrace {
			return c.named(fmt.Errorf("it is a replica that is behind, with nothing after %s; runs go on when it has caught up", prose.Time(since)))
		}
	}
}
