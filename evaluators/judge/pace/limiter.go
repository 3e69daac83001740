// Package pace finds how fast a model can be called, and holds calls to that.
package pace

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/assay/assay/evaluators/judge"
)

// Ceilings are the limits that a user sets; 0 is not set.
type Ceilings struct {
	Concurrency, RequestsPerMinute, TokensPerMinute int
	// First is how many calls go out before anything is known.
	First int
}

// Limiter admits calls to one model, first come first served.
//
// Rates that the provider announces in headers are kept from the first reply
// on. The rest is learned: a window finds how many calls the server takes at
// once, and a gap between calls finds a rate that even one at a time exceeds.
type Limiter struct {
	ceilings Ceilings
	turn     chan struct{} // held by the call at the head of the queue
	wake     chan struct{}

	mu        sync.Mutex
	inFlight  int
	window    window
	announced judge.Limits
	// next is when the next call is due, and tokensPaid when the tokens sent so far will have been earned.
	next, tokensPaid, pausedUntil time.Time

	gap          time.Duration
	gapSince     time.Time
	lastRefusal  time.Time
	sinceRefusal int // calls answered
}

const (
	// slack lets calls catch up after a stall. Providers enforce a minute's limit by the second.
	slack          = 250 * time.Millisecond
	announcedSlack = 750 * time.Millisecond
	// tokenSlack is how many seconds' tokens may be sent at once.
	tokenSlack = 10 * time.Second
)

// New starts cautiously, and doubles its pace with each round of replies.
func New(ceilings Ceilings) *Limiter {
	most := min(cmp.Or(ceilings.Concurrency, judge.MostAtOnce), judge.MostAtOnce)
	return &Limiter{
		ceilings: ceilings, window: newWindow(min(cmp.Or(ceilings.First, 4), most), most),
		turn: make(chan struct{}, 1), wake: make(chan struct{}, 1),
	}
}

// Ticket is one call's place. Done must be called once.
type Ticket struct {
	limiter *Limiter
	tokens  int
	sent    time.Time
	// level counts the calls in flight, with this one, and settled how many were known to work.
	level, settled int
}

// Wait blocks until a call of about so many tokens may be sent.
func (l *Limiter) Wait(ctx context.Context, tokens int) (*Ticket, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		ticket, wait := l.admit(tokens)
		if ticket != nil {
			return ticket, nil
		}
		var due <-chan time.Time
		if wait > 0 {
			due = time.After(wait)
		}
		select {
		case <-due:
		case <-l.wake:
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// admit returns a ticket, or how long to wait; 0 is until a call ends.
func (l *Limiter) admit(tokens int) (*Ticket, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inFlight >= int(l.window.size) {
		return nil, 0
	}
	now := time.Now()
	ahead := slack
	if l.lastRefusal.IsZero() && l.ceilings.RequestsPerMinute == 0 {
		ahead = announcedSlack
	}
	if due := latest(l.pausedUntil, l.next.Add(-ahead), l.tokensPaid.Add(-tokenSlack)); due.After(now) {
		return nil, due.Sub(now)
	}
	for l.gap > 0 && now.Sub(l.gapSince) > 2*time.Minute { // a limit that is not met again may be gone
		l.gap = l.gap * 3 / 4
		l.gapSince = l.gapSince.Add(2 * time.Minute)
	}
	l.inFlight++
	l.next = latest(l.next, now).Add(max(l.gap, timeFor(1, l.ceilings.RequestsPerMinute, l.announced.RequestsPerMinute)))
	l.tokensPaid = latest(l.tokensPaid, now).Add(l.timeForTokens(float64(tokens)))
	return &Ticket{limiter: l, tokens: tokens, sent: now, level: l.inFlight, settled: l.window.settled}, 0
}

// Done frees the ticket's place and learns from the outcome: a reply, or a failure.
func (t *Ticket) Done(reply judge.Reply, failure *judge.Failure) {
	l := t.limiter
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inFlight--
	limits := reply.Limits
	used := cmp.Or(int(reply.Usage.Prompt+reply.Usage.Completion), t.tokens)
	switch {
	case failure == nil:
		l.window.answered(t.level, now.Sub(t.sent))
		l.sinceRefusal++
		l.gap = time.Duration(float64(l.gap) * max(0.5, 1-0.0003*(1+float64(l.sinceRefusal)/100)))
	case failure.Fault == judge.RateLimited:
		limits = failure.Limits
		used = 0
		l.refused(t, failure.RetryAfter, now)
	case failure.Fault == judge.TooLong: // it took none of the allowance, so later calls need not wait for it
		used = 0
	case failure.Fault == judge.TimedOut:
		l.window.timedOut(t.level)
	}
	l.tokensPaid = l.tokensPaid.Add(l.timeForTokens(float64(used - t.tokens)))
	l.announced.RequestsPerMinute = cmp.Or(limits.RequestsPerMinute, l.announced.RequestsPerMinute)
	l.announced.TokensPerMinute = cmp.Or(limits.TokensPerMinute, l.announced.TokensPerMinute)
	if limits.TokensLeft > 0 { // others may be spending the same allowance
		l.tokensPaid = latest(l.tokensPaid, now.Add(tokenSlack-timeFor(limits.TokensLeft-limits.TokensPerMinute/10, 0, limits.TokensPerMinute)))
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *Limiter) refused(t *Ticket, retryAfter time.Duration, now time.Time) {
	// Calls that were sent later may have reached the server first.
	level := max(t.level, l.inFlight+1)
	probe := level > t.settled
	l.window.refused(level, probe)
	if probe && level > 1 {
		return // one call too many at once: the others may go on
	}
	wait := cmp.Or(retryAfter, slack)
	if level == 1 && l.sinceRefusal > 0 {
		// Between two refusals the provider admitted just what its limit allows.
		l.gap = max(l.gap+l.gap/20, min(now.Sub(l.lastRefusal)/time.Duration(l.sinceRefusal), max(wait, 2*l.gap)))
		l.gapSince = now
		if l.lastRefusal.IsZero() {
			l.gap = 0
		}
	}
	l.lastRefusal = now
	l.sinceRefusal = 0
	l.pausedUntil = latest(l.pausedUntil, now.Add(wait))
	l.next = latest(l.next, l.pausedUntil.Add(slack))
}

func (l *Limiter) timeForTokens(tokens float64) time.Duration {
	return timeFor(tokens, l.ceilings.TokensPerMinute, l.announced.TokensPerMinute)
}

// timeFor is how long the lower of two limits a minute takes to allow an amount.
func timeFor(amount float64, ceiling int, announced float64) time.Duration {
	limit := min(cmp.Or(float64(ceiling), math.Inf(1)), cmp.Or(announced, math.Inf(1)))
	return time.Duration(amount / limit * float64(time.Minute))
}

func latest(times ...time.Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t
		}
	}
	return last
}
