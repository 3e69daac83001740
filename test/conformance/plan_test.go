package conformance

import (
	"strings"
	"testing"

	"github.com/assay/assay/runner"
)

func TestADailyRunTakesInYesterdaysLateRows(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		m := f.monitor("m", "bucket = 'day'"+wordsCheck)
		f.insert(reply("a", "10:10", "one"))
		f.runAt(m, "03 00:20")
		f.insert(reply("late", "23:59", "two"))
		f.runAt(m, "04 00:20")
		f.expect("select bucket_start, population from @.metrics where population > 0", "02 00:00|2")
	})
}

func TestAnOldBackfillIsNotTheFirstRun(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", wordsCheck)
		f.insert(reply("tried", "10:10", "one"), reply("between", "05 10:10", "two"), reply("also tried", "08 09:10", "three"), reply("new", "08 10:10", "four"))
		f.run(m, runner.Options{From: at("10:00"), To: at("11:00"), Now: at("20 00:00")})
		f.run(m, runner.Options{From: at("08 09:00"), To: at("08 10:00"), Now: at("20 00:00")})
		if report := f.runAt(m, "20 00:00"); report.Buckets != 23 {
			t.Errorf("the first run took %d buckets", report.Buckets)
		}
		f.expect("select unit_id from @.scores", "also tried/s", "new/s", "tried/s")
		if report := f.run(m, runner.Options{From: at("21 00:00"), Now: at("20 00:00")}); !strings.Contains(string(report.Message), "no finished bucket") {
			t.Errorf("a backfill of the future: %+v", report.Run)
		}
	})
}
