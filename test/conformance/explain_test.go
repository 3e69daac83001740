package conformance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/service/servicetest"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
)

func marchHour(i int) time.Time { return time.Date(2026, 3, 2, i, 0, 0, 0, time.UTC) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type toolAgent struct {
	*service.Session
	Store *store.Store
}

// newToolAgent has 30 traces an hour, each a root, a tool call and an answer. In the
// last hour, the third of them that call the tool search get a bad answer.
func newToolAgent(t *testing.T, backend testutil.Backend, hours int, files map[string]string) *toolAgent {
	dir := t.TempDir()
	options := backend.New(t)
	files["assay.toml"] = fmt.Sprintf("[warehouse]\nschema = %q\n", options.Schema) + files["assay.toml"]
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o755))
		must(0, os.WriteFile(path, []byte(text), 0o600))
	}
	p := must(config.Load(config.Options{Dir: dir}))
	s := backend.StoreAt(t, options)
	must(0, p.Problems().Err())
	must(s.SaveSpans(t.Context(), func(yield func(*trace.Span, error) bool) {
		for i := range 30 * hours {
			id := fmt.Sprint("t", i)
			tool := "lookup"
			output := "[[verdict=5]] good"
			if i%3 == 0 {
				tool = "it's search"
				if i/30 == hours-1 {
					output = "[[verdict=1]] bad"
				}
			}
			for step, span := range []trace.Span{
				{Kind: trace.KindAgent, ConversationID: "c" + id, Attributes: fmt.Sprintf(`{"user":{"plan":"p%d"},"tags":["x","y%d"]}`, i%2, i%5)},
				{Kind: trace.KindTool, Name: tool},
				{Kind: trace.KindLLM, Model: fmt.Sprint("m", i%2), Output: &output, SystemPrompt: new("Be good.")},
			} {
				span.Agent = "bot"
				span.TraceID = id
				span.SpanID = fmt.Sprint("s", step)
				span.Task = "answer"
				span.StartTime = marchHour(i / 30).Add(time.Duration(step) * time.Second)
				if !yield(&span, nil) {
					return
				}
			}
		}
	}))
	return &toolAgent{servicetest.Session(t, p, s), s}
}

// backfillHours backfills some hours, as soon as they are finished.
func backfillHours(t *testing.T, r *toolAgent, monitor string, from, to int) []alert.Change {
	return must(r.Run(t.Context(), must(r.Project.Monitor(monitor)), runner.Options{From: marchHour(from), To: marchHour(to), Now: marchHour(to + 1)})).Alerts
}

const goodAnswers = `agent = "bot"
filters = [{ field = "kind", op = "=", value = "llm" }]
check = [{ name = "good", type = "keywords", required = ["good"] }]
`

func TestEveryScopeIsExplained(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		files, scopes := map[string]string{}, []string{"span", "task", "trace", "conversation"}
		for _, scope := range scopes {
			files["monitors/"+scope+".toml"] = goodAnswers + "scope = '" + scope + "'\nalert = [{ metric = 'pass_rate', op = '<', threshold = 0.8 }]"
		}
		r := newToolAgent(t, backend, 4, files)
		for _, scope := range scopes {
			const want = "Units with tool=it's search changed: their pass rate went from 100% to 0%, against 100% for the others. That accounts for 100% of the change."
			changes := backfillHours(t, r, scope, 0, 4)
			if len(changes) != 1 || changes[0].Cause != want || len(changes[0].Examples) != 3 || *changes[0].Examples[0].Passed {
				t.Fatalf("%s: %+v", scope, changes)
			}
			stored := must(r.Store.Alert(t.Context(), changes[0].AlertID))
			if e := must(r.Explain(t.Context(), stored)); stored.Cause != want || len(e.Causes) != 1 || e.Baseline.Units != 90 || e.During.Units != 30 || e.Fields != 4 {
				t.Errorf("%s: stored %q, and %+v", scope, stored.Cause, e)
			}
		}
	})
}

func TestACauseHoldsNoCredential(t *testing.T) {
	t.Parallel()
	r := newToolAgent(t, testutil.DuckDB, 4, map[string]string{"monitors/m.toml": goodAnswers + "alert = [{ op = '<', threshold = 0.8 }]"})
	must(0, r.Store.Database().Exec(t.Context(), `update assay.spans set name = 'any', attributes = '{"api_key": "' || md5(name) || '"}' where kind = 'tool'`))
	if cause := string(backfillHours(t, r, "m", 0, 4)[0].Cause); !strings.Contains(cause, "attributes.api_key=") || regexp.MustCompile("[0-9a-f]{32}").MatchString(cause) {
		t.Error(cause)
	}
}

