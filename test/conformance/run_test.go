package conformance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/snowflaketest"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/runner/scoring"
)

const (
	wordsCheck = "\n[[check]]\nname = 'words'\ntype = 'words'\nmax = 3\n"
	rateJudge  = "\n[[judge]]\nname = 'rated'\nprompt = 'Rate {{output}}'\nscale = [1, 5]\n"
)

func TestAFirstRunTakes24BucketsAndLaterRunsGoOn(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", wordsCheck)
		if report := f.runAt(m, "12:00"); report.Buckets != 0 || !strings.Contains(string(report.Message), "no spans") {
			t.Errorf("with no data: %+v", report.Run)
		}
		f.insert(reply("old", "01 08:00", "too old"), reply("a", "08:30", "one two"), reply("b", "11:50", "not finished"))
		f.runAt(m, "12:14")
		f.expect("select count(*), min(bucket_start), max(bucket_start), sum(population) from @.metrics", "24|01 09:00|02 08:00|1")
		f.runAt(m, "12:15")
		f.expect("select bucket_start, population, mean from @.metrics where bucket_start > "+f.store.Warehouse.Time(at("08:00")), "02 09:00|0|-", "02 10:00|0|-", "02 11:00|1|2")
		if report := f.runAt(m, "12:16"); report.Buckets != 0 || report.Status != results.RunOK {
			t.Errorf("with nothing due: %+v", report.Run)
		}
		f.expect("select status, count(*) from @.runs group by status", "ok|4")
		f.expect("select monitor, agent, scope from @.monitors", "m|support|span")
	})
}

func TestALateRowUpdatesItsBucketOnlyWithinLookback(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", rateJudge)
		const counted = "select bucket_start, population, mean from @.metrics where population > 0"
		f.insert(reply("a", "10:10", "[[verdict=5]]"))
		f.runAt(m, "11:15")
		f.insert(reply("late", "10:59", "[[verdict=2]]"))
		f.runAt(m, "12:15")
		f.expect(counted, "02 10:00|2|3.5")
		f.exec("update @.calls set output = '[[verdict=3]]' where trace_id = 'late'")
		f.runAt(m, "12:20")
		f.expect(counted, "02 10:00|2|4")
		f.expectCalls(3)

		f.insert(reply("too late", "10:30", "[[verdict=1]]"))
		f.runAt(m, "03 11:16")
		f.expect(counted, "02 10:00|2|4")
		f.Project.Monitors = append(f.Project.Monitors, m)
		found, err := f.StatusDetails(f.ctx, nil, at("03 11:16"))
		f.must(err)
		late := found[0].Late
		if late == nil || *late != (service.LateRows{Rows: 1, From: at("10:00"), To: at("11:00")}) {
			t.Fatalf("late rows: %+v", late)
		}
		f.run(m, runner.Options{From: late.From, To: late.To, Now: at("03 11:16")})
		f.expect(counted, "02 10:00|3|3")
		f.expectCalls(4)
	})
}

func TestABackfillKeepsTheResultsOfAPurgedSource(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", wordsCheck)
		backfill := runner.Options{From: at("10:00"), To: at("12:00"), Now: at("09 00:00")}
		f.insert(reply("a", "10:10", "one"), reply("b", "10:20", "two"), reply("c", "11:10", "three"))
		f.run(m, backfill)
		f.exec("delete from @.calls where trace_id = 'a'")
		if report := f.run(m, backfill); report.Buckets != 1 || !strings.Contains(string(report.Message), "--force") {
			t.Errorf("%+v", report.Run)
		}
		f.expect("select unit_id from @.scores", "a/s", "b/s", "c/s")
		backfill.Force = true
		f.run(m, backfill)
		f.expect("select unit_id from @.scores", "b/s", "c/s")
	})
}

