package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/snowflaketest"
	"github.com/assay/assay/internal/testutil/testenv"
)

const airlineEvaluators = `
agent = "airline"
segments = ["model"]
sample.max = 10

[[judge]]
name = "completion"
template = "task_completion"

[[check]]
name = "brief"
type = "words"
max = 60

[[check]]
name = "is_json"
type = "json_valid"

[[check]]
name = "names_booking"
type = "regex"
pattern = '\b[A-Z0-9]{6}\b'

[[check]]
name = "no_apology"
type = "keywords"
forbidden = ["sorry", "apologize"]

[[alert]]
name = "wordy"
evaluator = "brief"
op = ">"
threshold = 55

[[alert]]
name = "unfinished"
evaluator = "completion"
op = "<"
threshold = 3
for = 2
`

func TestTheAirlineConversationsGiveTheSameResultsOnEveryWarehouse(t *testing.T) {
	testenv.SkipIfShort(t, "runs the program on a lot of data")
	t.Parallel()
	spans := testenv.PublicData(t, "conversations/airline-spans.jsonl.gz")
	model := judgetest.New(t) // which scores by a hash of the prompt, so transcripts must agree too
	var want map[string][]map[string]any
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		w := newWorkspace(t, backend.New(t), map[string]string{
			"assay.toml":                  model.Settings("default"),
			"monitors/spans.toml":         `filters = [{ field = "kind", op = "in", value = ["llm", "tool"] }]` + airlineEvaluators,
			"monitors/conversations.toml": `scope = "conversation"` + airlineEvaluators,
		})
		w.assay("load", spans, "--agent=airline")
		w.assay("run", "--from=2026-03-02", "--to=2026-03-05", "--now=2026-03-05T02:00:00Z")
		const statistics = "version, population, scored, not_applicable, errors, mean, stddev, min_value, max_value, p50, p95, pass_rate, ci_low, ci_high, weight"
		got := map[string][]map[string]any{}
		for table, columns := range map[string]string{
			"scores":          "evaluator, bucket_start, md5(unit_id) as unit, segment, status, value, passed, weight, input, output",
			"metrics":         "evaluator, bucket_start, day, " + statistics,
			"segment_metrics": "evaluator, bucket_start, md5(segment) as part, " + statistics,
			"alerts":          "alert, first_bucket, md5(segment) as part, last_bucket, state, observed, summary",
		} {
			got[table] = w.rows(fmt.Sprintf("select monitor, %s from $.%s order by 1, 2, 3, 4", columns, table))
			if len(got[table]) == 0 {
				t.Errorf("%s is empty", table)
			}
		}
		if want == nil {
			want = got
		} else if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 1e-12)); diff != "" {
			t.Errorf("%.3000s", diff)
		}
	})
}

const variantAgent = `
[agents.support]
table = "public.calls"
[agents.support.columns]
span_id = "{{span_data.span_id}}"
input = "{{span_data.attributes.prompt}}"
output = "span_data:attributes:response::string"
model = "{{span_data.attributes.model}}"
`

const hourlyMonitor = `
agent = "support"
segments = ["model"]
notify = ["ops"]

[[judge]]
name = "helpful"
template = "helpfulness"

[[check]]
name = "brief"
type = "words"
max = 60

[[alert]]
name = "unhelpful"
evaluator = "helpful"
op = "<"
threshold = 3

[[alert]]
name = "drift"
evaluator = "helpful"
op = "anomalous"
`

// variantWorkspace has an empty table of spans, each in one VARIANT, and an hourly monitor of it.
func variantWorkspace(t *testing.T, account *snowflaketest.Account, model string) workspace {
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	t.Cleanup(hook.Close)
	w := newWorkspace(t, dialects.Options{URL: account.URL(), Schema: "assay"}, map[string]string{
		"assay.toml":           fmt.Sprintf("%s\n[channels.ops]\ntype = 'webhook'\nurl = '%s'\n%s", variantAgent, hook.URL, model),
		"monitors/hourly.toml": hourlyMonitor,
	})
	w.assay("query", "--write", "create table public.calls (start_time timestamp_ltz, span_data variant)")
	return w
}

// addCalls adds spans to an hour of 2026-03-02, with a response that sets the judge's score.
func (w workspace) addCalls(hour int, name string, count int, response string) {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf(`('{"span_id": "%s%d", "attributes": {"model": "m%d", "prompt": "Is it''s %[1]s%[2]d \\"free\\"?", "response": "%[4]s"}}')`, name, i, i%2, response)
	}
	w.assay("query", "--write", fmt.Sprintf("insert into public.calls select cast('2026-03-02 %02d:10:00+00:00' as timestamp_ltz), parse_json(column1) from (values %s)", hour, strings.Join(values, ", ")))
}

