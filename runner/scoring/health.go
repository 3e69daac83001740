package scoring

import (
	"context"
	"sync"
	"time"

	"github.com/assay/assay/evaluators/judge"
)

// longestStreak is how many failures in a row hold back new calls until a probe is answered.
const longestStreak = 12

// health is whether a model has been answering.
type health struct {
	probing sync.Mutex

	mu                       sync.Mutex
	lastAnswer, refusedSince time.Time
	streak                   int
}

func (h *health) answered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastAnswer = time.Now()
	h.refusedSince = time.Time{}
	h.streak = 0
}

func (h *health) failed() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.streak++
}

func (h *health) failing() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.streak >= longestStreak
}

// refusedFor notes a rate limit, and tells how long the model has met every call with one.
func (h *health) refusedFor() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refusedSince.IsZero() {
		h.refusedSince = time.Now()
	}
	return time.Since(h.refusedSince)
}

func (h *health) answeredAfter(instant time.Time, within time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastAnswer.After(instant) && time.Since(h.lastAnswer) < within
}

// confirmAlive tells a unit that fails from a model that does, so that an
// outage uses up no tries. Unless the model has just answered another call, it
// is sent the same request without the unit's text.
func (x *exchange) confirmAlive(since time.Time) error {
	h := &x.model.health
	h.probing.Lock()
	defer h.probing.Unlock()
	if x.running.Err() != nil {
		return context.Cause(x.running)
	}
	if h.answeredAfter(since, time.Second) {
		return nil
	}
	q := &judge.Question{Request: x.question.Request, Read: func(judge.Reply) error { return nil }}
	q.Prompt = "This call only tests the connection. Give any verdict."
	q.MaxTokens = int(x.model.room.Load())
	probe := &exchange{asker: x.asker, model: x.model, question: q, key: judge.Hash(x.key, q.Prompt), tokens: q.Tokens(), isProbe: true}
	_, _, err := probe.run()
	x.fail(err) // before the next in line probes again
	return err
}