func TestAnomalyAcrossRuns(t *testing.T) {
	testenv.SkipIfShort(t, "runs a monitor many times")
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		conditions := "alert = [{ op = 'anomalous', metric = '" + strings.Join(monitors.Metrics, "' }, { op = 'anomalous', metric = '") + "' }]"
		r := newToolAgent(t, backend, 52, map[string]string{"monitors/m.toml": goodAnswers + "segments = ['model']\n" + conditions})
		m := r.Project.Monitors[0]
		if changes := backfillHours(t, r, "m", 0, 40); len(changes) > 0 || len(must(r.Learning(t.Context(), m))) != 9 {
			t.Fatalf("all should be learning: %+v", changes)
		}
		if changes := backfillHours(t, r, "m", 40, 51); len(changes) > 0 || len(must(r.Learning(t.Context(), m))) != 0 {
			t.Fatalf("all should be quiet: %+v", changes)
		}
		var opened []string
		for _, change := range backfillHours(t, r, "m", 51, 52) {
			if change.Segment == results.WholeBucket && change.Send {
				opened = append(opened, change.Metric)
			}
		}
		if got := strings.Join(opened, " "); got != "mean min stddev pass_rate" {
			t.Errorf("opened %q", got)
		}
		if changes := backfillHours(t, r, "m", 45, 52); len(changes) > 0 {
			t.Errorf("testing again: %+v", changes)
		}
		expectations := must(r.Store.Expectations(t.Context(), results.ExpectationFilter{Monitor: "m", Alert: "good-pass_rate"}))
		if last := expectations[len(expectations)-1]; len(expectations) != 3*52 || last.State != "low" || last.Observed >= *last.ExpectedLow {
			t.Errorf("%d expectations, the last %+v", len(expectations), last)
		}
		stored := must(r.Store.Alerts(t.Context(), results.AlertFilter{}))
		for _, replayed := range must(r.Backtest(t.Context(), m)).Alerts {
			if a := must(r.Store.Alert(t.Context(), replayed.AlertID)); a.Summary != replayed.Summary {
				t.Errorf("the backtest says %q, and the runs %q", replayed.Summary, a.Summary)
			}
			stored = stored[1:]
		}
		if len(stored) > 0 {
			t.Errorf("the backtest misses %d alerts", len(stored))
		}
	})
}

func TestAnAlertDoesNotWaitForItsCause(t *testing.T) {
	t.Parallel()
	// Only explaining reads workflow, which fails on every row.
	settings := "[agents.bot]\ntable = 'assay.spans'\ncolumns = { workflow = 'cast(cast(trace_id as integer) as text)' }"
	r := newToolAgent(t, testutil.DuckDB, 2, map[string]string{"assay.toml": settings, "monitors/m.toml": goodAnswers + "alert = [{ op = '<', threshold = 0.8 }]"})
	changes := backfillHours(t, r, "m", 0, 2)
	if len(changes) != 1 || !changes[0].Send || !strings.Contains(string(changes[0].Cause), "the search failed") {
		t.Fatalf("%+v", changes)
	}
	if _, err := r.Explain(t.Context(), changes[0].Alert); err == nil {
		t.Error("explaining was meant to fail")
	}
}

func TestExamplesOfARateThatRose(t *testing.T) {
	t.Parallel()
	monitor := strings.Replace(goodAnswers, `["good"]`, `["bad"]`, 1) + "alert = [{ metric = 'pass_rate', op = '>', threshold = 0.2 }]"
	changes := backfillHours(t, newToolAgent(t, testutil.DuckDB, 1, map[string]string{"monitors/m.toml": monitor}), "m", 0, 1)
	if len(changes) != 1 || len(changes[0].Examples) != 3 || !strings.HasSuffix(*changes[0].Examples[2].Output, "bad") {
		t.Fatalf("%+v", changes)
	}
}

func TestThemes(t *testing.T) {
	t.Parallel()
	server := judgetest.New(t)
	monitor := "agent = 'bot'\njudge = [{ name = 'j', prompt = 'Good? {{output}}', scale = [1, 5] }]\nalert = [{ op = '<', threshold = 4 }]"
	r := newToolAgent(t, testutil.DuckDB, 1, map[string]string{"assay.toml": server.Settings("default"), "monitors/m.toml": monitor})
	a := backfillHours(t, r, "m", 0, 1)[0].Alert
	server.Script(func(judgetest.Call) judgetest.Response {
		return judgetest.Response{Content: `{"themes": [
			{"name": "few", "description": "d", "reasons": [1, 1, 0, 99], "fix": "f"},
			{"name": "many", "description": "d", "reasons": [1, 2, 3, 4, 5], "fix": "f"},
			{"name": "invented", "description": "d", "reasons": [11], "fix": "f"}]}`}
	})
	themes := must(r.Themes(t.Context(), a, ""))
	if len(themes) != 2 || themes[0].Name != "many" || themes[0].Units != 4 || themes[0].Of != 10 || len(themes[0].Examples) != 3 || themes[1].Units != 1 {
		t.Errorf("%+v", themes)
	}
}

// A run must not write over what a person did since it read an alert.
func TestStaleAlertsAreNotSaved(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		ctx := t.Context()
		read := []results.Alert{{AlertID: "a", State: results.AlertOpen, FirstBucket: marchHour(0), LastBucket: marchHour(0), OpenedAt: marchHour(1)}}
		save := func(before []results.Alert) error {
			return s.Transact(ctx, func(tx *store.Tx) error { return tx.SaveAlerts(ctx, read, before) })
		}
		must(0, save(nil))
		must(s.AcknowledgeAlert(ctx, "a", marchHour(2)))
		if err := save(read); !errors.Is(err, store.ErrAlertChanged) {
			t.Errorf("saving: %v", err)
		}
		if all := must(s.Alerts(ctx, results.AlertFilter{})); len(all) != 1 || all[0].State != results.AlertAcknowledged {
			t.Errorf("%+v", all)
		}
	})
}
