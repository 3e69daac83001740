package conformance

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/runner/scoring"
)

const tells = "notify = ['hook']\n"

func (f *fixture) health(m *config.Monitor) health.Health {
	f.t.Helper()
	defer func(others []*config.Monitor) { f.Project.Monitors = others }(f.Project.Monitors)
	f.Project.Monitors = []*config.Monitor{m}
	statuses, err := f.Status(f.ctx, at("12:00"))
	f.must(err)
	return statuses[slices.IndexFunc(statuses, func(s service.MonitorStatus) bool { return s.Monitor == m.Name })].Health
}

// withHook adds a webhook, and returns a check of what it has been sent since the last check, as "event failure".
func (f *fixture) withHook(t *testing.T) (expectTold func(want ...string)) {
	hook := notifytest.Start(t, "webhook")
	f.configure(hook.TOML("hook"))
	checked := 0
	return func(want ...string) {
		t.Helper()
		f.must(f.Deliver(f.ctx))
		var got []string
		for _, request := range hook.Accepted()[checked:] {
			got = append(got, strings.TrimSpace(gjson.Get(request.Body, "type").Str+" "+gjson.Get(request.Body, "data.failure").Str))
			checked++
		}
		if !slices.Equal(got, want) {
			t.Fatalf("told %q, want %q", got, want)
		}
	}
}

func (f *fixture) answer(response judgetest.Response) {
	f.judge.Script(func(judgetest.Call) judgetest.Response { return response })
}

// attempt runs a monitor that may fail, and returns the run's status.
func (f *fixture) attempt(m *config.Monitor, options runner.Options) string {
	report, _ := f.Run(f.ctx, m, options)
	return report.Status
}

func TestADeadKeyIsOneMessageAndTheChecksGoOn(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		expectTold := f.withHook(t)
		const goodCheck = "\n[[check]]\nname = 'good'\ntype = 'keywords'\nrequired = ['=5']\n[[alert]]\nevaluator = 'good'\nop = '<'\nthreshold = 0.5\n"
		first := f.monitor("first", tells+rateJudge+goodCheck)
		second := f.monitor("second", tells+rateJudge+lowAlert)
		f.Project.Monitors = []*config.Monitor{first, second}
		f.hourly(0, 1, 2, 5)
		f.hourly(1, 3, 2, 1)
		f.hourly(3, 5, 2, 5)
		f.run(first, after(1))
		f.run(second, after(1))

		f.answer(judgetest.Response{Status: http.StatusUnauthorized})
		for hours := 2; hours <= 4; hours++ {
			for _, m := range []*config.Monitor{first, second} {
				if status := f.attempt(m, after(hours)); status != results.RunFailed {
					t.Fatalf("%s ended %s", m.Name, status)
				}
			}
		}
		expectTold("alert.opened", "monitor.failing run", "alert.resolved")
		f.expect("select evaluator, sum(scored) from @.metrics where monitor = 'first' group by evaluator", "good|8", "rated|2")
		if h := f.health(second); h.State != health.Failing || !strings.Contains(h.Reason, "401") || h.NextStep == "" {
			t.Errorf("%+v", h)
		}

		f.answer(judgetest.Response{})
		f.run(first, after(5))
		expectTold()
		f.run(second, after(5))
		expectTold("alert.missed", "monitor.recovered run")
		f.expect("select evaluator, sum(scored), count(*) from @.metrics where monitor = 'first' and population > 0 group by evaluator", "good|10|5", "rated|10|5")
	})
}

func TestAJudgeThatFailsEveryUnitStaysFailingWhenNothingIsDue(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		expectTold := f.withHook(t)
		m := f.monitor("m", tells+rateJudge)
		f.hourly(0, 1, 4, 42)
		var statuses []string
		for range 4 {
			statuses = append(statuses, f.attempt(m, after(1)))
			if h := f.health(m); h.State != health.Failing {
				t.Errorf("after the runs %v: %+v", statuses, h)
			}
		}
		if !slices.Equal(statuses, []string{"failed", "failed", "failed", "ok"}) {
			t.Errorf("the runs ended %v", statuses)
		}
		expectTold("monitor.failing judge")

		f.run(f.monitor("m", tells+"notify_failures = false"+rateJudge+wordsCheck), runner.Options{Now: hour(1), From: hour(-2), To: hour(-1)})
		expectTold("monitor.recovered judge")
	})
}

