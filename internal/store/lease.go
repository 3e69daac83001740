package store

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/assay/assay/internal/results"
)

const (
	leaseLength  = 90 * time.Second
	leaseRenewal = 30 * time.Second
)

var (
	// ErrLeaseTaken says that another runner moved first.
	ErrLeaseTaken = errors.New("another runner took the monitor first")
	// ErrLeaseLost says that this runner stalled for so long that another took over.
	ErrLeaseLost = errors.New("this run stalled past its lease, and another runner took the monitor over")
)

// Lease is one run's sole right to write a monitor's results.
//
// A monitor has one row in leases. A run takes it with an UPDATE that holds only if the row's revision
// is the one that the run planned from, so two runs never act on the same plan. It expires by the
// warehouse's clock, and is renewed while the run works. Every transaction that writes results first
// updates the row where it still names this run. That fails for a run which stalled and was replaced,
// and it locks the row, so that nobody can take over between the test and the commit.
type Lease struct {
	Monitor, RunID string
	Length         time.Duration

	store *Store
}

// CreateLease gives a monitor its lease, which nobody holds, unless it has one.
func (s *Store) CreateLease(ctx context.Context, monitor string) error {
	return s.Exclusively(ctx, func(tx *Tx) error {
		_, err := tx.exec(ctx, "create lease", monitor)
		return err
	})
}

// TakeLease takes a monitor that no live runner holds, unless its position has
// moved since it was read, and records the run as running.
func (s *Store) TakeLease(ctx context.Context, position *results.Position, owner results.Owner, run results.Run) (*Lease, error) {
	lease := &Lease{Monitor: run.Monitor, RunID: run.RunID, Length: leaseLength, store: s}
	ownRuns.Store(run.RunID, true)
	taken, err := s.exec(ctx, "take lease", struct {
		*Lease
		results.Owner
		Machine   string
		ProcessID int
		Revision  int64
		StartedAt time.Time
	}{lease, owner, thisMachine(), os.Getpid(), position.Revision, run.StartedAt})
	if err == nil && taken == 0 || err != nil && s.Warehouse.Conflicted(err) {
		ownRuns.Delete(run.RunID)
		return nil, ErrLeaseTaken
	}
	if err == nil && position.RunID != "" {
		_, err = s.exec(ctx, "abandon runs", run)
	}
	if err == nil {
		err = s.AddRun(ctx, run)
	}
	if err != nil {
		return nil, errors.Join(err, lease.Release(context.WithoutCancel(ctx), Ending{}))
	}
	return lease, nil
}

// Keep renews the lease until stop is called. The context ends if it is lost.
func (l *Lease) Keep(ctx context.Context) (held context.Context, stop func()) {
	held, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(leaseRenewal)
		defer ticker.Stop()
		for {
			select {
			case <-held.Done():
				return
			case <-ticker.C:
				// Any other error may pass, and every write checks the lease for itself.
				err := l.fence(held, &l.store.Unpinned().tables, "renew lease", l)
				if errors.Is(err, ErrLeaseLost) {
					cancel(err)
				}
			}
		}
	}()
	return held, func() {
		cancel(nil)
		<-stopped
	}
}

// fence updates the lease's row, which in a transaction also locks it, so that
// nobody can take over before the commit.
func (l *Lease) fence(ctx context.Context, t *tables, template string, data any) error {
	held, err := t.exec(ctx, template, data)
	if err == nil && held == 0 {
		return ErrLeaseLost
	}
	return err
}

// SaveEvaluation commits what write writes, if the lease still holds, and marks
// every published bucket as evaluated. A write that queues messages must be exclusive.
func (l *Lease) SaveEvaluation(ctx context.Context, exclusive bool, write func(tx *Tx) error) error {
	transact := l.store.Transact
	if exclusive {
		transact = l.store.Exclusively
	}
	return transact(ctx, func(tx *Tx) error {
		if err := l.fence(ctx, &tx.tables, "fence evaluation", l); err != nil {
			return err
		}
		return write(tx)
	})
}

// Ending is how a run leaves its lease.
type Ending struct {
	// Evaluated, unless empty, identifies the definition under which every published bucket has now been evaluated.
	Evaluated string
	// Interrupted is true if the run was stopped from outside.
	Interrupted bool
}

// Release gives the lease up.
func (l *Lease) Release(ctx context.Context, ending Ending) error {
	defer ownRuns.Delete(l.RunID)
	return l.store.execOnAnyConnection(ctx, "release lease", struct {
		Lease *Lease
		Ending
	}{l, ending})
}

// execOnAnyConnection is for the last statements of a run, whose own connection may
// have broken. The statement must be safe to send twice.
func (s *Store) execOnAnyConnection(ctx context.Context, template string, data any) error {
	_, err := s.exec(ctx, template, data)
	if err != nil {
		_, err = s.Unpinned().exec(ctx, template, data)
	}
	return err
}
