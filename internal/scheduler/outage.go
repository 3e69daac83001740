package scheduler

import (
	"fmt"
	"sync"
	"time"

	"github.com/assay/assay/internal/notify"
)

// outageGrace is how long the warehouse may be away, as for a restart, before people are told.
const outageGrace = 5 * time.Minute

// outage is a warehouse that cannot be used. The outbox is in it, so this is kept in memory.
type outage struct {

	// since and cause are guarded by the scheduler's mu.
	since time.Time
	cause error

	telling sync.Mutex
	told    map[string]func(now time.Time) *notify.Message // by channel, how to say that it is over
}

// noteWarehouse takes the outcome of asking what is due, and returns how long to wait after a failure.
func (s *Scheduler) noteWarehouse(err error, asked time.Time) time.Duration {
	if s.ctx.Err() != nil {
		return 0
	}
	s.mu.Lock()
	began := err != nil && s.outage.cause == nil
	ended := err == nil && s.outage.cause != nil
	s.outage.cause = err
	if began {
		s.outage.since = asked
	}
	since := s.outage.since
	s.mu.Unlock()
	if began {
		s.log.Error("cannot use the warehouse, and will keep trying: " + err.Error())
	} else if ended {
		s.log.Info("the warehouse answers again")
		s.Deliver()
	}
	s.background(s.tellOutage)
	return min(max(s.clock.Since(since)/2, time.Second), time.Minute)
}

// tellOutage brings each channel up to date: once for the outage, whatever the number of monitors.
func (s *Scheduler) tellOutage() {
	o := &s.outage
	o.telling.Lock()
	defer o.telling.Unlock()
	s.mu.Lock()
	since := o.since
	cause := o.cause
	s.mu.Unlock()
	p := s.Project()
	send := func(channel string, m *notify.Message) bool {
		err := notify.Send(s.ctx, p.Settings, channel, m)
		if err != nil {
			s.log.Error(fmt.Sprintf("channel %s: %v", channel, err))
		}
		return err == nil
	}
	if cause == nil {
		for channel, over := range o.told {
			if send(channel, over(s.clock.Now())) {
				delete(o.told, channel)
			}
		}
		return
	}
	tried := map[string]bool{}
	for _, m := range p.Monitors {
		if !m.NotifyFailures || m.Schedule.Manual() || s.clock.Since(since) < outageGrace {
			continue
		}
		origin := notify.OriginOf(p, m.Monitor)
		for _, channel := range p.Settings.Recipients(m.Notify) {
			if o.told[channel] == nil && !tried[channel] && send(channel, notify.WarehouseMessage(origin, channel, cause, since, s.clock.Now())) {
				o.told[channel] = func(now time.Time) *notify.Message { return notify.WarehouseMessage(origin, channel, nil, since, now) }
			}
			tried[channel] = true
		}
	}
}
