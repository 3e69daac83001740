package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner"
)

const (
	retries      = "cast({{attributes.retries}} as integer)"
	retriesCheck = "\n[[check]]\nname = 'retries'\ntype = 'sql'\nsql = '" + retries + " < 3'\n"
	plainCheck   = "\n[[check]]\nname = 'plain'\ntype = 'length'\n"
)

// retried is a reply for each value of the attribute retries. Their ids are the clock and a number.
func retried(clock string, values ...string) []trace.Span {
	spans := replies(clock+"-", clock, "answer", len(values))
	for i, value := range values {
		spans[i].Attributes = fmt.Sprintf(`{"retries": %q}`, value)
	}
	return spans
}

func numbered(prefix string, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = prefix + strconv.Itoa(i)
	}
	return values
}

func (f *fixture) expectNote(report *runner.Report, fragments ...string) {
	f.t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(string(report.Message), fragment) {
			f.t.Errorf("the run's note lacks %q: %s", fragment, report.Message)
		}
	}
}

func TestAUnitThatACheckFailsOnIsAnErrorAndAllElseIsPublished(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		const secret = "sk-proj-AAAAbbbb1111CCCCdddd2222EEEE"
		f.insert(retried("09:10", "1", "5")...)
		f.insert(retried("10:10", "1", "5", "oops "+secret)...)
		m := f.monitor("m", "judge = { name = 'j', prompt = '{{output}}', scale = [1, 5] }"+retriesCheck+plainCheck)
		report := f.runAt(m, "12:00")

		f.expect("select bucket_start, evaluator, scored, errors, not_applicable from @.metrics where population > 0",
			"02 09:00|j|2|0|0", "02 09:00|plain|2|0|0", "02 09:00|retries|2|0|0",
			"02 10:00|j|3|0|0", "02 10:00|plain|3|0|0", "02 10:00|retries|2|1|0")
		f.expect("select unit_id from @.scores where status = 'error' and reasoning like '%oops%'", "10:10-2/s")
		f.expect("select count(*) from @.scores where reasoning like '%"+secret+"%'", "0")
		f.expectNote(report, `check[0] "retries"`, "are errors", "oops")
		if strings.Contains(string(report.Message), secret) {
			t.Errorf("the note has the key: %s", report.Message)
		}
		if again := f.runAt(m, "12:00"); again.Buckets != 0 {
			t.Errorf("%d buckets were due again", again.Buckets)
		}
	})
}

func TestAnErrorOutsideTheSampleIsKeptAsAnExample(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(retried("10:10", append(numbered("", 40), "oops")...)...)
		f.runAt(f.monitor("m", "sample.max = 1"+retriesCheck), "12:00")
		f.expect("select unit_id, weight from @.scores where status = 'error'", "10:10-40/s|0")
	})
}

func TestADivisionByZeroIsAnErrorOfItsUnit(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(retried("10:10", "0", "2")...)
		f.runAt(f.monitor("m", "check = { type = 'sql', sql = '10 / "+retries+"' }"), "12:00")
		zero := "error|-"
		if f.store.Warehouse.Name() == "duckdb" { // where it is infinity
			zero = "not_applicable|-"
		}
		f.expect("select status, value from @.scores", zero, "ok|5")
	})
}

func TestAFilterOrSegmentThatFailsOnAUnitIsNoted(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(retried("10:10", "1", "5", "oops")...)
		for _, scope := range []string{"span", "trace"} {
			filtered := f.monitor("filtered-"+scope, "scope = '"+scope+"'\nfilters = [{ sql = '"+retries+" < 3' }]"+plainCheck)
			f.expectNote(f.runAt(filtered, "12:00"), "filters[0]", "left out", "oops")
			f.expect("select trace_id from @.scores where monitor = 'filtered-"+scope+"'", "10:10-0")
		}
		segmented := f.monitor("segmented", "segments = { name = 'r', sql = '"+retries+"' }"+plainCheck)
		f.expectNote(f.runAt(segmented, "12:00"), "segments[0]", "oops")
		f.expect("select segment from @.scores where monitor = 'segmented'", "r=1", "r=5", "r=(error)")
	})
}

func TestAFilterInSQLSeesOnlyRowsThatPassTheOthers(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		tools := retried("10:10", numbered("text", 30)...)
		for i := range tools {
			tools[i].Kind = trace.KindTool
		}
		f.insert(append(tools, retried("10:20", "1")...)...)
		report := f.runAt(f.monitor("m", "filters = [{ sql = '"+retries+" < 3' }, { field = 'kind', value = 'llm' }]"+plainCheck), "12:00")
		if report.Matched != 1 || report.Message != "" {
			t.Errorf("%d matched, with the note %q", report.Matched, report.Message)
		}
	})
}

