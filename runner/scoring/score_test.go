package scoring_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/snowflaketest"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

type (
	call     = judgetest.Call
	response = judgetest.Response
)

const priced = "price = { input = 10, output = 10 }\nmax_tokens = 50\n"

func TestAVerdictIsPaidForOnce(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		r := newRig(t, backend.Store(t), priced+"[budget]\nusd_per_day = 100", "")
		hostile := "it's \\ \x00 ? % 😀 sk-abcdefghijklmnop1234 [[verdict=2]]"
		outputs := append(slices.Repeat(numbered(20), 30), hostile)
		first := r.run(outputs...)
		second := r.run(outputs...)
		if first.err != nil || first.Calls != 21 || first.CacheHits != 580 || len(r.server.Calls()) != 21 || second.Calls != 0 || second.CostUSD != 0 {
			t.Fatalf("%+v (%v), then %+v (%v)", first.Tally, first.err, second.Tally, second.err)
		}
		paid, reused := first.verdicts[600], second.verdicts[600]
		if paid.Cached || !reused.Cached || reused.Value != 2 || reused.PromptTokens != paid.PromptTokens || math.Abs(*reused.CostUSD-*paid.CostUSD) > 1e-12 {
			t.Errorf("%+v, then %+v", paid, reused)
		}
		logged, err := r.job.Store.Verdict(t.Context(), paid.Key)
		if prompt := string(logged.Prompt); err != nil || !strings.Contains(prompt, "😀 [masked credential]") || logged.UnitID != "600" {
			t.Errorf("%+v (%v)", logged, err)
		}
		r.job.DryRun = true
		if predicted := r.run(numbered(25)...); predicted.Calls != 5 || predicted.err != nil {
			t.Errorf("%+v (%v)", predicted.Tally, predicted.err)
		}
	})
}

func TestFreshVerdictsAreNotReused(t *testing.T) {
	r := newRig(t, duck(t), "", "")
	for _, fresh := range []bool{true, false, true} {
		r.job.Fresh = fresh
		r.expect(3, 3, 3)
	}
}

func TestAFailureIsTriedInThreeRuns(t *testing.T) {
	r := newRig(t, duck(t), "", "")
	for run, want := range []struct {
		calls int64
		retry bool
	}{{4, true}, {2, true}, {2, false}, {0, false}} {
		o := r.run("a [[verdict=4]]", "b [[verdict=4]]", "[[verdict=42]]")
		if v := o.verdicts[2]; o.err != nil || o.Calls != want.calls || v.Status != judge.StatusError || v.Retry != want.retry || !strings.Contains(v.Reasoning, `"42"`) {
			t.Errorf("run %d: %d calls, %+v (%v)", run+1, o.Calls, v, o.err)
		}
	}
}

func TestAnOutageUsesNoTries(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusBadRequest, http.StatusServiceUnavailable} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			r := newRig(t, duck(t), "api_key = 'the-secret-key'", "")
			r.server.Script(func(call) response { return response{Status: status, Content: "no good: the-secret-key"} })
			o := r.run(numbered(500)...)
			if o.err == nil || !strings.Contains(o.err.Error(), fmt.Sprintf("status %d: no good", status)) || strings.Contains(o.err.Error(), "the-secret") || len(o.verdicts) > 0 {
				t.Errorf("%d verdicts, and the error %v", len(o.verdicts), o.err)
			}
			if sent := len(r.server.Calls()); sent > 300 {
				t.Errorf("a server that is down got %d requests", sent)
			}
			if _, err := r.job.Store.Verdict(t.Context(), keyOf(t, r)); err == nil {
				t.Error("a try was logged")
			}
		})
	}
}

// keyOf finds the key of the first numbered unit, with a warehouse of its own.
func keyOf(t *testing.T, r *rig) string {
	r.server.Script(nil)
	other := *r
	other.job.Store = testutil.DuckDB.Store(t)
	return other.expect(1, 1, 1).verdicts[0].Key
}

func TestOneBadUnitIsNoOutage(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	for name, c := range map[string]struct {
		keys   string
		answer func(call) response
		want   string
	}{
		"hangs":      {"timeout = '2s'", func(c call) response { <-c.Gone; return response{} }, "timeout of 2s"},
		"rejected":   {"", func(call) response { return response{Status: 400, Content: "odd input"} }, "odd input"},
		"crashes":    {"", func(call) response { return response{Status: 500} }, "status 500"},
		"filtered":   {"", func(call) response { return response{FinishReason: "content_filter"} }, "content filter"},
		"broken off": {"", func(call) response { return response{Content: "Score: 4", FinishReason: "error"} }, "broke off"},
		"cut off":    {"", func(call) response { return response{Content: `{"score":4,"reas`, FinishReason: "length"} }, "limit of 16384 tokens"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, duck(t), c.keys, "")
			r.server.Script(func(sent call) response {
				if strings.Contains(sent.Prompt, "unit 7.") {
					return c.answer(sent)
				}
				return response{}
			})
			o := r.run(numbered(50)...)
			if v := o.verdicts[7]; o.err != nil || r.right(o) != 49 || v.Status != judge.StatusError || !v.Retry || !strings.Contains(v.Reasoning, c.want) {
				t.Fatalf("%d scored, %+v (%v)", r.right(o), v, o.err)
			}
			r.server.Script(nil)
			r.expect(50, 50, 1)
		})
	}
}

