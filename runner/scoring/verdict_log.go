package scoring

import (
	"context"
	"sync"
	"time"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

const (
	// A crash loses the replies that are not yet saved.
	saveEvery        = 250 * time.Millisecond
	saveMeteredEvery = 30 * time.Second
	// longestSave is how long saving may take before new calls wait for it.
	longestSave  = 500 * time.Millisecond
	unsavedBytes = 32 << 20
)

// verdictLog saves calls to the verdict log in the background.
type verdictLog struct {
	session *session
	metered bool
	hurry   chan struct{}
	closing chan struct{}
	closed  sync.WaitGroup
	saving  sync.RWMutex

	mu          sync.Mutex
	unsaved     []results.Verdict
	bytes       int
	savingSince time.Time
}

func openVerdictLog(s *session) *verdictLog {
	l := &verdictLog{session: s, metered: s.Store.Warehouse.Traits().Metered, hurry: make(chan struct{}, 1), closing: make(chan struct{})}
	every := saveEvery
	if l.metered {
		every = saveMeteredEvery
	}
	l.closed.Go(func() {
		for tick := time.Tick(every); ; {
			select {
			case <-tick:
			case <-l.hurry:
			case <-l.closing:
				return
			}
			s.fail(l.save(s.Store))
		}
	})
	return l
}

func (l *verdictLog) add(row results.Verdict) {
	l.session.hold(row.CaseKey)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsaved = append(l.unsaved, row)
	l.bytes += len(row.Prompt) + len(row.Reply)
	if l.bytes > unsavedBytes {
		select {
		case l.hurry <- struct{}{}:
		default:
		}
	}
}

// keepUp holds back a call while the warehouse is behind, which bounds what a crash can lose.
func (l *verdictLog) keepUp() {
	l.mu.Lock()
	behind := !l.savingSince.IsZero() && (l.bytes > unsavedBytes || !l.metered && time.Since(l.savingSince) > longestSave)
	l.mu.Unlock()
	if behind {
		l.saving.RLock()
		defer l.saving.RUnlock()
	}
}

// save keeps the rows if it fails.
func (l *verdictLog) save(to *store.Store) error {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	rows := l.unsaved
	l.unsaved = nil
	l.bytes = 0
	l.savingSince = time.Now()
	l.mu.Unlock()
	err := l.session.withStore(func(ctx context.Context, _ *store.Store) error { return to.SaveVerdicts(ctx, rows) })
	l.mu.Lock()
	defer l.mu.Unlock()
	l.savingSince = (time.Time{})
	if err != nil {
		l.unsaved = append(rows, l.unsaved...)
		return err
	}
	for _, row := range rows {
		l.session.release(row.CaseKey)
	}
	return nil
}

func (l *verdictLog) close() error {
	close(l.closing)
	l.closed.Wait()
	if l.save(l.session.Store) == nil {
		return nil
	}
	return l.save(l.session.Store.Unpinned()) // the job's own connection may be what failed
}
