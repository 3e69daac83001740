package scoring

import (
	"context"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

// usualReply is how many tokens a model that has not been used yet is expected to write.
const usualReply = 100

// prediction counts a dry run's calls to one model. The paid counts are lower where a batch costs less.
type prediction struct{ calls, tokens, paidCalls, paidTokens float64 }

// predictCall counts a call in place of making it, once over all the jobs of a command.
func (x *exchange) predictCall(inBatch bool) error {
	if !x.Allowance.predictCall(x.key) {
		x.count(Tally{CacheHits: 1})
		return ErrPending
	}
	share := 1.0
	if inBatch {
		share = batchShare
	}
	x.locked(func() {
		p := &x.model.predicted
		p.calls += 1
		p.tokens += float64(x.tokens)
		p.paidCalls += share
		p.paidTokens += share * float64(x.tokens)
	})
	return ErrPending
}

func (a *Allowance) predictCall(key string) (first bool) {
	_, seen := a.predicted.LoadOrStore(key, true)
	return !seen
}

// predict corrects the estimates by how each model has counted tokens in the last week.
func (s *session) predict() error {
	return s.withStore(func(ctx context.Context, st *store.Store) error {
		habits, err := st.TokenHabits(ctx, time.Now().AddDate(0, 0, -7))
		for _, m := range s.models {
			habit := results.TokenHabit{PromptRatio: 1, CompletionTokens: usualReply}
			for _, known := range habits {
				// The log has the name of the snapshot that answered, such as gpt-4o-2024-08-06.
				if known.Model == m.Model.Model || strings.HasPrefix(known.Model, m.Model.Model+"-20") {
					habit = known
				}
			}
			p := m.predicted
			s.tally.Add(Tally{Calls: int64(p.calls), PromptTokens: int64(p.tokens * habit.PromptRatio), CompletionTokens: int64(p.calls * habit.CompletionTokens)})
			paid := judge.Usage{Prompt: int64(p.paidTokens * habit.PromptRatio), Completion: int64(p.paidCalls * habit.CompletionTokens)}
			if cost := paid.Cost(m.Model); cost != nil {
				s.tally.CostUSD += *cost
			}
		}
		return err
	})
}
