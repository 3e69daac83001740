package pace

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/evaluators/judge"
)

// server simulates a provider, on the fake clock of synctest.
type server struct {
	latency time.Duration
	jitter  float64
	// slots is how many calls it works on while the others queue; atOnce, how many before it refuses.
	slots, atOnce int
	// perSecond is a token bucket that holds one second. quota is for each whole minute.
	perSecond, quota float64
	announces        judge.Limits
	wholeSeconds     bool // in Retry-After

	mu                      sync.Mutex
	random                  *rand.Rand
	start, refilled         time.Time
	bucket                  float64
	spent                   map[int]float64
	inFlight, peak, refused int
	working                 chan struct{}
}

func (s *server) admit() (latency, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	minute := int(now.Sub(s.start) / time.Minute)
	s.bucket = min(max(s.perSecond, 1), s.bucket+now.Sub(s.refilled).Seconds()*s.perSecond)
	s.refilled = now
	switch {
	case s.atOnce > 0 && s.inFlight >= s.atOnce:
		wait = s.latency
	case s.perSecond > 0 && s.bucket < 1:
		wait = time.Duration((1-s.bucket)/s.perSecond*float64(time.Second)) + time.Millisecond
	case s.quota > 0 && s.spent[minute] >= s.quota:
		wait = time.Duration(minute+1)*time.Minute - now.Sub(s.start)
	default:
		s.bucket, s.inFlight, s.peak = s.bucket-1, s.inFlight+1, max(s.peak, s.inFlight+1)
		s.spent[minute]++
		return time.Duration(float64(s.latency) * math.Exp(s.jitter*s.random.NormFloat64())), 0
	}
	s.refused++
	if s.wholeSeconds {
		wait = wait.Truncate(time.Second) + time.Second
	}
	return time.Millisecond, wait
}

func (s *server) call() (judge.Reply, *judge.Failure) {
	latency, wait := s.admit()
	if wait > 0 {
		time.Sleep(latency)
		return judge.Reply{}, &judge.Failure{Fault: judge.RateLimited, RetryAfter: wait, Limits: s.announces}
	}
	s.working <- struct{}{}
	time.Sleep(latency)
	<-s.working
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight--
	return judge.Reply{Limits: s.announces, Usage: judge.Usage{Prompt: 900, Completion: 100}}, nil
}

// drive sends calls as the engine does, and returns how many were answered a second.
func (s *server) drive(ceilings Ceilings, calls int) float64 {
	s.random = rand.New(rand.NewPCG(1, 2))
	s.start = time.Now()
	s.spent = map[int]float64{}
	s.working = make(chan struct{}, cmp.Or(s.slots, 1<<20))
	limiter := New(ceilings)
	var all sync.WaitGroup
	for range calls {
		ticket, _ := limiter.Wait(context.Background(), 600)
		all.Go(func() {
			for {
				reply, failure := s.call()
				ticket.Done(reply, failure)
				if failure == nil {
					return
				}
				time.Sleep(failure.RetryAfter)
				ticket, _ = limiter.Wait(context.Background(), 600)
			}
		})
	}
	all.Wait()
	return float64(calls) / time.Since(s.start).Seconds()
}

func TestFindsLimits(t *testing.T) {
	const ms = time.Millisecond
	announced := judge.Limits{RequestsPerMinute: 3000}
	for name, c := range map[string]struct {
		server *server
		calls  int
		limit  float64
	}{
		"announced rate":            {&server{latency: 300 * ms, jitter: 0.5, perSecond: 50, announces: announced}, 3000, 50},
		"announced rate, fast":      {&server{latency: ms, perSecond: 50, announces: announced}, 1000, 50},
		"hidden rate":               {&server{latency: 300 * ms, jitter: 0.5, perSecond: 50}, 3000, 50},
		"hidden rate, fast":         {&server{latency: ms, perSecond: 50}, 3000, 50},
		"hidden rate, long waits":   {&server{latency: 5 * ms, perSecond: 50, wholeSeconds: true}, 3000, 50},
		"hidden rate, slow model":   {&server{latency: 3000 * ms, jitter: 0.3, perSecond: 10}, 3000, 10},
		"hidden rate of 15":         {&server{latency: 500 * ms, quota: 15}, 600, 0.25},
		"hidden quota a minute":     {&server{latency: 1000 * ms, jitter: 0.3, quota: 1000}, 8000, 1000.0 / 60},
		"8 at once":                 {&server{latency: 300 * ms, atOnce: 8}, 600, 8 / 0.3},
		"8 at once, uneven":         {&server{latency: 300 * ms, jitter: 0.5, atOnce: 8, wholeSeconds: true}, 3000, 8 / 0.34},
		"1 at once":                 {&server{latency: 300 * ms, atOnce: 1}, 400, 1 / 0.3},
		"100 at once":               {&server{latency: 300 * ms, atOnce: 100}, 60000, 100 / 0.3},
		"announced limit of tokens": {&server{latency: 300 * ms, quota: 600, announces: judge.Limits{TokensPerMinute: 600_000}}, 3000, 10},
	} {
		var share float64
		synctest.Test(t, func(*testing.T) { share = c.server.drive(Ceilings{}, c.calls) / c.limit })
		refused := float64(c.server.refused) / float64(c.calls+c.server.refused)
		least, most := 0.95, 0.03
		if strings.HasPrefix(name, "hidden") { // a rate that is not announced can be found only by meeting it
			least = 0.85
			most = 0.09
		}
		if share < least || refused >= most {
			t.Errorf("%s: %.1f%% of the limit, %.1f%% refused", name, 100*share, 100*refused)
		}
	}
}

func TestSpeedsUpWithNoLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if rate := (&server{latency: 300 * time.Millisecond, jitter: 0.5}).drive(Ceilings{}, 10_000); rate < 1200 {
			t.Errorf("%.0f calls a second", rate)
		}
	})
}

func TestDoesNotSwampASmallServer(t *testing.T) {
	for _, slots := range []int{1, 4} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{latency: 2 * time.Second, slots: slots}
			// Calls that end at one instant are heard in any order, which moves the peak by a few.
			if rate := s.drive(Ceilings{}, 500); rate < 0.95*float64(slots)/2 || s.peak > 16+4*slots {
				t.Errorf("%d slots: %.2f calls a second, and %d at once", slots, rate, s.peak)
			}
		})
	}
}

func TestKeepsCeilings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{latency: 100 * time.Millisecond}
		s.drive(Ceilings{Concurrency: 3}, 200)
		if s.peak != 3 {
			t.Errorf("%d at once, want 3", s.peak)
		}
		if rate := s.drive(Ceilings{RequestsPerMinute: 120}, 200); math.Abs(rate-2) > 0.02 {
			t.Errorf("%.2f requests a second, want 2", rate)
		}
		if rate := s.drive(Ceilings{TokensPerMinute: 60_000}, 600); math.Abs(rate-1) > 0.03 {
			t.Errorf("%.2f thousand tokens a second, want 1", rate)
		}
	})
}

func TestWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := New(Ceilings{Concurrency: 1})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, first := limiter.Wait(ctx, 1)
		if _, second := limiter.Wait(ctx, 1); first != nil || second == nil {
			t.Errorf("errors %v and %v", first, second)
		}
	})
}
