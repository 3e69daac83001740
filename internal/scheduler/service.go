package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/runner/scoring"
)

// DefaultWorkers is how many scheduled runs a server does at once.
const DefaultWorkers = 4

const (
	// clockCheck is the longest sleep, so that a machine that was suspended soon notices.
	clockCheck = time.Second
	// clockSkew is how far ahead another server's clock may be.
	clockSkew = time.Minute
)

// Options are what a Service is made of.
type Options struct {
	Project *config.Project
	// Open connects to a project's warehouse; the service closes the store.
	Open    func(context.Context, *config.Project) (*store.Store, error)
	Scoring *scoring.Engine
	Workers int
	// Log takes a line, which holds no secret. It may be nil.
	Log func(line string)
}

// Service is a project that is kept running: it follows the schedules and the
// files, lends the warehouse, and sends the outbox. It knows from memory when
// the next tick is, so between ticks it asks nothing of the warehouse.
type Service struct {
	options     Options
	files       *files
	sharedStore *sharedStore
	outage      outage
	// Runs that a person asked for have workers of their own, and so never wait behind a backlog.
	scheduledWorkers, askedWorkers chan struct{}

	ctx   context.Context // ends when the service stops
	stop  func()
	tasks sync.WaitGroup

	mu            sync.Mutex
	states        map[string]*state
	observers     []func(context.Context, *runner.Runner, *runner.Report)
	redeliver     *time.Timer
	redeliverAt   time.Time
	outboxTrouble string // as last logged
	broken        brokenFiles
	retiredAt     time.Time // when the alerts of deleted monitors were last looked for
}

// New returns a service that runs monitors when asked; Run makes it follow their schedules. Close it after use.
func New(options Options) *Service {
	workers := cmp.Or(options.Workers, DefaultWorkers)
	s := &Service{
		options: options, files: newFiles(options.Project), sharedStore: newSharedStore(options.Open), states: map[string]*state{},
		scheduledWorkers: make(chan struct{}, workers), askedWorkers: make(chan struct{}, workers),
		outage: outage{grace: outageGrace, told: map[string]func(time.Time) *notify.Message{}},
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	s.ctx, s.stop = ctx, func() { cancel(ErrStopping) }
	return s
}

// Project is the last good version of the settings and of each monitor.
func (s *Service) Project() *config.Project { return s.files.current.Load().project }

// Problems lists the mistakes in the files as they are now.
func (s *Service) Problems() monitors.Problems { return s.files.current.Load().problems }

// Reload reads the files now, rather than when it would notice a change.
func (s *Service) Reload() { s.files.reload(s.logf) }

// With lends the warehouse for the length of use. Any number may borrow at once.
func (s *Service) With(ctx context.Context, use func(*runner.Runner) error) error {
	p := s.Project()
	return s.sharedStore.lend(ctx, p, func(lent *store.Store) error {
		return use(&runner.Runner{Project: p, Store: lent, Scoring: s.options.Scoring})
	})
}

// Run follows the schedules and the files until ctx ends, which also interrupts the runs in hand.
func (s *Service) Run(ctx context.Context) {
	context.AfterFunc(ctx, s.stop)
	s.background(func() { s.files.watch(s.ctx, s.logf) })
	s.Deliver()
	for {
		s.retireDeleted(time.Now())
		s.reportBroken(time.Now())
		reached, wake := s.reached(time.Now())
		if len(reached) > 0 {
			s.dispatch(reached)
			continue
		}
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(time.Until(wake)):
		}
	}
}

// Close interrupts the runs in hand, which keep what they have paid for, and waits for them.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.tasks.Wait()
	s.sharedStore.close()
}

// background does work unless the service is stopping, in which case it returns false.
func (s *Service) background(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.tasks.Go(work)
	return true
}

// reached lists the idle monitors whose time has come, and says when to look again.
func (s *Service) reached(now time.Time) (reached []*config.Monitor, wake time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wake = now.Add(clockCheck)
	for _, m := range s.Project().Monitors {
		switch state := s.stateOf(m); {
		case m.Schedule.Manual() || state.Active() || s.ctx.Err() != nil:
		case !state.next.After(now):
			reached = append(reached, m)
		case state.next.Before(wake):
			wake = state.next
		}
	}
	return reached, wake
}

// dispatch starts the monitors that no server has run since their tick.
func (s *Service) dispatch(reached []*config.Monitor) {
	now := time.Now()
	due, err := s.stillDue(reached, now)
	if err == nil && slices.ContainsFunc(due, s.hasFailed) {
		// If it failed because nothing can be written, then neither can the message that says so.
		err = s.With(s.ctx, func(r *runner.Runner) error {
			return r.Store.Exclusively(s.ctx, func(*store.Store) error { return nil })
		})
	}
	retry := s.noteWarehouse(err, now)
	s.mu.Lock()
	for _, m := range reached {
		s.stateOf(m).next = m.Schedule.Next(now)
		if err != nil {
			s.stateOf(m).next = time.Now().Add(retry)
		}
	}
	s.mu.Unlock()
	if err != nil {
		for _, m := range reached {
			s.couldNotStart(m.Name, "", err)
		}
		return
	}
	// Servers that go through the list in different orders seldom meet at a monitor.
	rand.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	for _, m := range due {
		_, _ = s.start(m, false) // a run that someone asked for meanwhile will do
	}
}

func (s *Service) hasFailed(m *config.Monitor) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stateOf(m).failures > 0
}

func (s *Service) stillDue(candidates []*config.Monitor, now time.Time) (found []*config.Monitor, err error) {
	ctx, cancel := context.WithTimeout(s.ctx, outageGrace)
	defer cancel()
	err = s.With(ctx, func(r *runner.Runner) error {
		found, err = due(ctx, r, candidates, now, now.Add(clockSkew))
		return err
	})
	return found, err
}

// NextRun is when a monitor is next looked at, or the zero time if it has no schedule.
func (s *Service) NextRun(monitor string) time.Time {
	m, err := s.Project().Monitor(monitor)
	if err != nil || m.Schedule.Manual() {
		return time.Time{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if next := s.stateOf(m).next; next.After(time.Now()) {
		return next.UTC()
	}
	return m.Schedule.Next(time.Now())
}

func (s *Service) logf(format string, args ...any) {
	if s.options.Log != nil {
		s.options.Log(s.Project().Mask(fmt.Sprintf(format, args...)))
	}
}
