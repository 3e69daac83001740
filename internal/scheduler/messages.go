package scheduler

import (
	"cmp"
	"strings"
	"time"

	"github.com/assay/assay/runner"
)

// Deliver sends the outbox in the background, and comes back for what fails.
// A warehouse that bills for waking is not woken for that: the next run does it.
func (s *Service) Deliver() {
	s.background(func() {
		again := time.Minute // if the warehouse cannot even be opened
		err := s.With(s.ctx, func(r *runner.Runner) (err error) {
			sender := r.Sender()
			sender.BackOff = true
			again, err = sender.Deliver(s.ctx)
			if r.Store.Traits().Metered {
				again = 0
			}
			return err
		})
		if s.ctx.Err() == nil && (err != nil || again == 0) {
			s.logOutbox(err)
		}
		if again > 0 {
			s.deliverIn(again)
		}
	})
}

// logOutbox says when the trouble changes, and not at each try.
func (s *Service) logOutbox(err error) {
	trouble := ""
	if err != nil {
		trouble = err.Error()
	}
	s.mu.Lock()
	changed := trouble != s.outboxTrouble
	s.outboxTrouble = trouble
	s.mu.Unlock()
	if changed {
		for line := range strings.Lines(cmp.Or(trouble, "no more errors")) {
			s.logf("outbox: %s", strings.TrimSpace(line))
		}
	}
}

// deliverIn keeps one timer, for the earliest time asked.
func (s *Service) deliverIn(wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := time.Now().Add(wait)
	if s.redeliverAt.After(time.Now()) {
		if s.redeliverAt.Before(at) {
			return
		}
		s.redeliver.Stop()
	}
	s.redeliver = time.AfterFunc(wait, s.Deliver)
	s.redeliverAt = at
}
