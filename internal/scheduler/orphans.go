package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/service"
)

// retireDeleted looks once at each monitor whose file has gone, when it has missed a run.
func (s *Scheduler) retireDeleted(now time.Time) {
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
		s.background(s.retire)
	}
}

func (s *Scheduler) retire() {
	s.mu.Lock()
	seen := slices.Collect(maps.Keys(s.states))
	s.mu.Unlock()
	err := s.With(s.ctx, func(session *service.Session) error {
		if session.RetireAbandoned(s.ctx, seen) {
			s.Deliver()
		}
		return nil
	})
	if err != nil && s.ctx.Err() == nil {
		s.log.Error("cannot look for the alerts of deleted monitors: " + err.Error())
	}
}