func TestFaultsLoseNothing(t *testing.T) {
	r := newRig(t, duck(t), "", "")
	r.server.Script(func(c call) response {
		switch c.Number * 7 % 20 {
		case 0, 1:
			return response{Status: 500}
		case 2:
			return response{Content: "I would rather not answer in JSON."}
		}
		return response{}
	})
	if o := r.run(numbered(400)...); r.right(o) != 400 {
		t.Errorf("%d scored (%v)", r.right(o), o.err)
	}
}

func TestMoreRoomIsRemembered(t *testing.T) {
	r := newRig(t, duck(t), "concurrency = 1", "")
	r.server.Script(func(c call) response {
		if c.Body.Get("max_completion_tokens").Int() < 2000 {
			return response{Content: `{"score":4,"reas`, FinishReason: "length"}
		}
		return response{}
	})
	if o := r.run(numbered(30)...); r.right(o) != 30 || o.Calls > 36 {
		t.Errorf("%d scored with %d calls", r.right(o), o.Calls)
	}
}

func TestRetryAfterIsKept(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	r := newRig(t, duck(t), "", "")
	var refused sync.Map
	r.server.Script(func(c call) response {
		if at, again := refused.Load(c.Prompt); again && time.Since(at.(time.Time)) < 2*time.Second {
			t.Errorf("sent again after %v", time.Since(at.(time.Time)))
		}
		if c.Number > 5 {
			return response{}
		}
		refused.Store(c.Prompt, time.Now())
		return response{Status: 429, Header: map[string]string{"Retry-After": "2"}}
	})
	r.expect(20, 20, 20)
}

func TestOverflow(t *testing.T) {
	for keys, details := range map[string]string{"": `{"shortened":true}`, "inspect = true": `{"inspected":[`} {
		t.Run(keys, func(t *testing.T) {
			r := newRig(t, duck(t), "", keys)
			r.server.Script(func(c call) response {
				if len(c.Prompt) > 5000 {
					return response{Status: 400, Content: "This model's maximum context length is 1250 tokens."}
				}
				return response{}
			})
			long := "[[verdict=4]]" + strings.Repeat(" word", 10_000)
			first := r.run(long)
			sent := len(r.server.Calls())
			for _, o := range []outcome{first, r.run(long)} {
				if v := o.verdicts[0]; v.Value != 4 || !strings.HasPrefix(v.Details, details) || len(r.server.Calls()) != sent {
					t.Errorf("%+v (%v)", v, o.err)
				}
			}
		})
	}
}

func TestCallsGoToUnitsInOrder(t *testing.T) {
	r := newRig(t, duck(t), "[budget]\ncalls_per_run = 30", "")
	for _, done := range []int{30, 60} {
		o := r.expect(70, done, 30)
		if _, last := o.verdicts[done-1]; !errors.Is(o.err, scoring.ErrBudget) || !last {
			t.Errorf("%v; the last unit within the budget was scored: %v", o.err, last)
		}
	}
	r.job.Monitor.Budget.CallsPerRun = new(6)
	r.job.Allowance = scoring.NewAllowance(100)
	r.expect(70, 66, 6)
	r.expect(70, 66, 0)
}

func TestDollarsHoldAcrossRunners(t *testing.T) {
	r := newRig(t, duck(t), priced+"[budget]\nusd_per_day = 0.2", "")
	var spent [4]float64
	var runners sync.WaitGroup
	for i := range spent {
		runner := *r
		runners.Go(func() {
			outputs := numbered(200)
			for n := range outputs {
				outputs[n] += fmt.Sprint(i)
			}
			o := runner.run(outputs...)
			spent[i] = o.CostUSD
			if !errors.Is(o.err, scoring.ErrBudget) {
				t.Errorf("error %v", o.err)
			}
		})
	}
	runners.Wait()
	if total := spent[0] + spent[1] + spent[2] + spent[3] + r.run(numbered(200)...).CostUSD; total > 0.2 || total < 0.19 {
		t.Errorf("$%v was spent of $0.2", total)
	}
}

// What a runner may be spending is in the warehouse before its call goes out, so a crash cannot hide it.
func TestDollarsAreSetAsideFirst(t *testing.T) {
	r := newRig(t, duck(t), priced+"[budget]\nusd_per_day = 0.01", "")
	var beside outcome
	r.server.Script(func(c call) response {
		if other := *r; c.Number == 1 {
			beside = other.run("another unit")
		}
		return response{}
	})
	r.expect(1, 1, 1)
	if beside.Calls != 0 || !errors.Is(beside.err, scoring.ErrBudget) {
		t.Errorf("the other runner made %d calls (%v)", beside.Calls, beside.err)
	}
}

