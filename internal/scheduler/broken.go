package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/service"
)

// brokenGrace is how long a new file may stay broken, while someone is still writing it, before people are told.
const brokenGrace = 5 * time.Minute

// brokenFiles are the monitors that have no good version to run. The scheduler's mu guards it.
type brokenFiles struct {
	names []string
	// reportAt is when to tell of them, or zero once that is done.
	reportAt time.Time
	// started is false until the files have been looked at once.
	started bool
}

// reportBroken tells of the files that were broken at the start, or have been for a while.
func (s *Scheduler) reportBroken(now time.Time) {
	p := s.Project()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(p.Broken)), func(name string) bool {
		_, err := p.Monitor(name)
		return err == nil
	})

	s.mu.Lock()
	b := &s.broken
	if !slices.Equal(names, b.names) {
		b.names = names
		b.reportAt = now
		if b.started {
			b.reportAt = now.Add(brokenGrace)
		}
	}
	b.started = true
	due := len(names) > 0 && !b.reportAt.IsZero() && !now.Before(b.reportAt)
	if due {
		b.reportAt = time.Time{}
	}
	s.mu.Unlock()
	if !due {
		return
	}

	s.background(func() {
		err := s.With(s.ctx, func(session *service.Session) error { return session.ReportBrokenFiles(s.ctx, now) })
		if err == nil {
			s.Deliver()
			return
		}
		s.log.Error("cannot tell of the broken files: " + err.Error())
		s.mu.Lock()
		defer s.mu.Unlock()
		b.reportAt = s.clock.Now().Add(brokenGrace)
	})
}