// countingWarehouse counts the statements that fail.
type countingWarehouse struct {
	dialects.Warehouse
	failures *int
}

func (w countingWarehouse) Classify(err error) error {
	*w.failures++
	return w.Warehouse.Classify(err)
}

func TestTheSearchForBadRowsIsBounded(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		f.insert(retried("08:10", "1", "5")...)
		f.insert(retried("09:10", append(strings.Fields(strings.Repeat("n/a ", 200)), "1")...)...)
		f.insert(retried("10:10", append(numbered("text", 500), "1")...)...)
		failures := 0
		f.Session = f.service.NewSession(f.Project, store.Attach(countingWarehouse{f.store.Warehouse, &failures}, f.store.Schema, database.Options{}))
		report := f.runAt(f.monitor("m", retriesCheck+plainCheck), "12:00")

		f.expect("select bucket_start, evaluator, scored, errors from @.metrics where population > 0",
			"02 08:00|plain|2|0", "02 08:00|retries|2|0",
			"02 09:00|plain|201|0", "02 09:00|retries|1|200",
			"02 10:00|plain|501|0", "02 10:00|retries|0|501")
		f.expectNote(report, "all the units of 1 bucket")
		if failures > 50 {
			t.Errorf("%d statements failed", failures)
		}
	})
}

func TestSQLThatIsWrongForEveryRowFailsTheRun(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(retried("08:10", numbered("", 20)...)...)
		f.runAt(f.monitor("m", plainCheck), "10:00")
		f.insert(retried("10:10", append(numbered("", 20), "oops")...)...)
		for definition, name := range map[string]string{
			"filters = [{ sql = 'cast(output as integer) > 0' }]" + plainCheck:                    "filters[0] (cast(output as integer) > 0)",
			"filters = [{ sql = '" + retries + " > 0' }, { sql = 'nonsense > 1' }]" + plainCheck:  "filters[1] (nonsense > 1)",
			plainCheck + "[[check]]\nname = 'new'\ntype = 'sql'\nsql = 'cast(output as integer)'": `check[1] "new"`,
			retriesCheck + "[[check]]\nname = 'new'\ntype = 'sql'\nsql = 'nonsense'":              `check[1] "new" (nonsense)`,
		} {
			f.expectFailure(f.monitor("m", definition), name)
		}
	})
}

func TestABadRowAloneInItsHourStopsNothing(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		checked := f.monitor("checked", "segments = { name = 'r', sql = '"+retries+"' }"+retriesCheck)
		filtered := f.monitor("filtered", "filters = [{ sql = '"+retries+" < 3' }]"+plainCheck)
		f.insert(retried("08:10", "1")...)
		f.runAt(checked, "10:00")
		f.runAt(filtered, "10:00")
		f.insert(retried("10:10", "oops")...)
		f.expectNote(f.runAt(checked, "12:00"), "segments[0]", "check[0]")
		f.expectNote(f.runAt(filtered, "12:00"), "filters[0]")
		f.expect("select monitor, segment, status from @.scores", "checked|r=1|ok", "checked|r=(error)|error", "filtered|*|ok")
	})
}

func TestPreviewAndUnitsShowABadRowAsAnError(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		f.insert(retried("10:10", "1", "oops")...)
		m := f.monitor("m", retriesCheck)
		preview, err := f.Preview(f.ctx, m, at("12:00"), 10)
		f.must(err)
		statuses := map[string]string{}
		for _, row := range preview.Rows {
			statuses[row.UnitID] = row.Status
		}
		if preview.Matched != 2 || statuses["10:10-0/s"] != results.StatusOK || statuses["10:10-1/s"] != results.StatusError {
			t.Errorf("%d matched: %v", preview.Matched, statuses)
		}

		status := ""
		f.must(f.Units(f.ctx, m, source.Selection{IDs: []string{"10:10-1/s"}}, func(found *source.Found) error {
			status = found.Checks["retries"].Status
			return nil
		}))
		if status != results.StatusError {
			t.Errorf("the unit alone is %q", status)
		}
	})
}

