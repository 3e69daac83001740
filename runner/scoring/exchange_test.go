package scoring_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/monitors"
)

func TestAReplyThatIsBrokenOffIsAskedForAgain(t *testing.T) {
	r := newRig(t, duck(t), "", "")
	r.server.Script(func(c call) response {
		if c.Number == 1 {
			return response{Content: "Score: 5", FinishReason: "error"}
		}
		return response{}
	})
	r.expect(1, 1, 2)
	r.expect(1, 1, 0)
}

func TestAUnitOverTheMinutesTokensIsShortenedAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		modelKeys string
		refusal   response
	}{
		"the message tells": {"", response{Status: 429, Content: "Rate limit on tokens per minute (TPM): Limit 7000, Used 0, Requested ~26000."}},
		"a header tells":    {"", response{Status: 429, Header: map[string]string{"X-Ratelimit-Limit-Tokens": "4000"}}},
		"under a ceiling":   {"tokens_per_minute = 7000", response{Status: 429, Content: "Request too large"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, duck(t), c.modelKeys, "")
			r.server.Script(func(sent call) response {
				if len(sent.Prompt) > 20_000 {
					return c.refusal
				}
				return response{}
			})
			outputs := numbered(5)
			outputs[4] += strings.Repeat(" word", 20_000)
			start := time.Now()
			o := r.run(outputs...)
			if o.err != nil || r.right(o) != 5 || o.verdicts[4].Details != `{"shortened":true}` {
				t.Errorf("%d scored, %+v (%v)", r.right(o), o.verdicts[4], o.err)
			}
			if took := time.Since(start); took > 20*time.Second {
				t.Errorf("it took %v", took)
			}
		})
	}
}

// limited refuses, as a rate limit with no figures, each prompt that holds its text.
type limited string

func (limited) Name() string { return "a limited model" }

func (l limited) Call(_ context.Context, request *judge.Request) (judge.Reply, error) {
	if strings.Contains(request.Prompt, string(l)) {
		return judge.Reply{}, &judge.Failure{Fault: judge.RateLimited, Message: "slow down", RetryAfter: 10 * time.Second}
	}
	return judge.Reply{Text: "1"}, nil
}

func TestARateLimitThatNeverEnds(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, model limited, outputs ...string) outcome {
		r := rigWith(t, testutil.DuckDB.Store(t), "[models.default]\nprovider = 'openai'\nmodel = 'm'", "")
		r.providers["openai"] = func(*monitors.Model) (judge.Provider, error) { return model, nil }
		return r.run(outputs...)
	}
	synctest.Test(t, func(t *testing.T) {
		o := run(t, "large", "small", "large")
		if v := o.verdicts[1]; o.err != nil || o.verdicts[0].Status != judge.StatusOK || v.Status != judge.StatusError || !v.Retry {
			t.Errorf("on one unit, it is no error row: %+v (%v)", o.verdicts, o.err)
		}
		o = run(t, "", "small")
		if o.err == nil || len(o.verdicts) > 0 {
			t.Errorf("on every call, it is no outage: %+v (%v)", o.verdicts, o.err)
		}
	})
}
