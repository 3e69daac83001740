package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/store"
)

// How long an unused warehouse stays open. A DuckDB file is let go soon, for
// programs that do not take turns with it; a session, before it would expire.
const (
	fileLinger    = 2 * time.Second
	sessionLinger = 10 * time.Minute
)

// sharedStore shares one open store among its borrowers.
type sharedStore struct {
	open func(context.Context, *config.Project) (*store.Store, error)
	// lock guards the rest. It is a channel so that a wait for it can be given up.
	lock    chan struct{}
	current *loan
	closed  bool
}

type loan struct {
	store     *store.Store
	address   [2]string // the URL and the schema
	borrowers int
	idle      *time.Timer
}

func newSharedStore(open func(context.Context, *config.Project) (*store.Store, error)) *sharedStore {
	return &sharedStore{open: open, lock: make(chan struct{}, 1)}
}

func (l *sharedStore) lend(ctx context.Context, p *config.Project, use func(*store.Store) error) error {
	loan, err := l.borrow(ctx, p)
	if err != nil {
		return err
	}
	defer l.giveBack(loan)
	return use(loan.store)
}

func (l *sharedStore) borrow(ctx context.Context, p *config.Project) (*loan, error) {
	select {
	case l.lock <- struct{}{}:
		defer func() { <-l.lock }()
	case <-ctx.Done():
		return nil, fmt.Errorf("the warehouse is not open yet: %w", context.Cause(ctx))
	}
	url, _, err := p.Warehouse()
	address := [2]string{url, p.Settings.Warehouse.Schema}
	switch {
	case l.closed:
		return nil, ErrStopping
	case err != nil:
		return nil, err
	case l.current == nil || l.current.address != address:
		l.retire()
		opened, err := l.open(ctx, p)
		if err != nil {
			return nil, err
		}
		l.current = &loan{store: opened, address: address}
	}
	l.current.borrowers++
	return l.current, nil
}

func (l *sharedStore) giveBack(loan *loan) {
	l.locked(func() {
		loan.borrowers--
		if loan.borrowers > 0 {
			return
		}
		if loan != l.current {
			loan.store.Close()
			return
		}
		linger := sessionLinger
		if loan.store.Traits().SingleProcess {
			linger = fileLinger
		}
		if loan.idle != nil {
			loan.idle.Stop()
		}
		loan.idle = time.AfterFunc(linger, func() {
			l.locked(func() {
				if loan == l.current && loan.borrowers == 0 {
					l.retire()
				}
			})
		})
	})
}

// retire closes the current store, or leaves that to its last borrower.
func (l *sharedStore) retire() {
	if l.current != nil && l.current.borrowers == 0 {
		l.current.store.Close()
	}
	l.current = nil
}

func (l *sharedStore) close() {
	l.locked(func() {
		l.retire()
		l.closed = true
	})
}

func (l *sharedStore) locked(work func()) {
	l.lock <- struct{}{}
	defer func() { <-l.lock }()
	work()
}
