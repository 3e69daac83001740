package conformance

import (
	"database/sql/driver"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/sql/compile"
)

const tokensCheck = "agent = 'logged'\ncheck = { name = 'tokens', type = 'sql', sql = 'prompt_tokens' }\n"

// logged is a row of the table log, in which everything is text.
type logged struct{ id, created, tokens, payload string }

var logColumns = []dialects.Column{
	{Name: "id", Type: dialects.Text}, {Name: "created", Type: dialects.Text},
	{Name: "tokens", Type: dialects.Text}, {Name: "payload", Type: dialects.Text},
}

func eachLog(t *testing.T, test func(*testing.T, *fixture)) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		f.createTable("log", logColumns)
		test(t, f)
	})
}

func (f *fixture) log(rows ...logged) {
	f.t.Helper()
	var values [][]driver.Value
	for _, row := range rows {
		values = append(values, []driver.Value{row.id, row.created, row.tokens, unlessZero(row.payload)})
	}
	f.appendRows("log", logColumns, values)
}

// mapLog makes the table the agent logged.
func (f *fixture) mapLog(spanID, startTime, further string) {
	f.t.Helper()
	f.configure("[agents.logged]\ntable = '@.log'\n[agents.logged.columns]\nspan_id = '" + spanID + "'\nstart_time = '" + startTime + "'\n" + further)
}

func onTheSecond(clock string) string { return "2026-03-02 " + clock + ":00" }

func TestAValueThatAMappingFailsOnIsNull(t *testing.T) {
	eachLog(t, func(t *testing.T, f *fixture) {
		const secret = "sk-proj-AAAAbbbb1111CCCCdddd2222EEEE"
		f.log(
			logged{"1", onTheSecond("09:10"), "5", ""},
			logged{"2", onTheSecond("10:10"), "oops " + secret, ""},
			logged{"3", onTheSecond("10:20"), "7", `{"n": "8"}`},
		)
		f.mapLog("id", "created", "prompt_tokens = 'cast(tokens as integer)'")
		for name, now := range map[string]string{"span": "12:00", "trace": "09 12:00"} { // in lookback, and past it
			m := f.monitor(name, tokensCheck+"scope = '"+name+"'")
			report := f.runAt(m, now)
			f.expect("select trace_id, status, value from @.scores where monitor = '"+name+"'", "1|ok|5", "2|not_applicable|-", "3|ok|7")
			f.expectNote(report, `agents.logged.columns.prompt_tokens = "cast(tokens as integer)"`, "have NULL there", "oops")
			if strings.Contains(string(report.Message), secret) {
				t.Errorf("the note has the key: %s", report.Message)
			}
		}
		if again := f.runAt(f.monitor("span", tokensCheck), "12:00"); again.Buckets != 0 {
			t.Errorf("%d buckets were due again", again.Buckets)
		}

		f.log(logged{"4", onTheSecond("10:30"), "1", `{"n": "many"}`})
		f.mapLog("id", "created", "prompt_tokens = 'cast({{payload.n}} as integer)'")
		f.runAt(f.monitor("path", tokensCheck), "12:00")
		f.expect("select trace_id, value from @.scores where monitor = 'path'", "1|-", "2|-", "3|8", "4|-")
	})
}

func TestARowWithNoReadableTimeOrIDIsNotASpan(t *testing.T) {
	eachLog(t, func(_ *testing.T, f *fixture) {
		f.log(
			logged{"1", onTheSecond("10:10"), "5", ""},
			logged{"2", "n/a", "6", ""},
			logged{"3", "2026-13-45 10:10:00", "7", ""},
			logged{"four", onTheSecond("10:10"), "8", ""},
			logged{"five", "2020-01-01 10:10:00", "9", ""},
		)
		for name, startTime := range map[string]string{"text": "created", "cast": "cast(created as timestamp)"} {
			f.mapLog("cast(id as integer)", startTime, "prompt_tokens = 'tokens'")
			f.expectNote(f.runAt(f.monitor(name, tokensCheck), "12:00"), "columns.start_time", "columns.span_id", "are not spans")
			f.expect("select trace_id, value from @.scores where monitor = '"+name+"'", "1|5")
		}
	})
}

func TestAnyNumberOfUnclearTimesAreLeftOutWithNoSearch(t *testing.T) {
	eachLog(t, func(t *testing.T, f *fixture) {
		rows := []logged{{"good", onTheSecond("10:10"), "5", ""}}
		for _, text := range numbered("day ", 600) {
			rows = append(rows, logged{text, text, "6", ""})
		}
		f.log(rows...)
		f.mapLog("id", "created", "prompt_tokens = 'tokens'")
		f.expectNote(f.runAt(f.monitor("m", tokensCheck), "12:00"), "is not a clear time")
		f.expect("select trace_id from @.scores", "good")
	})
}

