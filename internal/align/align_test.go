package align

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// lenient passes 8 units in 10, of which a quarter did not earn their reward.
func lenient(i int) (output, attributes string) {
	return verdict(1 + 4*one[int](i%10 < 8)), fmt.Sprintf(`{"reward": %d, "rare": %s}`, one[int](i%10 < 6), map[bool]string{true: "1", false: "null"}[i%2 == 0])
}

func TestAFieldsLabelsCorrectThePublishedRate(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		f := newFixture(t, backend, plainMonitor+"label_field = \"attributes.reward\"\nlabel_scale = [0, 1]\n")
		f.load(0, 50, lenient)
		f.run(0)
		report, err := f.Align(t.Context(), f.judge, nil, 0)
		f.check(err)
		if c := report.Corrected; report.N != 50 || report.JudgeCalls != 0 || *report.Recall != 0.5 || c == nil || math.Abs(c.Raw-0.8)+math.Abs(c.Rate-0.6) > 1e-9 {
			t.Fatalf("got %+v, %+v", report, c)
		}
		wrong, err := f.Dataset(t.Context(), Choice{Range: compile.AllTime, Limit: 100, Disagreeing: true})
		f.check(err)
		if len(wrong.Rows) != 10 || len(report.Disagreements) != 10 || wrong.Rows[0]["drawn"] != drawnByChoice {
			t.Errorf("the disagreements are %v", wrong.Rows)
		}
	})
}

func TestLabelsCorrectTheRateOfUnevenlySampledBuckets(t *testing.T) {
	testenv.SkipIfShort(t, "judges many units")
	t.Parallel()
	for _, drawnFrom := range []string{"the source", "the scores"} {
		f := newFixture(t, testutil.DuckDB, plainMonitor+"[sample]\nmax = 200\n")
		// The judge passes everything, and people only the busy hour: 5 units in 6.
		f.load(0, 200, func(int) (string, string) { return verdict(5), "" })
		f.load(1, 1000, func(int) (string, string) { return verdict(5), "" })
		if drawnFrom == "the scores" {
			f.run(1)
		}
		d, err := f.Dataset(t.Context(), Choice{Range: compile.AllTime, Limit: 200})
		f.check(err)
		lines := []string{"unit_id,value"}
		for _, row := range d.Rows {
			lines = append(lines, fmt.Sprintf("%s,%t", row["unit_id"], strings.HasPrefix(row["unit_id"], "1.")))
		}
		_, err = f.importFile(strings.Join(lines, "\n"), ImportOptions{AtRandom: true})
		f.check(err)
		f.run(1)
		standing, err := Published(t.Context(), f.Store, "m", f.judge)
		f.check(err)
		if standing.Corrected.Raw != 1 || standing.Corrected.Low > 5.0/6 || standing.Corrected.High < 5.0/6 {
			t.Errorf("drawn from %s: %+v", drawnFrom, standing.Corrected)
		}
	}
}

func TestFeedbackThatFewUnitsHaveCorrectsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB, plainMonitor+"label_field = \"attributes.rare\"\nlabel_scale = [0, 1]\n")
	f.load(0, 60, lenient)
	f.run(0)
	report, err := f.Align(t.Context(), f.judge, nil, 0)
	f.check(err)
	if report.N != 30 || report.Corrected != nil {
		t.Errorf("got %+v", report)
	}
}

func TestDatasetsChooseUnitsAndImportAgain(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		f := newFixture(t, backend, plainMonitor)
		f.load(0, 40, func(i int) (string, string) {
			output, attributes := lenient(i)
			return "=1+1 " + output, attributes
		})
		export := func(c Choice, want int, drawn string) *Dataset {
			t.Helper()
			c.Range = compile.AllTime
			d, err := f.Dataset(t.Context(), c)
			f.check(err)
			if len(d.Rows) != want || want > 0 && d.Rows[0]["drawn"] != drawn {
				t.Fatalf("%+v gave %d rows: %v", c, len(d.Rows), d.Rows)
			}
			return d
		}
		label := func(d *Dataset) {
			t.Helper()
			for _, row := range d.Rows {
				row["value"] = "4"
			}
			var sheet strings.Builder
			_, err := d.WriteCSV(&sheet)
			f.check(err)
			imported, err := f.importFile(sheet.String(), ImportOptions{})
			f.check(err)
			if imported.AtRandom != len(d.Rows) || strings.Contains(sheet.String(), ",=1+1") {
				t.Fatalf("%+v of\n%s", imported, &sheet)
			}
		}
		label(export(Choice{Limit: 10}, 10, drawnAtRandom)) // from the source
		export(Choice{Limit: 100, Unlabelled: true}, 30, drawnAtRandom)
		f.run(0)
		label(export(Choice{Limit: 25, Unlabelled: true}, 25, drawnAtRandom))
		export(Choice{Limit: 100, Unlabelled: true}, 5, drawnAtRandom)
		export(Choice{Limit: 100, Failed: true}, 8, drawnByChoice)
		unrewarded := []monitors.Filter{{Field: "attributes.reward", Op: "=", Values: []monitors.Literal{{Text: "0"}}}}
		export(Choice{Limit: 100, Filters: unrewarded}, 16, drawnByChoice)
		export(Choice{Limit: 100, Filters: unrewarded, MinValue: new(4.5)}, 8, drawnByChoice)
		export(Choice{Limit: 3, Filters: unrewarded, MinValue: new(4.5)}, 3, drawnByChoice)
		export(Choice{Limit: 3, MaxValue: new(0.0)}, 0, "")
	})
}

func TestABadFileImportsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB, plainMonitor)
	f.load(0, 3, lenient)
	_, err := f.importFile("unit_id,evaluator,value,input\n0.0/s,good,5,\n0.1/s,good,9,\nnobody,good,1,\n0.2/s,god,1,\n0.0/s,good,4,\n,good,1,no output\n", ImportOptions{})
	for _, want := range []string{
		`line 3: "9" is off the judge's scale`, `line 4: unknown unit "nobody"`, `line 5: unknown judge "god"; did you mean "good"?`,
		"line 6: gives the unit of line 2 another value", "line 7: has no unit_id, nor all the text that the judge reads (output)",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v\nlacks %s", err, want)
		}
	}
	if labels, err := f.Store.Labels(t.Context(), "m", "good"); len(labels) != 0 || err != nil {
		t.Errorf("stored %v, %v", labels, err)
	}
}

func TestLabelersCountOnceAtTheirMedian(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB, plainMonitor)
	_, err := f.importFile("output,labeler,value\n[[verdict=5]],a,5\n[[verdict=5]],b,1\n[[verdict=5]],c,5\n[[verdict=42]],a,1\n", ImportOptions{})
	f.check(err)
	report, err := f.Align(t.Context(), f.judge, nil, 0)
	f.check(err)
	if report.N != 1 || *report.Accuracy != 1 || report.Errors != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestTwoModelsAreToldApartOnlyByEnoughLabels(t *testing.T) {
	t.Parallel()
	for labels, winner := range map[int]string{8: "", 40: "good on other"} {
		f := newFixture(t, testutil.DuckDB, plainMonitor)
		f.model.Script(func(call judgetest.Call) judgetest.Response {
			return scoreOf(5 - 4*one[int](call.Model == "other" && strings.Contains(call.Prompt, "bad 1")))
		})
		f.labelInline(labels, func(i int) (string, int) { return fmt.Sprint("bad ", i%2), 5 - 4*(i%2) })
		rival, err := FindRival(f.Project, f.Monitor, f.judge, "other")
		f.check(err)
		report, err := f.Align(t.Context(), f.judge, rival, 0)
		f.check(err)
		c := report.Comparison
		if c.Winner != winner || c.Nearer != labels/2 || *c.Other.Kappa != 1 || !slices.Equal(c.Other.Models, []string{"other"}) {
			t.Errorf("on %d labels: %+v", labels, c)
		}
		if report.CostPerUnit != nil || math.Abs(*c.Other.CostPerUnit-c.Other.TokensPerUnit/1e6) > 1e-9 || c.Other.LatencyMS <= 0 {
			t.Errorf("costs %v and %+v", report.CostPerUnit, c.Other)
		}
	}
}

func TestEqualJudgesAreCalledEqualOnlyOnEnoughLabels(t *testing.T) {
	t.Parallel()
	for c, want := range map[Contest]string{{N: 10}: "Too few", {N: 200, Nearer: 5, Further: 4}: "The two agree", {N: 200, Nearer: 30, Further: 25}: "Too few"} {
		c.PValue = 0.5
		if got := compare(Alignment{}, Alignment{}, c).Reading; !strings.HasPrefix(got, want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestGeneratedCasesAreMarkedAndNew(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB, plainMonitor)
	f.model.Script(func(judgetest.Call) judgetest.Response {
		return judgetest.Response{Content: `{"cases": [{"input": "Real  one"}, {"input": ""}, {"input": "new one"}]}`}
	})
	d := &Dataset{Rows: []map[string]string{{"input": "real one"}}}
	err := f.Generate(t.Context(), d, 5, "default")
	if err == nil || !strings.Contains(err.Error(), "wrote 1 of the 5") || len(d.Rows) != 2 || d.Rows[0]["generated"] != "false" || d.Rows[1]["generated"] != "true" {
		t.Errorf("%v, %v", d.Rows, err)
	}
}
