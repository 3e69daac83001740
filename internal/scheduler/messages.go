package scheduler

import (
	"strings"
	"time"

	"github.com/assay/assay/internal/service"
)

// Deliver sends the outbox in the background, and comes back for what fails.
// A warehouse that bills for waking is not woken for that: the next run does it.
func (s *Scheduler) Deliver() {
	s.background(func() {
		again := time.Minute // if the warehouse cannot even be opened
		err := s.With(s.ctx, func(session *service.Session) (err error) {
			again, err = session.DeliverDue(s.ctx)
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
func (s *Scheduler) logOutbox(err error) {
	trouble := ""
	if err != nil {
		trouble = err.Error()
	}
	s.mu.Lock()
	changed := trouble != s.outboxTrouble
	s.outboxTrouble = trouble
	s.mu.Unlock()
	switch {
	case !changed:
	case err == nil:
		s.log.Info("outbox: no more errors")
	default:
		for line := range strings.Lines(trouble) {
			s.log.Error("outbox: " + strings.TrimSpace(line))
		}
	}
}

// deliverIn keeps one timer, for the earliest time asked.
func (s *Scheduler) deliverIn(wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.clock.Now().Add(wait)
	if s.redeliverAt.After(s.clock.Now()) {
		if s.redeliverAt.Before(at) {
			return
		}
		s.redeliver.Stop()
	}
	s.redeliver = s.clock.AfterFunc(wait, s.Deliver)
	s.redeliverAt = at
}