func TestANewVersionAppliesToNewBuckets(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		f.insert(reply("a", "10:10", "one"), reply("b", "11:10", "two"))
		first := f.monitor("m", rateJudge)
		f.runAt(first, "11:15")
		if report := f.runAt(f.monitor("m", "notes = 'new'\nschedule = '5 * * * *'"+rateJudge), "11:16"); report.Buckets != 0 {
			t.Errorf("an edit of the notes published %d buckets", report.Buckets)
		}
		second := f.monitor("m", strings.Replace(rateJudge, "Rate", "Given {{input}}, rate", 1))
		f.runAt(second, "12:15")
		old := first.Evaluator("rated").Version
		current := second.Evaluator("rated").Version
		f.expect("select unit_id, version from @.scores", "a/s|"+old, "b/s|"+current)
		f.expect("select version, population from @.daily_summary where population > 0", old+"|1", current+"|1")
		f.run(second, runner.Options{From: at("10:00"), Now: at("12:15")})
		f.expect("select unit_id, version from @.scores", "a/s|"+current, "b/s|"+current)
		f.expectCalls(3)
	})
}

func TestAChangeFromHoursToDaysCountsNothingTwice(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(reply("a", "10:10", "one"), reply("b", "20:10", "two"))
		f.runAt(f.monitor("m", wordsCheck), "11:15")
		f.insert(reply("c", "03 10:10", "three"))
		daily := f.monitor("m", "bucket = 'day'"+wordsCheck)
		const counted = "select bucket_start, population from @.metrics where population > 0"
		f.runAt(daily, "03 01:00")
		f.runAt(daily, "04 01:00")
		f.expect(counted, "02 10:00|1", "03 00:00|1")
		f.run(daily, runner.Options{From: at("00:00"), Now: at("04 01:00")})
		f.expect(counted, "02 00:00|2", "03 00:00|1")
	})
}

func TestTheBudgetPublishesWholeBucketsAndTheNextRunGoesOn(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", rateJudge+wordsCheck)
		f.insert(slices.Concat(replies("a", "09:10", "x", 4), replies("b", "10:10", "x", 4), replies("c", "11:10", "x", 4))...)
		report := f.run(m, runner.Options{From: at("09:00"), To: at("12:00"), Now: at("09 00:00"), Allowance: scoring.NewAllowance(6)})
		if report.Status != results.RunAtBudget || report.Undone != 2 {
			t.Errorf("%+v", report)
		}
		f.expect("select bucket_start, count(*) from @.scores group by bucket_start", "02 09:00|4", "02 10:00|4", "02 11:00|8")
		f.expectCalls(6)
		f.runAt(m, "09 00:00")
		f.expect("select evaluator, sum(scored) from @.metrics group by evaluator", "rated|12", "words|12")
		f.expectCalls(12)
	})
}

func TestAFailedJudgmentIsNoScoreAndIsTriedInThreeRuns(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", rateJudge)
		f.insert(reply("a", "10:10", "a [[verdict=4]]"), reply("b", "10:10", "b [[verdict=4]]"), reply("c", "10:10", "c [[verdict=42]]"))
		f.judge.Script(func(judgetest.Call) judgetest.Response { return judgetest.Response{Status: http.StatusUnauthorized} })
		f.expectFailure(m, "401")
		f.expect("select count(*) from @.scores", "0")

		f.judge.Script(func(judgetest.Call) judgetest.Response { return judgetest.Response{} })
		f.configure("")
		var paid []bool
		for range 4 {
			paid = append(paid, f.runAt(m, "12:00").JudgeCalls > 0)
		}
		if !slices.Equal(paid, []bool{true, true, true, false}) {
			t.Errorf("runs that called the judge: %v", paid)
		}
		f.expect("select scored, errors, mean from @.metrics where population > 0", "2|1|4")
		f.expect("select status, value from @.scores where unit_id = 'c/s'", "error|-")
	})
}

func TestARunAccountsForRowsThatNoFilterMatched(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		spans := replies("a", "10:10", "x", 50)
		for i := range spans {
			spans[i].Name = "Quiz"
		}
		f.insert(spans...)
		if r := f.runAt(f.monitor("m", `filters = [{ field = "name", op = "=", value = "quiz" }]`+wordsCheck), "12:00"); r.InWindow != 50 || r.Matched != 0 {
			t.Errorf("%+v", r.Run)
		}
	})
}