func TestASilentAgentIsOneMessageForAllItsMonitors(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		expectTold := f.withHook(t)
		both := []*config.Monitor{f.monitor("a", tells+wordsCheck), f.monitor("b", tells+wordsCheck)}
		runBoth := func(hours int) {
			for _, m := range both {
				f.run(m, after(hours))
			}
		}
		f.hourly(0, 24, 10, 5)
		runBoth(24)
		runBoth(27)
		runBoth(30)
		expectTold("monitor.failing silence")
		if h := f.health(both[1]); h.State != health.NoData {
			t.Errorf("%+v", h)
		}
		f.hourly(30, 31, 10, 5)
		runBoth(31)
		expectTold("monitor.recovered silence")
	})
}

func TestANewMonitorKnowsFromTheSourceThatWeekendsAreQuiet(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", wordsCheck)
		f.hourly(0, 5*24, 3, 5)
		f.hourly(7*24, 12*24, 3, 5)
		f.run(m, after(12*24))
		f.run(m, after(14*24))
		if h := f.health(m); h.State != health.OK {
			t.Errorf("on Sunday night: %+v", h)
		}
		f.run(m, after(14*24+4))
		if h := f.health(m); h.State != health.NoData {
			t.Errorf("on Monday morning: %+v", h)
		}
	})
}

func TestASmallBudgetFinishesBucketsAndWarnsWeekly(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		expectTold := f.withHook(t)
		m := f.monitor("m", tells+rateJudge)
		short := func(hours, calls int) {
			options := after(hours)
			options.Allowance = scoring.NewAllowance(calls)
			f.run(m, options)
		}
		f.hourly(0, 4, 4, 5)
		for hours := 1; hours <= 4; hours++ {
			short(hours, 3)
		}
		f.expect("select count(*) from @.scores", "12")
		if h := f.health(m); h.State != health.AtBudget {
			t.Errorf("%+v", h)
		}
		short(4, 100)
		f.hourly(4, 5, 4, 5)
		short(5, 3)
		expectTold("monitor.failing budget")
		f.hourly(5, 170, 1, 5)
		short(170, 3)
		expectTold("monitor.failing budget")
	})
}

func TestASQLCheckOfAFieldThatIsNeverThereFailsTheRun(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(reply("a", "10:10", "one"))
		f.expectFailure(f.monitor("m", "check = { type = 'sql', sql = 'prompt_tokens < 1000' }"), "never found prompt_tokens")
		f.runAt(f.monitor("rare", `check = { type = 'sql', sql = "case when kind = 'tool' then prompt_tokens < 1000 end" }`), "12:00")
	})
}

func TestARunThatPassesItsTimeoutFailsAndStillPublishesItsChecks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.judge.Script(func(call judgetest.Call) judgetest.Response {
		<-call.Gone
		return judgetest.Response{}
	})
	f.insert(reply("a", "10:10", "one"))
	f.expectFailure(f.monitor("m", "timeout = '10s'"+rateJudge+wordsCheck), "timeout of 10s")
	f.expect("select evaluator from @.scores", "words")
}

func TestABrokenFileIsToldAndSoIsItsMend(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		expectTold := f.withHook(t)
		f.hourly(0, 1, 1, 5)
		f.must(os.MkdirAll(filepath.Join(f.dir, "monitors"), 0o700))
		f.must(os.WriteFile(filepath.Join(f.dir, "monitors", "m.toml"), []byte("agent = 'support'\n"+tells+"check.type = 'wrods'"), 0o600))
		good := f.Project
		broken, err := config.Load(config.Options{Dir: f.dir})
		f.must(err)
		f.Project = broken
		for range 2 {
			f.must(f.ReportBrokenFiles(f.ctx, hour(1)))
		}
		expectTold("monitor.failing file")
		f.Project = good
		f.run(f.monitor("m", tells+wordsCheck), after(1))
		expectTold("monitor.recovered file")
	})
}

func TestResolvingAlertsSideBySideClosesTheirIncident(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		f.withHook(t)
		spans := replies("a", "10:10", "[[verdict=1]]", 6)
		for i := range spans {
			spans[i].Model = spans[i].TraceID
		}
		f.insert(spans...)
		f.runAt(f.monitor("m", tells+"segments = ['model']"+rateJudge+lowAlert+"confidence = 0"), "12:00")
		ids := f.rows("select alert_id from @.alerts")
		var people sync.WaitGroup
		for _, id := range ids {
			people.Go(func() {
				if _, err := f.Resolve(f.ctx, id); err != nil {
					t.Error(err)
				}
			})
		}
		people.Wait()
		var open []results.Thread
		err := f.store.Transact(f.ctx, func(tx *store.Tx) (err error) {
			open, err = tx.OpenThreads(f.ctx, "m")
			return err
		})
		f.must(err)
		if len(ids) != 7 || len(open) > 0 {
			t.Errorf("after resolving %d alerts, the channel holds %+v", len(ids), open)
		}
	})
}

