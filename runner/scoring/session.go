package scoring

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

// session is one job under way.
type session struct {
	Job
	engine *Engine
	// Calls in flight end with ctx. Halting only keeps new ones from starting,
	// since those in flight will be paid for.
	ctx     context.Context
	running context.Context
	halt    context.CancelCauseFunc

	models      map[string]*model
	log         *verdictLog
	dailyBudget *dailyBudget
	// feeding is true while units are still being started.
	feeding atomic.Bool
	// batches holds the state of each batch that has been looked into.
	batches map[string]string

	storeMu sync.Mutex

	mu       sync.Mutex
	tally    Tally
	atBudget error
	caseLogs map[string]*caseLog
}

// model is an endpoint, and how it has fared in a session.
type model struct {
	*endpoint
	name string

	health health
	// replies counts those paid for, and useless those of them that held no verdict.
	replies, useless atomic.Int64
	statement        gathering
	batch            queue
	predicted        prediction
}

func (e *Engine) begin(ctx context.Context, job Job, models []string) (*session, error) {
	job.Monitor = cmp.Or(job.Monitor, &monitors.Monitor{})
	if job.Allowance == nil {
		job.Allowance = NewAllowance(*cmp.Or(job.Settings.Budget.CallsPerRun, new(monitors.DefaultCallsPerRun)))
	}
	s := &session{Job: job, engine: e, ctx: ctx, models: map[string]*model{}, caseLogs: map[string]*caseLog{}, batches: map[string]string{}}
	s.dailyBudget = newDailyBudget(s)
	for _, name := range models {
		settings, err := job.Settings.Model(name)
		if err == nil && s.dailyBudget.limited() && settings.Price == nil {
			err = monitors.Problems{{File: monitors.SettingsFile, Place: "models." + name + ".price", Message: "is required, since usd_per_day is set"}}
		}
		if err != nil {
			return nil, err
		}
		s.models[name] = &model{endpoint: e.endpoint(settings), name: name}
	}
	s.running, s.halt = context.WithCancelCause(ctx)
	s.log = openVerdictLog(s)
	return s, nil
}

// end saves all that was paid for, even if the job was interrupted.
func (s *session) end() (Tally, error) {
	defer s.halt(nil)
	for _, m := range s.models {
		s.fail(s.submit(m))
	}
	if s.DryRun {
		s.fail(s.predict())
	}
	stopped := context.Cause(s.running)
	if err := errors.Join(s.log.close(), s.dailyBudget.giveBack()); err != nil && !errors.Is(stopped, err) {
		stopped = errors.Join(stopped, err)
	}
	if stopped == nil && s.atBudget == nil && s.tally.Pending > 0 && !s.DryRun {
		return s.tally, ErrPending
	}
	return s.tally, cmp.Or(stopped, s.atBudget)
}

// fail stops the job. At the budget, calls that already have their share go on.
func (s *session) fail(err error) {
	switch {
	case err == nil, errors.Is(err, ErrPending) && !errors.Is(err, ErrBudget):
	case errors.Is(err, ErrBudget):
		s.locked(func() { s.atBudget = cmp.Or(s.atBudget, err) })
	default:
		s.halt(err)
	}
}

func (s *session) stopped() (stopped bool) {
	s.locked(func() { stopped = s.atBudget != nil })
	return stopped || s.running.Err() != nil
}

func (s *session) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

func (s *session) count(more Tally) { s.locked(func() { s.tally.Add(more) }) }

// withStore takes turns on the job's connection. Its statements are never
// cancelled, which could break the connection that replies are saved on.
func (s *session) withStore(use func(context.Context, *store.Store) error) error {
	s.storeMu.Lock()
	defer s.storeMu.Unlock()
	return use(context.WithoutCancel(s.ctx), s.Store)
}

// caseLog holds the calls of one case. It stays in memory while a unit uses it
// or a call of it is unsaved, so a case that has none is wholly in the log.
type caseLog struct {
	key    string
	users  int
	logged []results.Verdict
	calls  map[string]*call
}

// call is a question that has been asked in this session, by any unit.
type call struct {
	done   chan struct{}
	reply  judge.Reply
	answer judge.Answer
	err    error
}

// hold returns a case's caseLog, and whether it is new and must be looked up.
func (s *session) hold(key string) (d *caseLog, created bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	created = s.caseLogs[key] == nil
	if created {
		s.caseLogs[key] = &caseLog{key: key, calls: map[string]*call{}}
	}
	s.caseLogs[key].users++
	return s.caseLogs[key], created
}

func (s *session) release(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.caseLogs[key]; d.users == 1 {
		delete(s.caseLogs, key)
	} else {
		d.users--
	}
}

// lookUp fills new caseLogs from the log, with one statement.
func (s *session) lookUp(caseLogs map[string]*caseLog) error {
	if s.Fresh || len(caseLogs) == 0 {
		return nil
	}
	keys := make([]string, 0, len(caseLogs))
	for key, d := range caseLogs {
		keys = append(keys, key)
		d.logged = nil
	}
	var rows []results.Verdict
	err := s.withStore(func(ctx context.Context, st *store.Store) (err error) {
		rows, err = st.VerdictsOf(ctx, keys)
		return err
	})
	if err != nil {
		return err
	}
	for _, row := range rows {
		caseLogs[row.CaseKey].logged = append(caseLogs[row.CaseKey].logged, row)
	}
	if collected, err := s.collect(caseLogs); err != nil || !collected {
		return err
	}
	return s.lookUp(caseLogs)
}