func TestPreviewAndRunChooseTheSameUnits(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", "sample.max = 3"+rateJudge)
		f.insert(replies("a", "10:10", "x", 30)...)
		preview, err := f.Preview(f.ctx, m, at("12:00"), 3)
		f.must(err)
		f.expect("select count(*) from @.metrics", "0")
		var chosen []string
		for _, row := range preview.Rows {
			chosen = append(chosen, row.UnitID)
		}
		if dry := f.run(f.monitor("m", "sample.max = 5"+rateJudge), runner.Options{Now: at("12:00"), DryRun: true}); dry.JudgeCalls != 2 || dry.Buckets != 24 {
			t.Errorf("dry run: %+v", dry.Run)
		}
		f.expect("select count(*) from @.runs", "0")
		f.runAt(m, "12:00")
		f.expect("select unit_id from @.scores", chosen...)
		f.expectCalls(3)
	})
}

func TestAModelWithNoKeyPublishesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.configure("[models.keyless]\nprovider = 'openai'\nmodel = 'm'\nbase_url = '" + f.judge.URL + "'\napi_key = '${ASSAY_TEST_UNSET}'")
	f.insert(reply("a", "10:10", "one"))
	f.expectFailure(f.monitor("m", "judge = { name = 'j', model = 'keyless', prompt = '{{output}}', scale = [1, 5] }"), "ASSAY_TEST_UNSET")
	f.expect("select count(*) from @.metrics", "0")
}

func TestAMonitorThatAnotherRunnerHoldsIsSkipped(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", wordsCheck)
		f.insert(reply("a", "10:10", "one"))
		f.must(f.store.CreateLease(f.ctx, "m"))
		stale, err := f.store.TakeLease(f.ctx, &results.Position{}, results.Owner{}, results.Run{RunID: "other", Monitor: "m", StartedAt: time.Now(), Status: results.RunRunning})
		f.must(err)
		if report := f.runAt(m, "12:00"); report.Status != results.RunSkipped {
			t.Errorf("%+v", report.Run)
		}

		f.exec("update @.leases set expires_at = " + f.store.Warehouse.AddTime(f.store.Warehouse.Now(), -time.Second))
		f.Project.Monitors = append(f.Project.Monitors, m)
		statuses, err := f.Status(f.ctx, at("12:00"))
		f.must(err)
		if statuses[0].State != health.Stalled {
			t.Errorf("%+v", statuses)
		}
		f.runAt(m, "12:00")
		f.expect("select status from @.runs", "interrupted", "skipped", "ok")
		if err := stale.Publish(f.ctx, &store.Publication{Scores: func(func(*results.Score, error) bool) {}}); !errors.Is(err, store.ErrLeaseLost) {
			t.Errorf("a runner that lost its lease published: %v", err)
		}
	})
}

func TestAServerDoesNotWaitForItsOwnRunThatCouldNotReleaseItsLease(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		f.insert(reply("a", "10:10", "one"))
		f.must(f.store.CreateLease(f.ctx, "m"))
		lease, err := f.store.TakeLease(f.ctx, &results.Position{}, results.Owner{}, results.Run{RunID: runner.NewRunID(), Monitor: "m", StartedAt: time.Now(), Status: results.RunRunning})
		f.must(err)
		unreachable, cancel := context.WithCancel(f.ctx)
		cancel()
		if lease.Release(unreachable, store.Ending{}) == nil {
			t.Fatal("the lease was released")
		}
		f.runAt(f.monitor("m", wordsCheck), "12:00")
		f.expect("select status from @.runs", "interrupted", "ok")
	})
}

func TestRunnersThatStartTogetherScoreEachUnitOnce(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", rateJudge)
		f.insert(replies("a", "10:10", "x", 10)...)
		var runners sync.WaitGroup
		for range 3 {
			runners.Go(func() {
				if _, err := f.Run(f.ctx, m, runner.Options{Now: at("12:00")}); err != nil {
					t.Error(err)
				}
			})
		}
		runners.Wait()
		f.expect("select count(*), count(distinct unit_id) from @.scores", "10|10")
		f.expect("select count(*) from @.leases", "1")
		f.expectCalls(10)
	})
}

