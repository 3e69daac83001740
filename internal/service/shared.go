package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/assay/assay/dialects"
)

// How long an unused connection stays open. A DuckDB file is let go soon, for
// programs that do not take turns with it; a session, before it would expire.
const (
	fileLinger    = 2 * time.Second
	sessionLinger = 10 * time.Minute
)

// A server that does not answer takes long to fail. Such a failure is remembered for
// a while, or each of its monitors would wait as long, and hold up all the others.
const (
	slowFailure   = 2 * time.Second
	failureMemory = 10 * time.Second
)

// ErrClosed is the error for using a service after Close.
var ErrClosed = errors.New("the server is stopping")

// shared keeps one connection to a warehouse or a source open for all its users.
type shared[Conn any] struct {
	clock  clockwork.Clock
	engine func(Conn) dialects.Source

	// lock guards the rest. It is a channel so that a wait for it can be given up.
	lock    chan struct{}
	current *opened[Conn]
	failure failure
	closed  bool
}

type opened[Conn any] struct {
	conn    Conn
	address string
	users   int
	idle    clockwork.Timer
}

type failure struct {
	address string
	err     error
	until   time.Time
}

func newShared[Conn any](clock clockwork.Clock, engine func(Conn) dialects.Source) *shared[Conn] {
	return &shared[Conn]{clock: clock, engine: engine, lock: make(chan struct{}, 1)}
}

// acquire calls open unless a connection to the address is open. Call release after use.
func (s *shared[Conn]) acquire(ctx context.Context, address string, open func() (Conn, error)) (conn Conn, release func(), err error) {
	select {
	case s.lock <- struct{}{}:
		defer s.unlock()
	case <-ctx.Done():
		return conn, nil, fmt.Errorf("the connection is not open yet: %w", context.Cause(ctx))
	}
	if s.closed {
		return conn, nil, ErrClosed
	}
	if s.current == nil || s.current.address != address {
		if err := s.reopen(ctx, address, open); err != nil {
			return conn, nil, err
		}
	}
	used := s.current
	used.users++
	return used.conn, func() { s.release(used) }, nil
}

func (s *shared[Conn]) reopen(ctx context.Context, address string, open func() (Conn, error)) error {
	started := s.clock.Now()
	if s.failure.address == address && started.Before(s.failure.until) {
		return s.failure.err
	}
	_ = s.retire() // the address has changed, so the old connection no longer matters
	conn, err := open()
	if err == nil {
		s.current = &opened[Conn]{conn: conn, address: address}
	} else if s.clock.Since(started) >= slowFailure && ctx.Err() == nil {
		s.failure = failure{address, err, s.clock.Now().Add(failureMemory)}
	}
	return err
}

func (s *shared[Conn]) release(used *opened[Conn]) {
	s.lock <- struct{}{}
	defer s.unlock()
	used.users--
	if used.users > 0 {
		return
	}
	engine := s.engine(used.conn)
	if used != s.current {
		engine.Close()
		return
	}
	linger := sessionLinger
	if engine.Traits().SingleProcess {
		linger = fileLinger
	}
	if used.idle != nil {
		used.idle.Stop()
	}
	used.idle = s.clock.AfterFunc(linger, func() { s.closeIfIdle(used) })
}

func (s *shared[Conn]) closeIfIdle(used *opened[Conn]) {
	s.lock <- struct{}{}
	defer s.unlock()
	if used == s.current && used.users == 0 {
		_ = s.retire() // nobody is there to hear of a failure
	}
}

// retire closes the current connection, or leaves that to its last user.
func (s *shared[Conn]) retire() error {
	old := s.current
	s.current = nil
	if old == nil || old.users > 0 {
		return nil
	}
	return s.engine(old.conn).Close()
}

func (s *shared[Conn]) close() error {
	s.lock <- struct{}{}
	defer s.unlock()
	s.closed = true
	return s.retire()
}

func (s *shared[Conn]) unlock() { <-s.lock }
