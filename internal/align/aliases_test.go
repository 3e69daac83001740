package align

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// loadPrivateIDs stores three traces of two spans, in each of whose ids is an email address.
func (f *fixture) loadPrivateIDs() {
	_, err := f.Store.SaveSpans(f.t.Context(), func(yield func(*trace.Span, error) bool) {
		for i := range 6 {
			user := fmt.Sprintf("zoé%d@example.org", i/2)
			span := &trace.Span{
				Agent: "a", TraceID: user + ":1", SpanID: fmt.Sprint(i), Task: "t", Workflow: "w", Kind: trace.KindLLM,
				StartTime: midnight, Input: new("question"), Output: new(verdict(5)),
			}
			if i%2 == 0 {
				span.ConversationID = user
			}
			if !yield(span, nil) {
				return
			}
		}
	})
	f.check(err)
}

// labelDataset exports every unit, labels it in the file, and imports that.
func (f *fixture) labelDataset() {
	f.t.Helper()
	d, err := f.Dataset(f.t.Context(), Choice{Range: compile.AllTime, Limit: 100})
	f.check(err)
	for _, row := range d.Rows {
		row["value"] = "5"
	}
	var file strings.Builder
	_, err = d.WriteCSV(&file)
	f.check(err)
	if len(d.Rows) < 3 || strings.Contains(file.String(), "example.org") {
		f.t.Fatalf("the dataset is\n%s", &file)
	}
	_, err = f.importFile(file.String(), ImportOptions{})
	f.check(err)
	report, err := f.Align(f.t.Context(), f.judge, nil, 0)
	f.check(err)
	if report.N != len(d.Rows) {
		f.t.Errorf("%d of the %d labels found their unit", report.N, len(d.Rows))
	}
}

func TestAPrivateIDIsNotExportedAndCanStillBeLabelled(t *testing.T) {
	testenv.SkipIfShort(t, "judges many units")
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		for _, scope := range monitors.Scopes {
			t.Run(scope, func(t *testing.T) {
				f := newFixture(t, backend, fmt.Sprintf("redact = true\nwait = '15m'\nscope = %q\n%s", scope, plainMonitor))
				f.loadPrivateIDs()
				f.labelDataset() // from the source
				if scope == monitors.ScopeConversation {
					f.run(0)
					f.labelDataset() // from the scores
				}
			})
		}
	})
}

func TestAnAliasIsCheckedAsAnIDIs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB, "redact = true\nscope = 'conversation'\n"+plainMonitor)
	f.loadPrivateIDs()
	for rows, want := range map[string]string{
		judge.Alias("nobody@example.org") + ",5":                   "unknown unit",
		judge.Alias("zoé0@example.org") + ",5\nzoé0@example.org,1": "another value",
	} {
		if _, err := f.importFile("unit_id,value\n"+rows, ImportOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", rows, err, want)
		}
	}
}
