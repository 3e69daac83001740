// Package scheduler decides when: it runs monitors by their cron lines for as long as a server is up, retries
// those that fail, and comes back for messages that were not sent. What is then done is package service's.
package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

// DefaultWorkers is how many scheduled runs a server does at once.
const DefaultWorkers = 4

const (
	// clockCheck is the longest sleep, so that a machine that was suspended soon notices.
	clockCheck = time.Second
	// clockSkew is how far ahead another server's clock may be.
	clockSkew = time.Minute
)

// Options are what a Scheduler is made of.
type Options struct {
	Project *config.Project
	// Service does the work, and has the clock and the log. Its caller closes it.
	Service *service.Service
	Workers int
}

// Scheduler is a project that is kept running: it follows the schedules and the
// files, and has the outbox sent. It knows from memory when
// the next tick is, so between ticks it asks nothing of the warehouse.
type Scheduler struct {
	service *service.Service
	clock   clockwork.Clock
	log     *slog.Logger
	files   *files
	outage  outage
	// Runs that a person asked for have workers of their own, and so never wait behind a backlog.
	scheduledWorkers, askedWorkers chan struct{}

	ctx   context.Context // ends when the scheduler stops
	stop  func()
	tasks sync.WaitGroup

	mu            sync.Mutex
	states        map[string]*state
	observers     []Observer
	redeliver     clockwork.Timer
	redeliverAt   time.Time
	outboxTrouble string // as last logged
	broken        brokenFiles
}

// New returns a scheduler that runs monitors when asked; Run makes it follow their schedules. Close it after use.
func New(options Options) *Scheduler {
	workers := cmp.Or(options.Workers, DefaultWorkers)
	s := &Scheduler{
		service: options.Service, clock: options.Service.Clock, log: options.Service.Log,
		files: newFiles(options.Project, options.Service.Log), states: map[string]*state{},
		scheduledWorkers: make(chan struct{}, workers), askedWorkers: make(chan struct{}, workers),
		outage: outage{told: map[string]func(time.Time) *notify.Message{}},
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	s.ctx = ctx
	s.stop = func() { cancel(ErrStopping) }
	return s
}

// Project is the last good version of the settings and of each monitor.
func (s *Scheduler) Project() *config.Project { return s.files.current.Load().project }

// Problems lists the mistakes in the files as they are now.
func (s *Scheduler) Problems() monitors.Problems { return s.files.current.Load().problems }

// Reload reads the files now, rather than when it would notice a change.
func (s *Scheduler) Reload() { s.files.reload() }

// With opens a session on the project as it is now.
func (s *Scheduler) With(ctx context.Context, use func(*service.Session) error) error {
	return s.service.With(ctx, s.Project(), use)
}

// Run follows the schedules and the files until ctx ends, which also interrupts the runs in hand.
func (s *Scheduler) Run(ctx context.Context) {
	context.AfterFunc(ctx, s.stop)
	s.background(func() { s.files.watch(s.ctx) })
	s.Deliver()
	for {
		s.retireDeleted(s.clock.Now())
		s.reportBroken(s.clock.Now())
		wake := s.dispatchReached()
		select {
		case <-s.ctx.Done():
			return
		case <-s.clock.After(s.clock.Until(wake)):
		}
	}
}

// dispatchReached starts the monitors whose time has come, and says when to look again.
func (s *Scheduler) dispatchReached() (wake time.Time) {
	reached, wake := s.reached(s.clock.Now())
	if len(reached) == 0 {
		return wake
	}
	s.dispatch(reached)
	return s.clock.Now()
}

// Close interrupts the runs in hand, which keep what they have paid for, and waits for them.
func (s *Scheduler) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.tasks.Wait()

}

// background does work unless the scheduler is stopping, in which case it returns false.
func (s *Scheduler) background(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.tasks.Go(work)
	return true
}

// reached lists the idle monitors whose time has come, and says when to look again.
func (s *Scheduler) reached(now time.Time) (reached []*config.Monitor, wake time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wake = now.Add(clockCheck)
	for _, m := range s.Project().Monitors {
		state := s.stateOf(m)
		switch {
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
func (s *Scheduler) dispatch(reached []*config.Monitor) {
	now := s.clock.Now()
	due, err := s.stillDue(reached, now)
	if err == nil && slices.ContainsFunc(due, s.hasFailed) {
		// If it failed because nothing can be written, then neither can the message that says so.
		err = s.With(s.ctx, func(session *service.Session) error { return session.CheckWritable(s.ctx) })
	}
	retry := s.noteWarehouse(err, now)
	s.mu.Lock()
	for _, m := range reached {
		s.stateOf(m).next = m.Schedule.Next(now)
		if err != nil {
			s.stateOf(m).next = s.clock.Now().Add(retry)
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

func (s *Scheduler) hasFailed(m *config.Monitor) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stateOf(m).failures > 0
}

func (s *Scheduler) stillDue(candidates []*config.Monitor, now time.Time) (found []*config.Monitor, err error) {
	ctx, cancel := context.WithTimeout(s.ctx, outageGrace)
	defer cancel()
	err = s.With(ctx, func(session *service.Session) error {
		found, err = session.Due(ctx, candidates, now, clockSkew)
		return err
	})
	return found, err
}

// NextRun is when a monitor is next looked at, or the zero time if it has no schedule.
func (s *Scheduler) NextRun(monitor string) time.Time {
	m, err := s.Project().Monitor(monitor)
	if err != nil || m.Schedule.Manual() {
		return time.Time{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if next := s.stateOf(m).next; next.After(s.clock.Now()) {
		return next.UTC()
	}
	return m.Schedule.Next(s.clock.Now())
}
