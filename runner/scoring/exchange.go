package scoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
)

const (
	// mostOutages is how often a call is sent to a server that fails, over about six seconds.
	mostOutages = 8
	// mostGarbled is how often a reply with no verdict is paid for, from a model that mostly gives one.
	mostGarbled     = 6
	mostCuts        = 3
	mostShortenings = 8
	mostAdjustments = 8
	// longestRefusal is how long a provider may refuse every call before a probe tells whether the unit or the model is at fault.
	longestRefusal = 3 * time.Minute
)

// exchange is one question put to a model, as often as it takes.
type exchange struct {
	*asker
	model    *model
	question *judge.Question
	key      string
	tokens   int // an estimate of the prompt's
	// isProbe is true for the call that tells an outage from a bad unit.
	isProbe bool

	provider  judge.Provider
	allowed   bool // it holds a call of the allowance that is not yet paid for
	shortened bool
	sent      time.Time
	faults    [judge.Fatal + 1]int
	cuts      int
}

// run returns the last reply and its row, which says whether it was of use. Its error stops the job.
func (x *exchange) run() (reply judge.Reply, row results.Verdict, err error) {
	x.provider, err = x.engine.open(x.model.name, x.model.endpoint)
	if err != nil {
		return reply, row, err
	}
	for again := true; again && err == nil; {
		var failure *judge.Failure
		reply, row, failure, err = x.attempt()
		if err != nil {
			break
		}
		if failure == nil {
			again = x.review(reply, &row)
		} else {
			again, err = x.recover(failure, &row)
			if again || err != nil {
				continue
			}
		}
		x.count(tallyOf(row))
		if !x.isProbe {
			x.count(Tally{Calls: 1})
		}
		row.Message = results.Text(x.Settings.Scrub(string(row.Message)))
		x.log.add(row)
	}
	return reply, row, err
}

func (x *exchange) row() results.Verdict {
	return results.Verdict{
		Key: x.key, CaseKey: x.caseLog.key, Reusable: !x.Fresh && !x.isProbe, Reserved: x.dailyBudget.limited(), CreatedAt: time.Now(),
		Monitor: results.Text(x.Monitor.Name), Evaluator: results.Text(x.evaluator), UnitID: results.Text(x.unitID), RunID: results.Text(x.RunID),
		Model: x.model.Model.Model, Instructions: results.Text(x.question.Instructions), Prompt: results.Text(x.question.Prompt),
		Shortened: x.shortened, EstimatedTokens: int64(x.tokens),
	}
}

// worstCost allows for text that takes more tokens than estimated, and for the longest reply.
func (x *exchange) worstCost() float64 {
	return *cmp.Or(judge.Usage{Prompt: int64(x.tokens)*3/2 + 200, Completion: int64(x.question.MaxTokens)}.Cost(x.model.Model), new(0.0))
}

// attempt sends the question once, within the budget.
func (x *exchange) attempt() (reply judge.Reply, row results.Verdict, failure *judge.Failure, err error) {
	if x.sent.IsZero() && !x.isProbe && x.model.health.failing() {
		err = x.confirmAlive(time.Now())
	}
	if err == nil && !x.allowed && !x.isProbe {
		err = x.Allowance.take(x.Monitor)
		x.allowed = true
	}
	worst := x.worstCost()
	if err == nil {
		err = x.dailyBudget.reserve(worst)
	}
	if err != nil {
		return reply, row, nil, err
	}
	x.log.keepUp()
	reply, failure, err = x.send()
	row = x.row()
	row.LatencyMS = float64(time.Since(x.sent).Microseconds()) / 1000
	spent := 0.0
	switch {
	case err == nil && failure == nil:
		row = withReply(row, reply, x.model, 1)
		x.allowed = false
		spent = costOf(row)
		x.model.health.answered()
	case x.ctx.Err() != nil && !x.sent.IsZero(), failure != nil && failure.Fault == judge.TimedOut:
		spent = worst // the provider may have answered, and charged, after all
	}
	x.dailyBudget.settle(worst, spent)
	return reply, row, failure, err
}

func (x *exchange) send() (reply judge.Reply, failure *judge.Failure, err error) {
	if bulk, ok := x.provider.(judge.InWarehouse); ok {
		x.sent = time.Now()
		reply, err = x.sendWithOthers(bulk)
	} else {
		ticket, stopped := x.model.limiter.Wait(x.running, x.tokens)
		if stopped != nil {
			return reply, nil, stopped
		}
		defer func() { ticket.Done(reply, failure) }()
		if !x.isProbe {
			x.begun()
		}
		ctx, cancel := context.WithTimeout(x.ctx, x.model.Timeout.Duration)
		defer cancel()
		x.sent = time.Now()
		reply, err = x.provider.(judge.Caller).Call(ctx, &x.question.Request)
	}
	if err == nil {
		return reply, nil, nil
	}
	failure = judge.AsFailure(err)
	// No wait lets a prompt through that is larger than all the tokens of a minute.
	allowed := failure.Limits.TokensPerMinute
	if failure.Fault == judge.RateLimited && allowed > 0 && float64(x.tokens) > allowed {
		failure.Fault = judge.TooLong
	}
	return reply, failure, context.Cause(x.ctx)
}

