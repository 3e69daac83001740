package ingest

import (
	"cmp"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// conventionCases has a span for each way of recording, with the fields that it must give under "want".
func conventionCases(t *testing.T) string {
	return filepath.Join(testenv.Root(t), "testdata", "traces", "conventions.jsonl")
}

// fieldsBySpan reads an agent's spans as a monitor would, leaving out NULLs.
func fieldsBySpan(t *testing.T, s *store.Store, agent *monitors.Agent, fields ...string) map[string]map[string]string {
	t.Helper()
	source, err := compile.NewSource(s.Warehouse, s.Schema, agent)
	check(t, err)
	check(t, source.Bind(t.Context(), s.Database()))
	spans := map[string]map[string]string{}
	check(t, s.Database().Each(t.Context(), source.Select(append([]string{"trace_id", "span_id"}, fields...), nil), func(rows *sqlx.Rows) error {
		values, err := rows.SliceScan()
		found := map[string]string{}
		for i, value := range values[2:] {
			if value != nil {
				found[fields[i]] = fmt.Sprint(value)
			}
		}
		spans[fmt.Sprint(values[0], "/", values[1])] = found
		return err
	}))
	return spans
}

func TestConventionsGiveEachField(t *testing.T) {
	t.Parallel()
	want := map[string]map[string]string{}
	for _, span := range decodeFile(t, conventionCases(t), Options{}) {
		fields := map[string]string{"name": span.Name}
		check(t, json.Unmarshal([]byte(rawjson.Value(span.Attributes).At("want")), &fields))
		want[span.TraceID+"/"+span.SpanID] = fields
	}
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		mustLoad(t, newLoader(s, "a"), conventionCases(t))
		got := fieldsBySpan(t, s, &monitors.Agent{Name: "a"}, slices.Collect(maps.Keys(trace.ConventionRules().Fields))...)
		if diff := gocmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestNestedCallsMergeInAnyOrderOfArrival(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	spans := slices.DeleteFunc(decodeFile(t, conventionCases(t), Options{}), func(span trace.Span) bool {
		return !slices.Contains([]string{"outermost", "between", "outer", "innermost"}, span.Name)
	})
	s := testutil.DuckDB.Store(t)
	for _, order := range []string{"3210", "0123", "2301", "0321", "1302", "3021"} {
		for range 2 {
			for _, digit := range order {
				span := spans[digit-'0']
				span.Agent = order
				_, err := s.SaveSpans(t.Context(), each([]*trace.Span{&span}))
				check(t, err)
			}
		}
		expect(t, s, "select name, model, input, output, total_tokens from SPANS where (kind = 'llm' or prompt_tokens is not null) and agent = '"+order+"'", "innermost|m|nearer Q|A|10")
	}
}

// inPlace writes spans' raw parts to a table of each format, and returns agents that read them.
func inPlace(t *testing.T, s *store.Store, spans []trace.Span) []*monitors.Agent {
	text := dialects.Text
	json := dialects.JSON
	time := dialects.Timestamp
	integer := dialects.Integer
	write := func(name string, columns []dialects.Column, row func(trace.Span) []driver.Value) monitors.SQL {
		var definitions []string
		for _, column := range columns {
			definitions = append(definitions, column.Name+" "+s.Warehouse.Type(column.Type))
		}
		check(t, s.Database().Exec(t.Context(), fmt.Sprintf("create table %s.%s (%s)", s.Schema, name, strings.Join(definitions, ", "))))
		conn, err := s.Warehouse.DB().Conn(t.Context())
		check(t, err)
		defer conn.Close()
		check(t, s.Warehouse.Append(t.Context(), conn, dialects.Table{Schema: s.Schema, Name: name, Columns: columns}, func(yield func([]driver.Value, error) bool) {
			for _, span := range spans {
				if !yield(row(span), nil) {
					return
				}
			}
		}))
		return monitors.SQL{"default": s.Schema + "." + name}
	}
	status := func(span trace.Span) string { return "STATUS_CODE_" + strings.ToUpper(span.Status) }
	otel := write("otel_spans", []dialects.Column{
		{Name: "trace_id", Type: text}, {Name: "span_id", Type: text}, {Name: "parent_id", Type: text}, {Name: "name", Type: text}, {Name: "kind", Type: text},
		{Name: "start_time_unix_nano", Type: integer}, {Name: "end_time", Type: time}, {Name: "status_code", Type: text}, {Name: "attributes", Type: json}, {Name: "events", Type: json},
	}, func(span trace.Span) []driver.Value {
		var end, events driver.Value
		if !span.EndTime.IsZero() {
			end = span.EndTime.Truncate(1000)
		}
		attributes := rawjson.Value(span.Attributes).Object()
		if list := attributes.Get(trace.EventsKey); list != "" {
			events = string(list)
		}
		attributes.Members = slices.DeleteFunc(attributes.Members, func(m rawjson.Member) bool { return m.Key == trace.EventsKey })
		return []driver.Value{span.TraceID, span.SpanID, span.ParentSpanID, span.Name, "SPAN_KIND_CLIENT", span.StartTime.UnixNano(), end, status(span), string(attributes.Value()), events}
	})
	events := write("event_rows", []dialects.Column{
		{Name: "record_type", Type: text}, {Name: "trace", Type: json}, {Name: "record", Type: json}, {Name: "start_timestamp", Type: time},
		{Name: "timestamp", Type: time}, {Name: "record_attributes", Type: json}, {Name: "resource_attributes", Type: json},
	}, func(span trace.Span) []driver.Value {
		var end driver.Value
		if !span.EndTime.IsZero() {
			end = span.EndTime.Truncate(1000)
		}
		return []driver.Value{
			"SPAN", fmt.Sprintf(`{"trace_id": %q, "span_id": %q}`, span.TraceID, span.SpanID),
			fmt.Sprintf(`{"name": %s, "parent_span_id": %q, "status": {"code": %q}}`, rawjson.Quote(span.Name), span.ParentSpanID, status(span)),
			span.StartTime.Truncate(1000), end, cmp.Or(span.Attributes, "{}"), `{"service.name": "shop"}`,
		}
	})
	check(t, s.Database().Exec(t.Context(), fmt.Sprintf("insert into %[1]s (record_type, trace, start_timestamp) select 'LOG', trace, start_timestamp from %[1]s", events["default"])))
	return []*monitors.Agent{{Name: "a", Table: otel, Format: monitors.FormatOTel}, {Name: "a", Table: events, Format: monitors.FormatSnowflakeEvents}}
}

// sameJSON lets a warehouse respell a structured value that is read as text.
var sameJSON = gocmp.Comparer(func(a, b string) bool {
	var x, y any
	return a == b || strings.ContainsAny(a, "{[") && json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && gocmp.Equal(x, y)
})

func testInPlace(t *testing.T, files []string, options ...gocmp.Option) {
	var spans []trace.Span
	for _, file := range files {
		spans = append(spans, decodeFile(t, file, Options{})...)
	}
	fields := slices.DeleteFunc(slices.Clone(trace.SpanFields[2:]), func(field string) bool { return field == "attributes" })
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		t.Parallel()
		s := backend.Store(t)
		mustLoad(t, newLoader(s, "a"), files...)
		loaded := fieldsBySpan(t, s, &monitors.Agent{Name: "a"}, fields...)
		for _, agent := range inPlace(t, s, spans) {
			if diff := gocmp.Diff(loaded, fieldsBySpan(t, s, agent, fields...), options...); diff != "" {
				t.Errorf("%s, against the same spans loaded:\n%s", agent.Format, diff)
			}
		}
	})
}

func TestInPlaceEqualsLoaded(t *testing.T) {
	testenv.SkipIfShort(t, "reads many traces")
	testInPlace(t, []string{conventionCases(t)})
}

func TestInPlaceEqualsLoadedOnPublicTraces(t *testing.T) {
	testenv.SkipIfShort(t, "reads many traces")
	t.Parallel()
	files, _ := filepath.Glob(filepath.Join(testenv.PublicData(t, "traces"), "*", "*"))
	testInPlace(t, files, sameJSON)
}
