package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/runner"
)

// retireDaily goes with a run, so that it wakes no warehouse.
func (s *Service) retireDaily(r *runner.Runner) {
	s.mu.Lock()
	due := time.Since(s.retiredAt) > 24*time.Hour
	if due {
		s.retiredAt = time.Now()
	}
	s.mu.Unlock()
	if due {
		s.logRetiring(s.retire(r))
	}
}

// retireDeleted looks once at each monitor whose file has gone, when it has missed a run.
func (s *Service) retireDeleted(now time.Time) {
	missed := false
	p := s.Project()
	s.mu.Lock()
	for name, state := range s.states {
		if !state.next.IsZero() && now.Sub(state.next) > health.OverdueAfter+clockSkew && !state.Active() {
			if _, err := p.Monitor(name); err != nil {
				missed = true
				state.next = time.Time{}
			}
		}
	}
	s.mu.Unlock()
	if missed {
		s.background(func() { s.logRetiring(s.With(s.ctx, s.retire)) })
	}
}

func (s *Service) retire(r *runner.Runner) error {
	s.mu.Lock()
	seen := slices.Collect(maps.Keys(s.states))
	s.mu.Unlock()
	retired, err := r.RetireAbandoned(s.ctx, seen, time.Now().UTC())
	for _, name := range retired {
		s.logf("%s: its file is gone and nobody runs it, so its alerts are closed", name)
	}
	if len(retired) > 0 {
		s.Deliver()
	}
	return err
}

func (s *Service) logRetiring(err error) {
	if err != nil && s.ctx.Err() == nil {
		s.logf("cannot look for the alerts of deleted monitors: %v", err)
	}
}
