package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/runner/scoring"
)

const (
	lowAlert     = "\n[[alert]]\nname = 'low'\nevaluator = 'rated'\nop = '<'\nthreshold = 3\n"
	anomalyAlert = "\n[[alert]]\nname = 'fell'\nevaluator = 'rated'\nop = 'anomalous'\n"
)

// hour counts from the start of 2 March 2026.
func hour(i int) time.Time { return at("00:00").Add(time.Duration(i) * time.Hour) }

// after is the options of the run that takes the hours before one.
func after(hours int) runner.Options { return runner.Options{Now: hour(hours).Add(20 * time.Minute)} }

// hourly inserts some replies in each hour from first up to end, with the verdicts in turn.
func (f *fixture) hourly(first, end, units int, verdicts ...int) {
	f.t.Helper()
	var spans []trace.Span
	for h := first; h < end; h++ {
		for i := range units {
			id := fmt.Sprintf("h%d-%d", h, i)
			span := reply(id, "00:00", fmt.Sprintf("%s [[verdict=%d]]", id, verdicts[(h+i)%len(verdicts)]))
			span.StartTime = hour(h).Add(time.Duration(i) * time.Second)
			span.EndTime = span.StartTime
			spans = append(spans, span)
		}
	}
	f.insert(spans...)
}

const allScores = "select evaluator, bucket_start, unit_id, version, value from @.scores"

func TestAMisspeltAgentIsNamedAndChangesNothing(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", rateJudge+lowAlert)
		f.hourly(0, 40, 1, 1)
		f.run(m, after(3))
		scores := f.rows(allScores)
		for _, hours := range []int{3, 39} {
			_, err := f.Run(f.ctx, f.monitor("m", "agent = 'suport'"+rateJudge+lowAlert), after(hours))
			if err == nil || !strings.Contains(err.Error(), "the agent suport has no spans") {
				t.Fatalf("the run ended with %v", err)
			}
		}
		f.expect(allScores, scores...)
		f.run(m, after(40))
		f.expect("select count(*) from @.metrics where scored > 0", "40")
		f.expect("select state from @.alerts", "open")
	})
}

func TestMendingAFilterFillsItsGap(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		const typo = "filters = { field = 'model', value = 'typo' }"
		m := f.monitor("m", rateJudge+lowAlert)
		f.hourly(0, 40, 1, 1)
		f.run(m, after(3))
		f.run(f.monitor("m", typo+rateJudge+lowAlert), after(40))
		f.expect("select count(*) from @.scores", "3")
		dry := after(40)
		dry.DryRun = true
		if report := f.run(m, dry); report.JudgeCalls != 37 || !slices.Contains(report.Edits, "It fills in 37 buckets that had no scores.") {
			t.Errorf("the dry run has %d calls, and says %q", report.JudgeCalls, report.Edits)
		}
		f.run(m, after(40))
		f.expect("select count(*), count(distinct version) from @.scores", "40|1")
		f.expect("select state, last_bucket from @.alerts", "open|03 15:00")

		f.run(f.monitor("new", typo+wordsCheck), after(40))
		if report := f.run(f.monitor("new", wordsCheck), after(40)); report.Buckets != 24 {
			t.Errorf("a monitor that never matched did %d buckets once mended", report.Buckets)
		}
	})
}

func TestANewVersionReplacesNoScoreEvenInAChangedBucket(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(reply("a", "10:10", "[[verdict=5]]"))
		f.runAt(f.monitor("m", rateJudge+wordsCheck), "11:15")
		f.insert(reply("late", "10:20", "[[verdict=1]]"))
		f.runAt(f.monitor("m", strings.Replace(rateJudge, "Rate", "Grade", 1)+wordsCheck), "11:20")
		f.expect("select evaluator, unit_id from @.scores", "rated|a/s", "words|a/s", "words|late/s")
		f.expectCalls(1)
	})
}

func TestASourceThatIsBeingReloadedEmptiesNoBucket(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		m := f.monitor("m", wordsCheck)
		f.hourly(0, 25, 2, 5)
		f.run(m, after(24))
		f.exec("delete from @.calls where trace_id <> 'h0-0'")
		f.run(m, after(25))
		f.expect("select count(*) from @.scores", "48")
		f.exec("delete from @.calls")
		f.hourly(0, 25, 2, 5)
		f.run(m, after(26))
		f.expect("select count(*) from @.scores", "50")
	})
}

