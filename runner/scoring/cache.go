package scoring

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
)

// mostTries is in how many runs a call that fails is tried.
const mostTries = 3

// asker answers the questions of one case.
type asker struct {
	*session
	caseLog           *caseLog
	evaluator, unitID string
	// begun lets the next case start.
	begun func()
}

// ask pays for a question only if neither the log nor another unit has its answer.
func (a *asker) ask(q *judge.Question) (judge.Answer, error) {
	m := a.models[q.Model]
	key := judge.Hash(a.caseLog.key, m.fingerprint, q.Variant)
	var c *call
	var asked bool
	a.locked(func() {
		c, asked = a.caseLog.calls[key]
		if !asked {
			c = &call{done: make(chan struct{})}
			a.caseLog.calls[key] = c
		}
	})
	if !asked {
		defer close(c.done)
		c.reply, c.answer, c.err = a.answer(m, q, key)
		a.fail(c.err)
		return c.answer, c.err
	}
	a.begun()
	<-c.done
	answer := c.answer
	answer.Cached = true
	if c.err == nil && answer.Failure == nil {
		a.count(Tally{CacheHits: 1})
		if err := q.Read(c.reply); err != nil {
			answer.Failure = &judge.Failure{Fault: judge.Malformed, Message: err.Error()}
		}
	} else if a.DryRun && c.err != nil {
		a.count(Tally{CacheHits: 1})
	}
	return answer, c.err
}

func (a *asker) answer(m *model, q *judge.Question, key string) (judge.Reply, judge.Answer, error) {
	var failedIn []results.Text
	var failed, submitted *results.Verdict
	batched := false
	for i, row := range a.caseLog.logged {
		switch {
		case row.Key != key:
		case row.Status == results.StatusOK && q.Read(replyIn(row)) == nil:
			a.count(Tally{CacheHits: 1})
			return replyIn(row), answerIn(row, true), nil
		case row.Status == results.VerdictTooLong && q.Shorter == nil:
			return judge.Reply{}, answerIn(row, true), nil
		case row.Status == results.StatusError && row.RunID != "" && !slices.Contains(failedIn, row.RunID):
			failed = &a.caseLog.logged[i]
			failedIn = append(failedIn, row.RunID)
		case row.Status == results.VerdictSubmitted:
			submitted = &a.caseLog.logged[i]
		case row.BatchTag != "":
			batched = true
		}
	}
	if a.RunID != "" && (len(failedIn) >= mostTries && !a.RetryAll || slices.Contains(failedIn, results.Text(a.RunID))) {
		answer := answerIn(*failed, true)
		answer.Retry = len(failedIn) < mostTries
		return judge.Reply{}, answer, nil
	}
	if a.Batch && submitted != nil && !batched && a.waiting(string(submitted.BatchTag)) {
		a.count(Tally{Pending: 1})
		return judge.Reply{}, judge.Answer{}, ErrPending
	}
	q.MaxTokens = cmp.Or(q.MaxTokens, int(m.room.Load()))
	q.Temperature = max(q.Temperature, *cmp.Or(m.Temperature, new(0.0)))
	x := &exchange{asker: a, model: m, question: q, key: key, tokens: q.Tokens()}
	// A call that a batch has failed to answer is made directly.
	inBatch := a.Batch && m.Batch && !batched
	switch {
	case a.DryRun:
		return judge.Reply{}, judge.Answer{}, x.predictCall(inBatch)
	case inBatch:
		return judge.Reply{}, judge.Answer{}, x.enqueue()
	}
	reply, row, err := x.run()
	answer := answerIn(row, false)
	answer.Retry = answer.Failure != nil && len(failedIn)+1 < mostTries
	return reply, answer, err
}

func replyIn(row results.Verdict) judge.Reply {
	reply := judge.Reply{Text: string(row.Reply)}
	if row.Chances != "" {
		_ = json.Unmarshal([]byte(row.Chances), &reply.Chances) // Assay wrote it
	}
	return reply
}

func answerIn(row results.Verdict, cached bool) judge.Answer {
	answer := judge.Answer{
		Key: row.Key, Model: row.Model, CostUSD: row.CostUSD, Shortened: row.Shortened, Cached: cached,
		Usage:   judge.Usage{Prompt: row.PromptTokens, CacheRead: row.CachedTokens, Completion: row.CompletionTokens},
		Latency: time.Duration(row.LatencyMS * float64(time.Millisecond)),
	}
	switch row.Status {
	case results.VerdictTooLong:
		answer.Failure = &judge.Failure{Fault: judge.TooLong, Message: string(row.Message)}
	case results.StatusError:
		answer.Failure = &judge.Failure{Fault: judge.BadRequest, Message: string(row.Message)}
	}
	return answer
}

// withReply adds a reply, and what it cost, to a row.
func withReply(row results.Verdict, reply judge.Reply, m *model, share float64) results.Verdict {
	if reply.Usage == (judge.Usage{}) { // the server does not count tokens
		reply.Usage = judge.Usage{Prompt: row.EstimatedTokens, Completion: int64(judge.EstimateTokens(reply.Text))}
	}
	row.Status = results.StatusOK
	row.Model = cmp.Or(reply.Model, row.Model)
	row.Reply = results.Text(reply.Text)
	row.PromptTokens = reply.Usage.Prompt
	row.CachedTokens = reply.Usage.CacheRead
	row.CompletionTokens = reply.Usage.Completion
	if cost := reply.Usage.Cost(m.Model); cost != nil {
		row.CostUSD = new(*cost * share)
	}
	if len(reply.Chances) > 0 {
		chances, _ := json.Marshal(reply.Chances)
		row.Chances = results.Text(chances)
	}
	return row
}

func tallyOf(row results.Verdict) Tally {
	return Tally{PromptTokens: row.PromptTokens, CompletionTokens: row.CompletionTokens, CostUSD: costOf(row)}
}

func costOf(row results.Verdict) float64 { return *cmp.Or(row.CostUSD, new(0.0)) }
