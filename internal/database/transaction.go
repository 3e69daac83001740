package database

import (
	"context"
	"database/sql/driver"
	"math/rand/v2"
	"time"
)

// Tx is an open transaction. It is not safe for concurrent use.
type Tx struct {
	sender
}

// Transact runs work once, in the transaction that the statement begin starts. It commits unless work fails.
func (db *DB) Transact(ctx context.Context, begin string, work func(*Tx) error) error {
	return db.onOneConnection(ctx, func(s *sender) error {
		err := s.Exec(ctx, begin)
		if err == nil {
			err = s.ExecAll(ctx, s.options.Prelude)
		}
		if err == nil {
			err = work(&Tx{*s})
		}
		// With a context that has ended, a driver would send neither, and leave the transaction open.
		ending := context.WithoutCancel(ctx)
		if err == nil && !s.options.NeverCommit {
			return s.Exec(ending, "commit")
		}
		if s.Exec(ending, "rollback") != nil {
			// A connection in an unknown state must not go back to the pool.
			_ = s.pinned.Raw(func(any) error { return driver.ErrBadConn })
		}
		return err
	})
}

// ConflictTries is how often work is tried that keeps losing to other transactions.
const ConflictTries = 12

// Retry calls work again, after a growing pause, for as long as its error is worth another try.
func Retry(ctx context.Context, worthRetrying func(error) bool, work func() error) error {
	for try := 1; ; try++ {
		err := work()
		if err == nil || try == ConflictTries || !worthRetrying(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(rand.N(time.Millisecond << try)):
		}
	}
}