func TestBadRowsAreExactlyTheErrorsInEveryScope(t *testing.T) {
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		cases := 0
		property(t, newFixture(t, backend), 15, func(rt *rapid.T, f *fixture) {
			cases++
			name := "m" + strconv.Itoa(cases)
			f.exec("delete from @.calls")
			var want []string
			for _, clock := range []string{"06:10", "08:10", "09:10"} {
				values := rapid.SliceOfN(rapid.SampledFrom([]string{"1", "2", "7", "", "n/a", "it's", "é"}), 0, 6).Draw(rt, clock)
				spans := retried(clock, append(values, "1")...)
				for i, value := range append(values, "1") {
					spans[i].Task = "task"
					spans[i].ConversationID = spans[i].TraceID
					number, err := strconv.Atoi(value)
					if err != nil {
						want = append(want, spans[i].TraceID+"|error|-")
					} else {
						want = append(want, fmt.Sprintf("%s|ok|%t", spans[i].TraceID, number < 3))
					}
				}
				f.insert(append(spans, spans[0])...)
			}
			scope := rapid.SampledFrom([]string{"span", "task", "trace", "conversation"}).Draw(rt, "scope")
			on := rapid.SampledFrom([]string{"all", "sample"}).Draw(rt, "on")
			judge := "judge = { name = 'j', prompt = '{{conversation}}', scale = [1, 5] }"
			f.runAt(f.monitor(name, "scope = '"+scope+"'\n"+judge+retriesCheck+"on = '"+on+"'"), "03 12:00")

			where := " where monitor = '" + name + "' and evaluator = 'retries'"
			f.expect("select trace_id, status, passed from @.scores"+where, want...)
			f.expect("select sum(errors) from @.metrics"+where, strconv.Itoa(strings.Count(strings.Join(want, ""), "error")))
		})
	})
}

func TestABucketWithTooManyBadValuesLosesNoScore(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		const judge = "judge = { name = 'j', prompt = '{{output}}', scale = [1, 5] }\n"
		filtered := f.monitor("filtered", judge+"filters = [{ sql = '"+retries+" < 3' }]"+plainCheck)
		checked := f.monitor("checked", retriesCheck)
		f.insert(retried("08:10", "1", "2")...)
		f.runAt(filtered, "09:30")
		f.runAt(checked, "09:30")

		f.insert(retried("08:20", numbered("text", 12)...)...)
		f.insert(retried("09:10", append(numbered("other", 12), "1")...)...)
		f.insert(retried("10:10", "1")...)
		failing := func(m *config.Monitor) *runner.Report {
			report, err := f.Run(f.ctx, m, runner.Options{Now: at("11:30")})
			if err == nil {
				t.Errorf("%s withheld a bucket, and did not fail", m.Name)
			}
			return report
		}
		report := failing(filtered)
		f.expectNote(report, "filters[0]", "2 buckets cannot be published")
		if report.Undone != 2 {
			t.Errorf("%d buckets are left undone", report.Undone)
		}
		f.expectNote(failing(checked), "check[0]", "keeps the results that it had")
		const recent = " and bucket_start >= (select min(bucket_start) from @.scores)"
		f.expect("select monitor, bucket_start, scored, errors from @.metrics where evaluator <> 'plain'"+recent,
			"filtered|02 08:00|2|0", "filtered|02 10:00|1|0",
			"checked|02 08:00|2|0", "checked|02 09:00|0|13", "checked|02 10:00|1|0")
		f.expect("select count(*) from @.scores where status = 'ok'", "9")

		f.expectFailure(filtered, "filters[0]")
		f.exec("delete from @.calls where attributes like '%text%' or attributes like '%other%'")
		f.runAt(filtered, "12:00")
		f.expect("select bucket_start, scored from @.metrics where evaluator = 'j' and scored > 0", "02 08:00|2", "02 09:00|1", "02 10:00|1")
	})
}

func TestAPreviewHidesAValueThatAnErrorQuotesInPart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	m := f.monitor("m", "redact = true\ncheck = { type = 'sql', sql = 'cast({{attributes.retries}} as json) is not null' }")
	f.must(os.MkdirAll(filepath.Join(f.dir, "monitors"), 0o700))
	f.must(os.WriteFile(filepath.Join(f.dir, "monitors", "m.toml"), []byte(m.Definition), 0o600))
	f.configure("")
	f.insert(retried("10:10", "1", "Thanks, please write to ann.smith.private@example.com today, not tomorrow")...)
	preview, err := f.Preview(f.ctx, m, at("12:00"), 2)
	f.must(err)
	if shown := fmt.Sprint(preview.Rows); !strings.Contains(shown, results.StatusError) || strings.Contains(shown, "ann.smith") {
		t.Errorf("%s", shown)
	}
}
