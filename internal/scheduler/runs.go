package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/runner"
)

// The reasons that Start may decline.
var (
	ErrRunning  = errors.New("the monitor is already running")
	ErrStopping = service.ErrClosed
)

// retryDelays follow the first failed runs of a monitor; later ones wait for its next tick.
var retryDelays = []time.Duration{15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute}

// heldDelay is how soon a monitor that another runner holds is looked at again, in case that runner dies.
const heldDelay = 30 * time.Second

// Activity is what this server is doing with a monitor, and what it did last.
type Activity struct {
	// RunID is empty when no run is queued or going.
	RunID  string
	Queued bool
	Since  time.Time
	runner.Progress

	Last      *runner.Report
	LastError error
}

// Active tells whether a run is queued or going.
func (a Activity) Active() bool { return a.RunID != "" }

// state is a monitor's place in the scheduler, whose mu guards it.
type state struct {
	Activity
	asked    bool // a person wants the active run, so it happens even if not due
	schedule string
	next     time.Time // when to see whether it is due; zero for at once
	failures int
}

func (s *Scheduler) stateOf(m *config.Monitor) *state {
	if s.states[m.Name] == nil {
		s.states[m.Name] = &state{}
	}
	state := s.states[m.Name]
	if schedule := m.Schedule.Line + " " + m.Timezone; state.schedule != schedule {
		state.schedule = schedule
		state.next = time.Time{}
	}
	return state
}

// Progress tells, from memory, of a monitor's run; the result is false unless one is active.
func (s *Scheduler) Progress(monitor string) (Activity, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state := s.states[monitor]; state != nil {
		return state.Activity, state.Active()
	}
	return Activity{}, false
}

// Observer is called after each run, while its session is still open. The session is nil if the warehouse could not be used.
type Observer func(context.Context, *service.Session, *runner.Report)

// Observe adds an observer.
func (s *Scheduler) Observe(observer Observer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observers = append(s.observers, observer)
}

// Start runs a monitor in the background. With ErrRunning, the id is that of the run in hand.
func (s *Scheduler) Start(monitor string) (runID string, err error) {
	m, err := s.Project().Monitor(monitor)
	if err != nil {
		return "", err
	}
	return s.start(m, true)
}

func (s *Scheduler) start(m *config.Monitor, asked bool) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.stateOf(m)
	switch {
	case s.ctx.Err() != nil:
		return "", ErrStopping
	case state.Active():
		state.asked = state.asked || asked
		return state.RunID, ErrRunning
	}
	state.RunID = runner.NewRunID()
	state.Queued = true
	state.Since = s.clock.Now().UTC()
	state.Progress = runner.Progress{}
	state.asked = asked
	workers := s.scheduledWorkers
	if asked {
		workers = s.askedWorkers
	}
	s.tasks.Go(func() { s.queue(m, state, workers) })
	return state.RunID, nil
}

// queue waits for a worker. If it had to, another server may have done the run meanwhile.
func (s *Scheduler) queue(m *config.Monitor, state *state, workers chan struct{}) {
	wanted := true
	select {
	case workers <- struct{}{}:
	default:
		workers <- struct{}{} // when the scheduler stops, the runs ahead end at once
		due, err := s.stillDue([]*config.Monitor{m}, s.clock.Now())
		wanted = len(due) > 0 || err != nil
	}
	defer func() { <-workers }()
	s.mu.Lock()
	state.Queued = false
	if !wanted && !state.asked || s.ctx.Err() != nil {
		state.RunID = ""
	}
	runID := state.RunID
	s.mu.Unlock()
	if runID != "" {
		s.run(m.Name, state, runID)
	}
}

func (s *Scheduler) run(monitor string, state *state, runID string) {
	now := s.clock.Now()
	var report *runner.Report
	err := s.With(s.ctx, func(session *service.Session) error {
		m, err := session.Project.Monitor(monitor) // as it is now, which may be after an edit
		if err != nil {
			return err
		}
		report, err = session.Run(s.ctx, m, runner.Options{Now: now, RunID: runID, Progress: func(progress runner.Progress) {
			s.mu.Lock()
			defer s.mu.Unlock()
			state.Progress = progress
		}})
		s.observe(session, report)
		if report.HasMail {
			s.Deliver()
		}
		return err
	})
	if report == nil {
		report = s.couldNotStart(monitor, runID, err)
	}
	s.logRun(report, s.clock.Since(now))
	s.finish(state, report, err, now)
}

func (s *Scheduler) observe(session *service.Session, report *runner.Report) {
	s.mu.Lock()
	observers := s.observers
	s.mu.Unlock()
	for _, observer := range observers {
		observer(s.ctx, session, report)
	}
}

// couldNotStart tells the observers of a run that the warehouse has no record of.
func (s *Scheduler) couldNotStart(monitor, runID string, cause error) *runner.Report {
	report := &runner.Report{Run: results.Run{
		RunID: runID, Monitor: monitor, StartedAt: s.clock.Now().UTC(), Status: results.RunFailed,
		Message: results.Text(s.Project().Mask(cause.Error())),
	}}
	s.observe(nil, report)
	return report
}

// finish decides when the monitor is next looked at.
func (s *Scheduler) finish(state *state, report *runner.Report, err error, asOf time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state.RunID = ""
	state.Last = report
	state.LastError = err
	m, err := s.Project().Monitor(report.Monitor)
	if err != nil {
		return
	}
	state.next = m.Schedule.Next(asOf)
	sooner := func(delay time.Duration) {
		if again := s.clock.Now().Add(delay); again.Before(state.next) {
			state.next = again
		}
	}
	switch report.Status {
	case results.RunOK, results.RunAtBudget:
		state.failures = 0
	case results.RunSkipped:
		sooner(heldDelay)
	default:
		state.failures++
		if state.failures <= len(retryDelays) {
			sooner(retryDelays[state.failures-1])
		}
	}
}

func (s *Scheduler) logRun(report *runner.Report, took time.Duration) {
	attrs := []slog.Attr{
		slog.String("monitor", report.Monitor),
		slog.String("status", report.Status),
		slog.String("run", report.RunID),
		slog.Duration("took", took.Round(time.Millisecond)),
		slog.Int64("buckets", report.Buckets),
		slog.Int64("scored", report.Scored),
		slog.Int64("errors", report.Errors),
		slog.Int64("judge_calls", report.JudgeCalls),
	}
	changes := map[string]int{}
	for _, change := range report.Alerts {
		changes[change.Event]++
	}
	if len(changes) > 0 {
		attrs = append(attrs, slog.Int("alerts_opened", changes[alert.Opened]), slog.Int("alerts_resolved", changes[alert.Resolved]))
	}
	if report.Message != "" {
		attrs = append(attrs, slog.String("message", string(report.Message)))
	}
	level := slog.LevelInfo
	switch report.Status {
	case results.RunFailed:
		level = slog.LevelError
	case results.RunAtBudget, results.RunInterrupted:
		level = slog.LevelWarn
	}
	s.log.LogAttrs(s.ctx, level, report.Monitor+": "+report.Status, attrs...)
}