func TestALoadThatRunsBehindLookbackIsStillScored(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		m := f.monitor("m", wordsCheck)
		f.hourly(0, 2, 1, 5)
		f.run(m, after(2))
		f.run(m, after(40))
		f.hourly(2, 6, 1, 5)
		f.run(m, after(40))
		f.expect("select count(*) from @.scores", "6")
	})
}

func TestAVersionCoversWhatAResultMeansAndNothingElse(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	const (
		a       = "{ field = 'model', op = 'in', value = ['a', 'b'] }"
		b       = "{ sql = 'latency_ms > 5' }"
		checked = "\ncheck = { name = 'e', type = 'sql', sql = 'total_tokens', max = 9 }"
		judged  = "\njudge = { name = 'e', prompt = '{{output}}', scale = [1, 5] }"
	)
	version := func(monitor, agent, model string) string {
		settings := "[agents.support]\ntable = 'calls'\n" + agent + "\n" + f.judge.Settings("default") + model
		f.Project.Settings = monitors.ParseSettings([]byte(settings), "", os.LookupEnv, new(monitors.Problems))
		return f.monitor("m", monitor).Evaluator("e").Version
	}
	for name, c := range map[string]struct {
		before, after string
		agent, model  string
		differs       bool
	}{
		"a mapping that a sql check reads":  {checked, checked, "columns.prompt_tokens = 'n * 1000'", "", true},
		"a mapping that a sql filter reads": {"filters = " + b + judged, "filters = " + b + judged, "columns.end_time = 'done'", "", true},
		"what makes a conversation":         {"scope = 'conversation'" + judged, "scope = 'conversation'" + judged, "columns.conversation_id = 'chat'", "", true},
		"the temperature":                   {judged, judged, "", "temperature = 1", true},
		"a mapping that nothing reads":      {checked, checked, "columns.output = 'answer'", "", false},
		"max_tokens":                        {judged, judged, "", "max_tokens = 2000", false},
		"redaction":                         {judged, "redact = true" + judged, "", "", false},
		"the order of filters and values":   {"filters = [" + a + "," + b + "]" + judged, "filters = [" + b + "," + strings.Replace(a, "'a', 'b'", "'b', 'a'", 1) + "]" + judged, "", "", false},
	} {
		if differs := version(c.before, "", "") != version(c.after, c.agent, c.model); differs != c.differs {
			t.Errorf("%s makes a new version: %v", name, differs)
		}
	}
}

func TestAnIncidentOutlivesAnEditAndEndsWithItsCondition(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		stricter := strings.Replace(rateJudge, "Rate", "Grade", 1)
		f.hourly(0, 4, 2, 1)
		f.run(f.monitor("m", rateJudge+lowAlert), after(2))
		edited := f.monitor("m", stricter+lowAlert)
		for hours := 2; hours <= 4; hours++ {
			if changes := f.run(edited, after(hours)).Alerts; len(changes) > 0 {
				t.Errorf("after %d hours: %+v", hours, changes)
			}
		}
		f.expect("select state, version from @.alerts", "open|"+edited.Evaluator("rated").Version)

		dry := after(4)
		dry.DryRun = true
		if edits := f.run(f.monitor("m", stricter), dry).Edits; len(edits) != 1 || !strings.Contains(edits[0], "closes as retired") {
			t.Errorf("the dry run says %q", edits)
		}
		f.run(f.monitor("m", stricter), after(4))
		f.expect("select resolution from @.alerts", "retired")
	})
}

func TestANewMonitorLearnsItsBaselineOnceAndWithinTheBudget(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", rateJudge+anomalyAlert)
		f.hourly(0, 100, 6, 5, 4, 5, 5, 3)
		f.hourly(100, 131, 6, 1, 2, 1) // the incident is older than the first run's 24 buckets
		const firstRun = 24 * 6

		dry := after(130)
		dry.DryRun = true
		predicted := f.run(m, dry)
		if learning := predicted.JudgeCalls - firstRun; learning < 250 || learning > 300 || len(predicted.Edits) != 1 {
			t.Fatalf("the dry run has %d calls, and says %q", predicted.JudgeCalls, predicted.Edits)
		}
		if report := f.run(f.monitor("m", "learn = false"+rateJudge+anomalyAlert), dry); report.JudgeCalls != firstRun {
			t.Errorf("%d calls with learn = false", report.JudgeCalls)
		}

		short := after(130)
		short.Allowance = scoring.NewAllowance(firstRun + 50)
		if report := f.run(m, short); report.Status != results.RunAtBudget {
			t.Errorf("%+v", report.Run)
		}
		f.run(m, after(130))
		f.expectCalls(int(predicted.JudgeCalls))
		f.expect("select state, notified from @.alerts", "open|true")
		f.expect("select count(*) from @.scores", fmt.Sprint(firstRun))
		f.expect("select count(*) from @.metrics", "24")

		f.run(f.monitor("m", "notes = 'edited'"+rateJudge+anomalyAlert), after(131))
		f.expectCalls(int(predicted.JudgeCalls) + 6)
	})
}