func TestSnowflakesBillIsSmall(t *testing.T) {
	t.Parallel()
	account := snowflaketest.NewAccount(t)
	w := variantWorkspace(t, account, judgetest.New(t).Settings("default"))
	scan := regexp.MustCompile(`from public\.calls\b`)
	pruned := regexp.MustCompile(`from public\.calls\s+(limit 0|where .*\n.*"START_TIME" >= cast\('2026)`)
	run := func(what string, hour, most int) {
		t.Helper()
		account.TakeHistory()
		w.assay("run", fmt.Sprintf("--now=2026-03-02T%02d:20:00Z", hour))
		var counted []string
		for i, sent := range account.TakeHistory().Statements {
			// The schema's version is checked, and the outbox sent, once for all monitors.
			shared := i == 0 || strings.Contains(sent.SQL, "assay.outbox")
			if !strings.HasPrefix(sent.Tag, `{"app":"assay"`) || !shared && !strings.Contains(sent.Tag, `"monitor":"hourly","run":"`) {
				t.Errorf("%s: the tag %q is on %.80s", what, sent.Tag, sent.SQL)
			}
			if len(scan.FindAllString(sent.SQL, -1)) != len(pruned.FindAllString(sent.SQL, -1)) {
				t.Errorf("%s: no constant range on the source's own column in\n%s", what, sent.SQL)
			}
			if !strings.HasPrefix(sent.SQL, "insert into assay.verdicts") {
				counted = append(counted, fmt.Sprintf("%.90s", strings.Join(strings.Fields(sent.SQL), " ")))
			}
		}
		t.Logf("%s: %d statements", what, len(counted))
		if len(counted) > most {
			t.Errorf("%s: more than %d:\n%s", what, most, strings.Join(counted, "\n"))
		}
	}
	w.addCalls(8, "a", 20, "[[verdict=5]]")
	w.assay("run", "--now=2026-03-02T09:20:00Z")
	run("nothing due", 9, 5)
	w.addCalls(9, "b", 20, "[[verdict=5]]")
	run("an hourly run", 10, 30)
	w.addCalls(9, "late", 1, "[[verdict=5]]")
	w.addCalls(10, "c", 20, "[[verdict=5]]")
	run("an hourly run with a late row", 11, 30)
	w.addCalls(11, "d", 20, "[[verdict=1]]")
	run("an hourly run that opens an alert and sends it", 12, 50)
	run("nothing due, with an alert open", 12, 5)
	if got := w.rows("select count(*) as sent from $.outbox where state = 'sent'"); got[0]["sent"] != 1.0 {
		t.Errorf("got %v", got)
	}
}