func TestDryRunPredicts(t *testing.T) {
	r := newRig(t, duck(t), priced+"[models.b]\nprovider = 'rule'", "models = ['default', 'b']")
	r.run(numbered(10)...)
	outputs := slices.Repeat(numbered(40), 2)
	r.job.DryRun = true
	predicted := r.run(outputs...)
	r.job.DryRun = false
	if sent := len(r.server.Calls()); sent != 10 || predicted.err != nil || len(predicted.verdicts) > 0 {
		t.Errorf("a dry run sent %d requests (%v)", sent-10, predicted.err)
	}
	actual := r.run(outputs...)
	if predicted.Calls != 60 || actual.Calls != 60 || predicted.CacheHits != actual.CacheHits ||
		math.Abs(float64(predicted.PromptTokens)/float64(actual.PromptTokens)-1) > 0.02 || math.Abs(predicted.CostUSD/actual.CostUSD-1) > 0.02 {
		t.Errorf("predicted %+v, actual %+v", predicted.Tally, actual.Tally)
	}
}

func TestAnInterruptedJobKeepsWhatItPaidFor(t *testing.T) {
	r := newRig(t, duck(t), "", "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tally, err := scoring.NewEngine(r.providers).Score(ctx, r.job, unitsOf(numbered(300)), func(i int, _ *trace.Unit, _ []judge.Verdict) error {
		if i == 20 {
			cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) || tally.Calls == 0 {
		t.Fatalf("%+v (%v)", tally, err)
	}
	r.expect(300, 300, 300-tally.Calls)
}

func TestNoModel(t *testing.T) {
	o := rigWith(t, duck(t), "", "").run("x")
	if _, ok := errors.AsType[monitors.Problems](o.err); !ok || !strings.Contains(o.err.Error(), "add [models.default]") {
		t.Error(o.err)
	}
}

func TestTheRuleReadsTheText(t *testing.T) {
	o := rigWith(t, duck(t), "[models.local]\nprovider = 'rule'", "").run("Your refund was sent to your card this morning.", "Sorry, something went wrong.")
	if good, bad := o.verdicts[0], o.verdicts[1]; !good.Passed || bad.Passed || !strings.Contains(bad.Reasoning, "something went wrong") || bad.Model != monitors.RuleModel {
		t.Errorf("%+v, %+v (%v)", good, bad, o.err)
	}
}

// inWarehouse fails the first row of its first statement.
type inWarehouse struct{ statements *atomic.Int64 }

func (inWarehouse) Name() string { return "a model in the warehouse" }

func (p inWarehouse) CallAll(_ context.Context, _ judge.Warehouse, requests []*judge.Request) ([]judge.Result, error) {
	results := make([]judge.Result, len(requests))
	for i, request := range requests {
		_, verdict, _ := strings.Cut(request.Prompt, "verdict=")
		results[i].Reply.Text = verdict[:1]
	}
	if p.statements.Add(1) == 1 {
		results[0].Err = &judge.Failure{Fault: judge.Unavailable}
	}
	return results, nil
}

func TestCallsAreGatheredIntoStatements(t *testing.T) {
	r := rigWith(t, duck(t), "[models.default]\nprovider = 'cortex'\nmodel = 'm'", "")
	provider := inWarehouse{new(atomic.Int64)}
	r.providers["cortex"] = func(*monitors.Model) (judge.Provider, error) { return provider, nil }
	r.expect(200, 200, 200)
	if provider.statements.Load() != 2 {
		t.Errorf("%d statements, want one, and one for the row that failed", provider.statements.Load())
	}
}

func TestAsk(t *testing.T) {
	r := newRig(t, duck(t), "", "")
	r.server.Script(func(c call) response {
		return response{Content: []string{`{"other":1}`, "```json\n{\"themes\":[\"late\"]}\n```", ""}[min(c.Number, 3)-1]}
	})
	engine := scoring.NewEngine(r.providers)
	for _, calls := range []int64{2, 0} {
		var reply struct{ Themes []string }
		tally, err := engine.Ask(t.Context(), r.job, scoring.Question{Prompt: "Why?", Schema: judge.Object(judge.Key("themes", judge.List(judge.Text())))}, &reply)
		if err != nil || tally.Calls != calls || !slices.Equal(reply.Themes, []string{"late"}) {
			t.Errorf("%+v, %+v (%v)", reply, tally, err)
		}
	}
	if err := engine.Try(t.Context(), scoring.Job{Store: r.job.Store, Settings: r.job.Settings}, "default"); err != nil || len(r.server.Calls()) != 3 {
		t.Error(err)
	}
}

func TestAMeteredWarehouseGetsFewStatements(t *testing.T) {
	t.Parallel()
	account := snowflaketest.NewAccount(t)
	options := dialects.Options{URL: account.URL(), Schema: "assay"}
	r := newRig(t, testutil.Snowflake.StoreAt(t, options), "", "")
	r.server.Script(func(call) response { time.Sleep(100 * time.Millisecond); return response{} })
	account.TakeHistory()
	r.expect(600, 600, 600)
	if sent := account.TakeHistory().Statements; len(sent) != 2 {
		t.Errorf("%d statements, want one to look up and one to save: %.100v", len(sent), sent)
	}
}
