package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// contextOf is the rule of docs/monitors.md in plain Go. The spans are in order of time and id.
func contextOf(s trace.Span, spans []trace.Span) string {
	var earlier []trace.Span
	for _, r := range spans {
		if r.TraceID == s.TraceID && r.Kind == trace.KindRetriever && r.Output != nil && !r.StartTime.After(s.StartTime) {
			earlier = append(earlier, r)
		}
	}
	var outputs []string
	for _, r := range earlier[max(0, len(earlier)-compile.MaxRetrievers):] {
		if r.SpanID != s.SpanID && s.StartTime.Sub(r.StartTime) < monitors.LongestTrace {
			outputs = append(outputs, *r.Output)
		}
	}
	return strings.Join(outputs, "\n\n")
}

// expectContexts compares the context of each span and each trace with the rule.
func (f *fixture) expectContexts(spans []trace.Span) {
	f.t.Helper()
	slices.SortFunc(spans, byStart)
	want := map[string]string{}
	for _, s := range spans {
		context := contextOf(s, spans)
		want[s.TraceID+"/"+s.SpanID] = context
		if context != "" {
			want[s.TraceID] = context
		}
	}
	units := 0
	for _, scope := range []string{"scope = 'span'", "scope = 'trace'\nmax_duration = '24h'"} {
		selection := source.Selection{Fields: []string{"context"}}
		f.must(f.Units(f.ctx, f.monitor("m", scope+wordsCheck), selection, func(found *source.Found) error {
			units++
			if got := found.Fields["context"]; got != want[found.ID] {
				f.t.Errorf("the context of %s is %.200q, want %.200q", found.ID, got, want[found.ID])
			}
			return nil
		}))
	}
	if expected := len(spans) + len(groupBy(spans, traceOf)); units != expected {
		f.t.Errorf("%d units, want %d", units, expected)
	}
}

func TestContextIsWhatEarlierRetrieversReturned(t *testing.T) {
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		property(t, newFixture(t, backend), 15, func(rt *rapid.T, f *fixture) {
			f.exec("delete from @.calls")
			var spans []trace.Span
			for i := range 60 {
				s := reply(fmt.Sprint("t", i/5), rapid.SampledFrom([]string{"01:00", "01:00", "01:30", "07:00", "07:20", "14:00"}).Draw(rt, "start"), fmt.Sprint("text ", i))
				s.SpanID = fmt.Sprint("s", i)
				s.Kind = rapid.SampledFrom([]string{trace.KindRetriever, trace.KindLLM}).Draw(rt, "kind")
				if i%7 == 0 {
					s.Output = nil
				}
				spans = append(spans, s)
			}
			f.insert(slices.Concat(spans, spans[:20])...)
			f.expectContexts(spans)
		})
	})
}

// longTrace is retrievers and model calls in turn, a second apart.
func longTrace(pairs int, document string) []trace.Span {
	spans := make([]trace.Span, 2*pairs)
	for i := range spans {
		spans[i] = reply("long", "08:00", fmt.Sprint(document, i))
		spans[i].SpanID = fmt.Sprint("s", i)
		spans[i].StartTime = spans[i].StartTime.Add(time.Duration(i) * time.Second)
		spans[i].EndTime = spans[i].StartTime
		if i%2 == 0 {
			spans[i].Kind = trace.KindRetriever
		}
	}
	return spans
}

func TestContextHoldsOnlyTheLatestRetrievers(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		spans := longTrace(2*compile.MaxRetrievers+10, "d")
		f.insert(spans...)
		f.expectContexts(spans)
	})
}

func TestAHugeTraceRunsInLittleMemory(t *testing.T) {
	t.Parallel()
	options := testutil.DuckDB.New(t)
	options.URL += "?memory_limit=300MB&max_temp_directory_size=0MB&threads=2"
	f := fixtureAt(t, testutil.DuckDB, options)
	f.insert(longTrace(2000, strings.Repeat("document ", 100))...)
	const judge = "\njudge = { name = 'j', prompt = '{{context}}', scale = [1, 5] }"
	f.runAt(f.monitor("traces", "scope = 'trace'"+judge), "12:00")
	f.runAt(f.monitor("spans", "filters = [{ field = 'kind', value = 'llm' }]\nsample.max = 2"+judge), "12:00")
	f.expect("select monitor, sum(population) from @.metrics where scored > 0 group by monitor", "traces|1", "spans|2000")
}

func TestAChangeToAnEarlierRetrieverMakesItsReadersDue(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		retriever := reply("t", "09:50", "old")
		retriever.Kind = trace.KindRetriever
		retriever.SpanID = "r"
		f.insert(retriever, reply("t", "10:10", "answer"))
		m := f.monitor("m", "filters = [{ field = 'kind', value = 'llm' }]\ncheck = { type = 'length', field = 'context' }")
		f.runAt(m, "12:00")
		f.exec("update @.calls set output = 'newer' where span_id = 'r'")
		f.runAt(m, "12:00")
		f.expect("select value from @.scores", "5")
	})
}