func TestCortexJudgesInTheWarehouse(t *testing.T) {
	t.Parallel()
	account := snowflaketest.NewAccount(t)
	model := judgetest.New(t)
	model.Script(func(call judgetest.Call) judgetest.Response {
		if strings.Contains(call.Prompt, "poison") {
			return judgetest.Response{Status: http.StatusBadRequest, Body: "this row was refused"}
		}
		return judgetest.Response{}
	})
	w := variantWorkspace(t, account, "[models.default]\nprovider = 'cortex'\nmodel = 'llama3.3-70b'\nprice = { input = 1.0, output = 1.0 }")
	w.addCalls(8, "a", 60, "[[verdict=4]]")
	w.addCalls(8, "b", 1, "poison")
	const now = "--now=2026-03-02T09:20:00Z"
	refused := func(w workspace, advice string, args ...string) {
		t.Helper()
		if stdout, stderr, err := w.try(args...); err == nil || !strings.Contains(stdout+stderr, advice) {
			t.Errorf("got %v, want %q in\n%s%s", err, advice, stdout, stderr)
		}
	}
	refused(w, "GRANT DATABASE ROLE SNOWFLAKE.CORTEX_USER", "run", now)
	account.ModelURL = model.URL
	account.Save()
	refused(w, "check the model's name", "run", now)

	account.Models = []string{"llama3.3-70b"}
	account.Parameters = map[string]string{"AI_SQL_ERROR_HANDLING_USE_FAIL_ON_ERROR": "true"}
	account.Save()
	account.TakeHistory()
	w.assay("run", now)
	statements := 0
	for _, sent := range account.TakeHistory().Statements {
		if strings.Contains(sent.SQL, "ai_complete(") {
			statements++
			if strings.Contains(sent.SQL, "free") || !strings.Contains(sent.SQL, "response_format") || !strings.Contains(sent.Tag, "hourly") {
				t.Errorf("under the tag %s:\n%s", sent.Tag, sent.SQL)
			}
		}
	}
	t.Logf("%d statements for 61 prompts", statements)
	if statements > 6 {
		t.Error("too many")
	}
	want := []map[string]any{{"scored": 60.0, "errors": 1.0, "mean": 4.0, "priced": true}}
	const metrics = "select scored, errors, mean, cost_usd > 0 as priced from $.metrics where evaluator = 'helpful' and population > 0"
	if diff := cmp.Diff(want, w.rows(metrics), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Error(diff)
	}
	before := len(model.Calls())
	w.assay("run", now, "--from=2026-03-02T08:00:00Z")
	for _, call := range model.Calls()[before:] {
		if strings.Contains(call.Prompt, "[[verdict=4]]") {
			t.Fatal("a verdict was paid for twice")
		}
	}

	w.URL = "duckdb:local.duckdb"
	w.write("assay.toml", "[channels.ops]\ntype = 'webhook'\nurl = 'http://127.0.0.1:1'\n[models.default]\nprovider = 'cortex'\nmodel = 'llama3.3-70b'")
	w.write("spans.jsonl", `{"span_id": "s", "start_time": "2026-03-02T08:10:00Z", "input": "Hi", "output": "Hello"}`)
	w.assay("load", "spans.jsonl", "--agent=support")
	refused(w, "runs only on a Snowflake warehouse", "run", now)
}

func TestASnowflakeSourceIsOnlyReadAndStillHasCortex(t *testing.T) {
	t.Parallel()
	account := snowflaketest.NewAccount(t)
	account.ModelURL = judgetest.New(t).URL
	account.Models = []string{"llama3.3-70b"}
	account.Save()
	traces := variantWorkspace(t, account, "")
	traces.addCalls(8, "a", 20, "[[verdict=4]]")
	agent := strings.Replace(variantAgent, "\ntable", "\nsource = 'lake'\ntable", 1)
	w := newWorkspace(t, testutil.Postgres.New(t), map[string]string{
		"assay.toml": fmt.Sprintf("%s\n[sources.lake]\nurl = %q\n[models.default]\nprovider = 'cortex'\nmodel = 'llama3.3-70b'\n%s",
			agent, account.URL(), notifytest.Start(t, "webhook").TOML("ops")),
		"monitors/hourly.toml": hourlyMonitor,
	})
	account.TakeHistory()
	w.assay("run", "--now=2026-03-02T09:20:00Z")

	want := []map[string]any{{"scored": 20.0, "mean": 4.0}}
	if diff := cmp.Diff(want, w.rows("select scored, mean from $.metrics where evaluator = 'helpful' and population > 0")); diff != "" {
		t.Error(diff)
	}
	sent := account.TakeHistory().Statements
	for _, statement := range sent {
		isQuery := strings.HasPrefix(statement.SQL, "select") || strings.HasPrefix(statement.SQL, "with") || strings.HasPrefix(statement.SQL, "--")
		if !isQuery || !strings.Contains(statement.Tag, "hourly") {
			t.Errorf("under the tag %s:\n%s", statement.Tag, statement.SQL)
		}
	}
	if len(sent) == 0 || len(sent) > 12 {
		t.Errorf("%d statements", len(sent))
	}
}

// With UPDATE=1 this rewrites the files. Read what changed against Snowflake's reference.
func TestSnowflakesSQLForEachExample(t *testing.T) {
	t.Parallel()
	root := testenv.Root(t)
	examples, _ := filepath.Glob(filepath.Join(root, "monitors", "examples", "*.toml"))
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	w := newWorkspace(t, dialects.Options{URL: "duckdb:unused.duckdb", Schema: "assay"}, nil)
	for _, example := range examples {
		name := strings.TrimSuffix(filepath.Base(example), ".toml")
		got := w.assay("compile", name, "--project="+root, "--dialect=snowflake", "--now=2026-03-09T12:30:00Z")
		golden := filepath.Join(root, "testdata", "golden", "snowflake", name+".sql")
		if os.Getenv("UPDATE") != "" {
			workspace{t, dialects.Options{}}.write(golden, got)
		}
		want, _ := os.ReadFile(golden)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s:\n%s", golden, diff)
		}
	}
}