func TestChecksAndPopulationsLearnWithNoCall(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", `segments = ['kind']
sample.max = 1
judge = { name = 'rated', prompt = '{{output}}', scale = [1, 5] }
check = { name = 'good', type = 'keywords', required = ['=5'] }
alert = [{ name = 'bad', evaluator = 'good', op = 'anomalous' }, { name = 'few', evaluator = 'rated', metric = 'population', op = 'anomalous', on = 'bucket' }]`)
		f.hourly(0, 100, 40, 5)
		f.hourly(100, 101, 8, 1)
		if report := f.run(m, after(101)); len(report.Learning) > 0 {
			t.Errorf("still learning: %v", report.Learning)
		}
		f.expect("select alert, segment from @.alerts", "bad|*", "bad|kind=llm", "few|*")
		f.expectCalls(24)
	})
}

func TestAnotherProjectsMonitorOfTheSameNameIsRefused(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		f.hourly(0, 3, 1, 5)
		f.run(f.monitor("m", wordsCheck), after(2))
		scores := f.rows(allScores)

		other := *f
		other.dir = t.TempDir()
		f.must(os.MkdirAll(filepath.Join(other.dir, "monitors"), 0o700))
		other.configure("[agents.search]\ntable = '@.calls'")
		rival := other.monitor("m", "agent = 'search'"+wordsCheck)
		if _, err := other.Run(f.ctx, rival, after(3)); err == nil || !strings.Contains(err.Error(), "--take-over") {
			t.Errorf("the run ended with %v", err)
		}
		f.expect(allScores, scores...)
		f.expect("select count(*) from @.runs", "1")
		if h := other.health(rival); h.State != "broken" || !strings.Contains(h.Reason, f.dir) {
			t.Errorf("%+v", h)
		}

		// The same project in another folder, as after a deployment, is no rival.
		other.run(other.monitor("m", wordsCheck), after(3))
		takeOver := after(3)
		takeOver.TakeOver = true
		f.configure("[agents.search]\ntable = '@.calls'")
		f.run(f.monitor("m", "agent = 'search'"+wordsCheck), takeOver)
	})
}

func TestRetentionKeepsWhatIsNewOrInUseOrAnothers(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		const days = "select min(bucket_start), max(bucket_start) from @.scores where monitor = 'm'"
		m := f.monitor("m", "bucket = 'day'"+rateJudge)
		alerting := f.monitor("alerting", "bucket = 'day'"+strings.Replace(rateJudge, "Rate", "Grade", 1)+lowAlert)
		for day := range 20 {
			f.hourly(24*day, 24*day+1, 1, 1)
		}
		backfill := after(20 * 24)
		backfill.From = hour(0)
		f.Project.Settings.Warehouse.Retention = &monitors.Duration{Duration: 7 * 24 * time.Hour}
		f.run(m, backfill)
		f.run(alerting, backfill)
		f.expect(days, "02 00:00|21 00:00")

		f.exec("update @.verdicts set created_at = " + f.store.Warehouse.Time(hour(0)))
		f.hourly(27*24, 27*24+1, 1, 1)
		f.run(m, after(28*24))
		f.expect(days, "29 00:00|29 00:00")
		f.expect("select monitor, count(*) from @.verdicts group by monitor", "alerting|20", "m|1")
		f.run(alerting, after(28*24))
		f.expect("select count(*) from @.scores where monitor = 'alerting'", "21")
	})
}

func TestARunWithItsClockAheadIsTakenBack(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", wordsCheck)
		present := int(time.Since(hour(0)).Hours()) - 1
		f.hourly(present-30, present, 5, 5)
		f.run(m, after(present))
		f.run(m, after(present+100))
		if h := f.health(m); h.State != "no data" {
			t.Errorf("with the clock ahead: %+v", h)
		}
		f.hourly(present, present+2, 5, 5)
		f.run(m, runner.Options{})
		if h := f.health(m); h.State != "ok" {
			t.Errorf("with the right clock: %+v", h)
		}
		f.expect("select count(*) from @.metrics where bucket_end > "+f.store.Warehouse.Time(time.Now()), "0")
	})
}

func TestVersionsOfFormat8AreCarriedOver(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", "redact = true"+rateJudge+lowAlert)
		f.hourly(0, 3, 1, 1)
		f.run(m, after(2))
		// This is the version that the release with format 8 gives this monitor.
		for _, table := range []string{"scores", "metrics", "segment_metrics", "alerts"} {
			f.exec("update @." + table + " set version = '58d61e9d166d'")
		}
		f.exec("update @.leases set tested_definition = '" + results.FormerFormat + "'")
		if report := f.run(m, after(3)); len(report.Edits)+len(report.Alerts) > 0 {
			t.Errorf("the upgrade gave %q and %+v", report.Edits, report.Alerts)
		}
		f.expect("select version from @.scores union select version from @.metrics union select version from @.alerts", m.Evaluator("rated").Version)
	})
}

func TestAnotherTableReplacesNoScore(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		text := "agent = 'bot'" + rateJudge + lowAlert
		f.configure("[agents.bot]\ntable = '@.calls'")
		f.hourly(0, 3, 4, 1)
		f.run(f.monitor("m", text), after(3))
		scores := f.rows(allScores)
		f.exec("create table @.trial as select * from @.calls where trace_id like '%-0'")
		f.exec("update @.trial set output = '[[verdict=5]]'")
		f.configure("[agents.bot]\ntable = '@.trial'")
		if report := f.run(f.monitor("m", text), after(3)); len(report.Edits) != 1 || len(report.Alerts) > 0 {
			t.Errorf("the run says %q, and has %+v", report.Edits, report.Alerts)
		}
		f.expect(allScores, scores...)
	})
}

func TestMendingAModelsAddressTriesItsFailedJudgmentsAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.hourly(0, 2, 1, 5)
	f.answer(judgetest.Response{Content: "I cannot say."})
	for range 3 {
		f.attempt(f.monitor("m", rateJudge), after(2))
	}
	f.judge = judgetest.New(t)
	f.configure("")
	f.run(f.monitor("m", rateJudge), after(2))
	f.expect("select status from @.scores", "ok", "ok")
}

func TestNewSegmentsLearnTheirBaselines(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.hourly(0, 100, 4, 5, 4, 5, 5, 3)
	f.hourly(100, 102, 10, 1)
	backfill := after(100)
	backfill.From = hour(0)
	f.run(f.monitor("m", rateJudge+anomalyAlert), backfill)
	f.run(f.monitor("m", "segments = ['kind']"+rateJudge+anomalyAlert), after(102))
	f.expect("select segment from @.alerts", "*", "kind=llm")
}

func TestADryRunSaysThatTheBudgetIsTooSmall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.hourly(0, 1, 5, 5)
	dry := after(1)
	dry.DryRun = true
	if report := f.run(f.monitor("m", "budget.calls_per_run = 3"+rateJudge), dry); !strings.Contains(string(report.Message), "more than one run") {
		t.Errorf("%+v", report.Run)
	}
}

func TestAFailingJudgeHoldsUpNoOtherAndIsNotPaidAgainAndAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	m := f.monitor("m", rateJudge+anomalyAlert+`
[[judge]]
name = 'garbled'
prompt = 'Garble {{input}}'
scale = [1, 5]
[[alert]]
evaluator = 'garbled'
op = 'anomalous'`)
	f.judge.Script(func(call judgetest.Call) judgetest.Response {
		if strings.Contains(call.Prompt, "Garble") {
			return judgetest.Response{Content: "I cannot say."}
		}
		return judgetest.Response{}
	})
	f.hourly(0, 60, 1, 5)
	for range 3 {
		f.attempt(m, after(60))
	}
	f.expect("select distinct evaluator from @.baselines", "rated")
	calls := len(f.judge.Calls())
	f.attempt(m, after(60))
	f.expectCalls(calls)
}