// review marks the row of a reply that is of no use, and tells whether to ask again.
func (x *exchange) review(reply judge.Reply, row *results.Verdict) (again bool) {
	q := x.question
	m := x.model
	m.replies.Add(1)
	err := unanswered(reply)
	if err == nil {
		err = q.Read(reply)
	}
	switch {
	case err == nil:
		if x.cuts > 0 { // so that its other replies are not paid for twice
			m.room.Store(max(m.room.Load(), int64(q.MaxTokens)))
		}
		return false
	case reply.Stop == judge.CutOff:
		err = x.cutOff()
		x.cuts++
		again = x.cuts < mostCuts
		if again {
			q.MaxTokens *= 4
		}
	case reply.Stop == judge.Interrupted:
		again = x.garbled(true)
	case reply.Stop == judge.Finished:
		again = x.garbled(errors.Is(err, judge.ErrNoVerdict))
		if errors.Is(err, judge.ErrNoVerdict) {
			err = fmt.Errorf("%w: %q", err, judge.Shorten(reply.Text, 0))
		}
	}
	row.Status = results.StatusError
	row.Message = results.Text(err.Error())
	if again {
		row.Status = results.VerdictDiscarded
	}
	return again
}

func (x *exchange) cutOff() error {
	return fmt.Errorf("the reply was cut off at the limit of %d tokens; raise the model's max_tokens", x.question.MaxTokens)
}

func unanswered(reply judge.Reply) error {
	switch reply.Stop {
	case judge.Refused:
		return errors.New(strings.TrimSuffix("the model refused to judge this unit: "+judge.Shorten(reply.Text, 0), ": "))
	case judge.Filtered:
		return errors.New("the provider's content filter withheld the reply")
	case judge.Interrupted:
		return errors.New("the provider broke off the reply before the model had finished")
	default:
		return nil
	}
}

// garbled tells whether to pay for another reply. One that is off the scale is
// likely to be so again, and so is any from a model whose replies mostly fail.
func (x *exchange) garbled(byChance bool) (again bool) {
	x.faults[judge.Malformed]++
	if x.faults[judge.Malformed] > 1 {
		x.question.Temperature = max(x.question.Temperature, 0.4)
	}
	if useless := x.model.useless.Add(1); !byChance || useless > 10 && 2*useless > x.model.replies.Load() {
		return x.faults[judge.Malformed] < 2
	}
	return x.faults[judge.Malformed] < mostGarbled
}

// recover readies the next attempt after a failure. If there is to be none, the
// failure is either the unit's, and goes in the row, or the job's, and is the error.
func (x *exchange) recover(f *judge.Failure, row *results.Verdict) (again bool, err error) {
	if f.Fault == judge.Malformed && !x.isProbe && x.garbled(true) {
		return true, nil
	}
	x.faults[f.Fault]++
	times := x.faults[f.Fault]
	q := x.question
	row.Status = results.StatusError
	row.Message = results.Text(f.Message)
	switch f.Fault {
	case judge.Fatal:
		return false, x.outage(f)
	case judge.Adjusted:
		if times <= mostAdjustments {
			return true, nil
		}
	case judge.RateLimited:
		if f.RetryAfter > longestRefusal {
			return false, x.outage(f)
		}
		if x.model.health.refusedFor() <= longestRefusal {
			return true, x.sleep(cmp.Or(f.RetryAfter, backOff(times+2)))
		}
	case judge.Unavailable:
		x.model.health.failed()
		if times < mostOutages && f.RetryAfter <= longestRefusal {
			return true, x.sleep(max(f.RetryAfter, backOff(times)))
		}
	case judge.TooLong:
		if q.Shorter == nil && !x.isProbe {
			row.Status = results.VerdictTooLong
			return false, nil
		}
		if !x.isProbe && times <= mostShortenings {
			if shorter := q.Shorter(len(q.Prompt) / 2); len(shorter) < len(q.Prompt) {
				q.Prompt = shorter
				x.shortened = true
				x.tokens = q.Tokens()
				return true, nil
			}
		}
	case judge.TimedOut:
		f.Message = fmt.Sprintf("the model did not answer within its timeout of %v", x.model.Timeout.Duration)
		row.Message = results.Text(f.Message)
	case judge.BadRequest:
		if x.cuts > 0 { // more room than the model has
			q.MaxTokens /= 4
			row.Message = results.Text(x.cutOff().Error())
		}
	case judge.Malformed: // the model is there, and did answer
		return false, nil
	case judge.Blocked:
	}
	if x.isProbe {
		return false, x.outage(f)
	}
	return false, x.confirmAlive(x.sent)
}

func (x *exchange) outage(f *judge.Failure) error {
	return fmt.Errorf("the model %s (%s) failed: %s", x.model.name, x.provider.Name(), x.Settings.Scrub(f.Message))
}

func backOff(times int) time.Duration {
	longest := 60 * time.Millisecond << min(times-1, 9)
	return longest/2 + rand.N(longest/2)
}

func (x *exchange) sleep(wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-x.running.Done():
		return context.Cause(x.running)
	}
}
