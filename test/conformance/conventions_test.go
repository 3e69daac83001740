package conformance

import (
	"database/sql/driver"
	"fmt"
	"testing"

	"github.com/assay/assay/dialects"
)

var recordColumns = []dialects.Column{
	{Name: "trace_id", Type: dialects.Text}, {Name: "span_id", Type: dialects.Text}, {Name: "name", Type: dialects.Text},
	{Name: "start_time", Type: dialects.Timestamp}, {Name: "attributes", Type: dialects.Text},
}

func (f *fixture) record(spanID, clock, kind, output string) {
	attributes := fmt.Sprintf(`{"openinference.span.kind": %q, "session.id": "c", "output.value": %q}`, kind, output)
	f.appendRows("records", recordColumns, [][]driver.Value{{"t", spanID, "step", at(clock), attributes}})
}

// The census of such a table reads what the fields come from, and not the fields.
func TestAChangeToATableOfOpenTelemetrySpansIsNoticed(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		f.createTable("records", recordColumns)
		f.configure("[agents.raw]\ntable = '@.records'\nformat = 'otel'")
		span := f.monitor("span", "agent = 'raw'\nfilters = [{ field = 'kind', op = '=', value = 'llm' }]\ncheck = { type = 'sql', sql = \"length(output || coalesce(context, ''))\" }")
		conversation := f.monitor("conversation", "agent = 'raw'\nscope = 'conversation'\nsegments = ['status', 'agent']\ncheck = { type = 'length' }")
		run := func(clock string, want ...string) {
			t.Helper()
			f.runAt(span, clock)
			f.runAt(conversation, clock)
			f.expect("select monitor, value from @.scores", want...)
		}
		f.record("answer", "10:10", "LLM", "four")
		run("12:00", "conversation|4", "span|4")
		f.exec("update @.records set attributes = replace(attributes, 'four', 'eleven long')")
		run("12:01", "conversation|11", "span|11")
		f.record("search", "09:50", "RETRIEVER", "doc")
		run("12:02", "conversation|11", "span|14")
		if again := f.runAt(span, "12:03").Buckets + f.runAt(conversation, "12:03").Buckets; again != 0 {
			t.Errorf("%d buckets were taken again, with no change to the data", again)
		}
	})
}