func TestABadSourceRowAloneInItsDaysStopsNothing(t *testing.T) {
	eachLog(t, func(_ *testing.T, f *fixture) {
		f.log(logged{"1", "2026-02-01 10:10:00", "5", ""}, logged{"2", onTheSecond("10:10"), "1e99", ""})
		m := f.monitor("m", "agent = 'logged'\ncheck = { type = 'sql', sql = 'coalesce(prompt_tokens, -1)' }")
		f.mapLog("id", "created", "prompt_tokens = 'tokens'")
		f.expectNote(f.runAt(m, "12:00"), "columns.prompt_tokens")
		f.expect("select trace_id, value from @.scores", "2|-1")
	})
}

func TestAMappingAndACheckCanFailInOneRun(t *testing.T) {
	eachLog(t, func(_ *testing.T, f *fixture) {
		f.log(
			logged{"1", onTheSecond("10:10"), "5", `{"retries": "1"}`},
			logged{"2", onTheSecond("10:10"), "n/a", `{"retries": "1"}`},
			logged{"3", onTheSecond("10:10"), "7", `{"retries": "oops"}`},
		)
		f.mapLog("id", "created", "attributes = 'payload'\noutput = 'cast(tokens as integer)'")
		report := f.runAt(f.monitor("m", "agent = 'logged'"+retriesCheck), "12:00")
		f.expectNote(report, "columns.output", `check[0] "retries"`)
		f.expect("select trace_id, status, output from @.scores", "1|ok|5", "2|ok|-", "3|error|7")
	})
}

func TestAMappingThatIsWrongForEveryRowFailsTheRun(t *testing.T) {
	eachLog(t, func(_ *testing.T, f *fixture) {
		var rows []logged
		for i, text := range numbered("text", 40) {
			rows = append(rows, logged{strconv.Itoa(i), onTheSecond("10:10"), text, "same"})
		}
		f.log(rows...)
		for _, column := range []string{"tokens", "payload"} {
			f.mapLog("id", "created", "prompt_tokens = 'cast("+column+" as integer)'")
			f.expectFailure(f.monitor("m", tokensCheck), "agents.logged.columns.prompt_tokens")
			f.mapLog("id", column, "")
			f.expectFailure(f.monitor("m", tokensCheck), "agents.logged.columns.start_time", "is not a clear time")
			f.mapLog("id", "cast("+column+" as timestamp)", "")
			f.expectFailure(f.monitor("m", tokensCheck), "agents.logged.columns.start_time")
		}
		f.expect("select count(*) from @.metrics", "0")
	})
}

func TestAMappingWithTooManyBadValuesFailsTheRunAndLosesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.createTable("log", logColumns)
	f.mapLog("id", "created", "prompt_tokens = 'cast(tokens as integer)'")
	add := func(values []string) {
		var rows []logged
		for _, value := range values {
			rows = append(rows, logged{value, onTheSecond("10:10"), value, ""})
		}
		f.log(rows...)
	}
	add(numbered("", 1000))
	m := f.monitor("m", tokensCheck)
	f.run(m, runner.Options{Now: at("11:30")})
	add(numbered("text", 300))
	f.expectFailure(m, "agents.logged.columns.prompt_tokens", "too many different values")
	f.expect("select sum(scored) from @.metrics", "1000")
}

func TestASurveyNamesEachMappingThatSomeRowsDoNotFit(t *testing.T) {
	eachLog(t, func(t *testing.T, f *fixture) {
		f.log(
			logged{"1", onTheSecond("10:10"), "5", "{}"},
			logged{"2", onTheSecond("10:10"), "n/a", "{broken"},
			logged{"3", onTheSecond("10:10"), "", ""},
			logged{"4", "never", "5", "{}"},
		)
		f.mapLog("id", "created", "attributes = 'payload'\nlatency_ms = 'tokens'\nprompt_tokens = 'cast(tokens as integer)'")
		agent, err := f.Project.Settings.Agent("logged")
		f.must(err)
		source, err := compile.NewSource(f.store.Warehouse, f.store.Schema, agent)
		f.must(err)
		f.must(source.Bind(f.ctx, f.store.Database()))
		survey, err := source.Survey(f.ctx, f.store.Database())
		f.must(err)
		told, err := source.Unreadable(f.ctx, f.store.Database(), survey.Range())
		f.must(err)
		for _, fault := range source.Faults() {
			told = append(told, fault.String())
		}
		for _, fragment := range []string{
			`latency_ms = "tokens" is not a number in 1 row`, `attributes = "payload" is not JSON in 1 row`,
			`prompt_tokens = "cast(tokens as integer)" cannot be read`, `start_time = "created" cannot be read`,
		} {
			if !strings.Contains(strings.Join(told, "\n"), fragment) {
				t.Errorf("nothing says %q: %q", fragment, told)
			}
		}
		if survey.Spans != 3 || len(told) != 4 {
			t.Errorf("%d spans, and %q", survey.Spans, told)
		}
	})
}