func TestAnAlertSaysThatItsCauseCouldNotBeSought(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.hourly(0, 1, 3, 1)
	var once sync.Once
	f.judge.Script(func(judgetest.Call) judgetest.Response {
		once.Do(func() { f.exec("drop table @.calls") })
		return judgetest.Response{}
	})
	report := f.run(f.monitor("m", rateJudge+lowAlert), after(1))
	if len(report.Alerts) != 1 || !strings.Contains(string(report.Alerts[0].Cause), "the search failed") || !strings.Contains(string(report.Message), "calls") {
		t.Errorf("%+v, with the note %q", report.Alerts, report.Message)
	}
}

func TestAMonitorThatNoLongerRunsHoldsNoCauseOpen(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	expectTold := f.withHook(t)
	hourly := f.monitor("hourly", tells+rateJudge)
	weekly := f.monitor("weekly", tells+"schedule = '20 1 * * 1'"+rateJudge)
	renamed := f.monitor("renamed", tells+rateJudge)
	f.Project.Monitors = []*config.Monitor{hourly, weekly}
	f.hourly(0, 3, 1, 5)
	f.answer(judgetest.Response{Status: http.StatusUnauthorized})
	for _, m := range []*config.Monitor{hourly, weekly, renamed} {
		f.attempt(m, after(1))
	}
	f.answer(judgetest.Response{})
	f.run(hourly, after(2))
	f.answer(judgetest.Response{Status: http.StatusUnauthorized})
	f.attempt(hourly, after(3))
	expectTold("monitor.failing run", "monitor.recovered run", "monitor.failing run")
}

func TestEachMissingFieldIsACauseOfItsOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	expectTold := f.withHook(t)
	f.hourly(0, 1, 1, 5)
	for i, field := range []string{"model", "name", "model"} {
		f.attempt(f.monitor(fmt.Sprint("m", i), tells+wordsCheck+"field = '"+field+"'"), after(1))
	}
	expectTold("monitor.failing unscored", "monitor.failing unscored")
}

func TestOldDataIsNoDataToAScheduledMonitorAndToAnySecondRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.hourly(0, 30, 5, 5)
	scheduled := f.monitor("scheduled", "schedule = '@daily'"+wordsCheck)
	manual := f.monitor("manual", wordsCheck)
	f.run(scheduled, after(97))
	f.run(manual, after(2000))
	first := f.health(manual)
	f.run(manual, after(2000))
	if got := []health.State{f.health(scheduled).State, first.State, f.health(manual).State}; !slices.Equal(got, []health.State{health.NoData, health.OK, health.NoData}) {
		t.Errorf("%v", got)
	}
}

func TestAServersLastGoodVersionTellsOfItsBrokenFileWithNothingDue(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	expectTold := f.withHook(t)
	m := f.monitor("m", tells+wordsCheck)
	f.hourly(0, 1, 1, 5)
	f.run(m, after(1))
	f.Project.Broken["m"] = monitors.Problems{{File: "m.toml", Message: "is not TOML"}}
	f.run(m, after(1))
	delete(f.Project.Broken, "m")
	f.run(m, after(1))
	expectTold("monitor.failing file", "monitor.recovered file")
}

func TestAnIncidentInBucketsThatWaitedIsToldHoweverLongTheyDid(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	expectTold := f.withHook(t)
	m := f.monitor("m", tells+"notify_failures = false"+rateJudge+lowAlert)
	f.hourly(0, 2, 1, 5)
	f.hourly(2, 4, 1, 1)
	f.hourly(4, 60, 1, 5)
	f.run(m, after(1))
	f.answer(judgetest.Response{Status: http.StatusUnauthorized})
	f.attempt(m, after(59))
	f.answer(judgetest.Response{})
	short := after(60)
	short.Allowance = scoring.NewAllowance(30)
	f.run(m, short)
	f.run(m, after(60))
	expectTold("alert.missed")
}

func TestAChangeToDailyBucketsEndsNoSilence(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.hourly(0, 58, 5, 5)
	f.run(f.monitor("m", wordsCheck), after(58))
	f.run(f.monitor("m", wordsCheck), after(62))
	daily := f.monitor("m", "bucket = 'day'"+wordsCheck)
	f.run(daily, after(63))
	if h := f.health(daily); h.State != health.NoData {
		t.Errorf("%+v", h)
	}
}

func TestACanaryThatCannotFitTheBudgetIsRefusedBeforeItSpends(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.hourly(0, 1, 30, 5)
	f.expectFailure(f.monitor("m", "budget.calls_per_run = 50"+rateJudge+"canary = true"), "needs 60 calls")
	f.expectCalls(30)
}