func TestCredentialsReachNoJudgeAndNoTable(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		key := "sk-" + strings.Repeat("Ab3", 16)
		a := reply("a", "10:10", strings.Repeat("x ", 245)+key)
		b := reply("b", "10:10", key)
		a.Attributes = fmt.Sprintf(`{"key": "%sa"}`, key)
		b.Attributes = fmt.Sprintf(`{"key": "%sb"}`, key)
		f.insert(a, b)
		f.runAt(f.monitor("m", "segments = ['attributes.key']"+rateJudge), "12:00")
		seen := slices.Concat(f.rows("select * from @.scores"), f.rows("select segment, cast(segment_values as "+f.store.Warehouse.Type(dialects.Text)+") from @.segment_metrics"))
		for _, call := range f.judge.Calls() {
			seen = append(seen, call.Prompt)
		}
		if len(seen) != 6 || strings.Contains(strings.Join(seen, ""), "sk-Ab3") {
			t.Errorf("%q", seen)
		}
		f.expect("select count(distinct segment) from @.segment_metrics", "2")
	})
}

func TestRetentionPrunesScoresAndVerdictsAndKeepsMetrics(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(reply("old", "10:10", "one"), reply("new", "09 10:10", "two"))
		m := f.monitor("m", rateJudge)
		f.run(m, runner.Options{From: at("10:00"), Now: at("09 12:00")})
		f.exec("update @.verdicts set created_at = " + f.store.Warehouse.Time(at("12:00")) + " where unit_id = 'old/s'")
		f.exec("update @.buckets set published_at = bucket_end")
		f.Project.Settings.Warehouse.Retention = &monitors.Duration{Duration: 7 * 24 * time.Hour}
		f.runAt(m, "09 14:00")
		f.expect("select unit_id from @.scores", "new/s")
		f.expect("select unit_id from @.verdicts", "new/s")
		f.expect("select sum(scored) from @.metrics", "2")
	})
}

// The Snowflake stand-in keeps a history of statements; the runner sends the same ones everywhere.
func TestStatementsDoNotGrowWithBucketsOrSegments(t *testing.T) {
	t.Parallel()
	account := snowflaketest.NewAccount(t)
	f := newFixture(t, testutil.Backend{New: func(testing.TB) dialects.Options {
		return dialects.Options{URL: account.URL(), Schema: "assay", Dir: t.TempDir()}
	}, Open: testutil.Snowflake.Open})
	var spans []trace.Span
	for i := range 120 {
		spans = append(spans, reply(fmt.Sprint(i), fmt.Sprintf("%02d:10", i%20), "x"))
		spans[i].Model = fmt.Sprint(i)
	}
	f.insert(spans...)
	statements := func(name, segment, to string) int {
		account.TakeHistory()
		f.run(f.monitor(name, "segments = ['"+segment+"']"+wordsCheck), runner.Options{From: at("00:00"), To: at(to), Now: at("09 00:00")})
		return len(account.TakeHistory().Statements)
	}
	if few, many := statements("few", "kind", "01:00"), statements("many", "model", "20:00"); few != many || few == 0 {
		t.Errorf("%d statements for one bucket and segment, and %d for 20 buckets and 120 segments", few, many)
	}
}

func TestAMonitorWhoseJudgmentsFailIsNotHealthy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	m := f.monitor("m", rateJudge+wordsCheck)
	f.Project.Monitors = append(f.Project.Monitors, m)
	f.insert(replies("a", "10:10", "[[verdict=42]]", 2)...)
	f.expectFailure(m, "every judgment of rated failed")
	statuses, err := f.Status(f.ctx, at("12:00"))
	f.must(err)
	if statuses[0].State != health.Failing {
		t.Errorf("%+v", statuses)
	}
}
