package ingest

import (
	"fmt"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// agentOver reads in place a span for each value, which is its id and is in one more column.
func agentOver(s *store.Store, column string, values ...string) *monitors.Agent {
	var selects []string
	for _, value := range values {
		text := "cast(" + s.Warehouse.String(value) + " as " + s.Warehouse.Type(dialects.Text) + ")"
		selects = append(selects, fmt.Sprintf("select 't' as trace_id, %[1]s as span_id, '2026-03-02' as start_time, '{}' as attributes, %[1]s as %[2]s", text, column))
	}
	return &monitors.Agent{Name: "a", Query: monitors.SQL{"default": strings.Join(selects, " union all ")}, Columns: map[string]monitors.SQL{}}
}

func TestAStatusIsTheSameLoadedAndInPlace(t *testing.T) {
	t.Parallel()
	statuses := map[string][]string{
		"ok": {"ok", "SUCCESS", " completed ", "STATUS_CODE_UNSET", "1", "200", "302.0", "200 OK", `{"code": 1}`, `{"message": ""}`},
		"error": {
			"ERROR", "failed", "Failure\n", "timeout", "timed_out", "cancelled", "aborted", "exception", "rate_limited", "STATUS_CODE_ERROR",
			"2", "2.0", "429", "500", "503 Service Unavailable", `{"code": 2}`, `{"status_code": "ERROR"}`,
		},
		"": {"pending", "no error", "5000", "600", "3", "statuscodexok"},
	}
	var all []string
	want := map[string]map[string]string{}
	for status, spellings := range statuses {
		for _, spelled := range spellings {
			spans, err := decode(fmt.Sprintf(`{"span_id": "s", "start_time": "2026-03-02", "status": %s}`, rawjson.Quote(spelled)), Options{})
			if (err != nil) != (status == "") || err == nil && spans[0].Status != status {
				t.Errorf("%q loads as %+v, %v; want %q", spelled, spans, err, status)
			}
			all = append(all, spelled)
			want["t/"+spelled] = map[string]string{}
			if status != "" {
				want["t/"+spelled]["status"] = status
			}
		}
	}
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		agent := agentOver(s, "status", all...)
		if diff := gocmp.Diff(want, fieldsBySpan(t, s, agent, "status")); diff != "" {
			t.Error(diff)
		}
		agent.Format = monitors.FormatOTel
		if got := fieldsBySpan(t, s, agent, "status"); got["t/500"]["status"] != "error" || got["t/pending"]["status"] != "ok" {
			t.Errorf("as OpenTelemetry spans: %v", got)
		}
		numbers := agentOver(s, "code", "200", "500")
		numbers.Columns["status"] = monitors.SQL{"default": "cast(code as integer)"}
		if got := fmt.Sprint(fieldsBySpan(t, s, numbers, "status")); got != "map[t/200:map[status:ok] t/500:map[status:error]]" {
			t.Errorf("as numbers: %v", got)
		}
	})
}

func TestATimeInPlaceIsRightOrRefused(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		read := func(spelled string) string {
			agent := agentOver(s, "created", spelled)
			agent.Columns["start_time"] = monitors.SQL{"default": "created"}
			source, err := compile.NewSource(s.Warehouse, s.Schema, agent)
			check(t, err)
			check(t, source.Bind(t.Context(), s.Database()))
			survey, err := source.Survey(t.Context(), s.Database())
			if err != nil {
				return err.Error()
			}
			return survey.First.String()
		}
		for _, spelled := range []string{"2026-03-02 15:00:00", "2026-03-02T16:00:00+01:00"} {
			if got := read(spelled); got != "2026-03-02 15:00:00 +0000 UTC" {
				t.Errorf("%s is %s", spelled, got)
			}
		}
		for _, spelled := range []string{"202603021500", "2026030215", "26-03-02", "02-03-26 15:00", "03/02/2026", "26-Mar-02", "today"} {
			if got := read(spelled); !strings.Contains(got, spelled+" is not a clear time") || !strings.Contains(got, "columns.start_time") {
				t.Errorf("%s is %s", spelled, got)
			}
		}
	})
}

func TestAPathCountsFromEitherEndLoadedAndInPlace(t *testing.T) {
	t.Parallel()
	const messages = `[{"content": "first"}, {"content": "middle"}, {"content": "last", "parts": ["a", "b"]}]`
	document := fmt.Sprintf(`{"messages": %s, "gen_ai.input.messages": %s, "flat.0.text": "dots", "flat[1].text": "brackets", "tags[env]": "prod", "word": "w", "none": []}`,
		messages, rawjson.Quote(messages))
	paths := map[string]string{
		"messages[-1].content": "last", "messages.-1.content": "last", "messages[-3].content": "first", "messages[1]['content']": "middle",
		"messages.0.content": "first", "messages[-1].parts[-2]": "a", "gen_ai.input.messages[-1].content": "last",
		"flat[0].text": "dots", "flat[1].text": "brackets", "['tags[env]']": "prod",
		"messages[-4].content": "", "messages[3].content": "", "word[-1]": "", "word[0]": "", "none[-1]": "", "absent[-1]": "",
	}
	row := `{"span_id": "s", "trace_id": "t", "start_time": "2026-03-02", "output": "o", "attributes": ` + document + "}\n"
	for path, want := range paths {
		spans, err := decode(row, Options{Map: Mapping{"expected": "attributes." + path}})
		if (err != nil) != (want == "") || err == nil && *spans[0].Expected != want {
			t.Errorf("--map %s gives %+v, %v; want %q", path, spans, err, want)
		}
	}
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		mustLoad(t, newLoader(s, "a"), folder(t, map[string]string{"a.jsonl": row}))
		for path, want := range paths {
			field := "attributes." + path
			if got := fieldsBySpan(t, s, &monitors.Agent{Name: "a"}, field)["t/s"][field]; got != want {
				t.Errorf("%s of a loaded span is %q, want %q", field, got, want)
			}
			agent := agentOver(s, "payload", document)
			agent.Columns["output"] = monitors.SQL{"default": "{{payload." + path + "}}"}
			if got := fieldsBySpan(t, s, agent, "output")["t/"+document]["output"]; got != want {
				t.Errorf("%s in place is %q, want %q", path, got, want)
			}
		}
		agent := agentOver(s, "messages", messages)
		agent.Columns["output"] = monitors.SQL{"default": "{{messages[-1].content}}"}
		if got := fieldsBySpan(t, s, agent, "output")["t/"+messages]["output"]; got != "last" {
			t.Errorf("the last message of a column is %q", got)
		}
	})
}

func TestTheLastMessageOfAChatLogCanBeMapped(t *testing.T) {
	t.Parallel()
	const row = `{"start_time": "2026-03-02", "messages": [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]}`
	spans, err := decode(row, Options{Map: Mapping{"input": "messages[0].content", "output": "messages[-1].content"}})
	if err != nil || len(spans) != 1 || *spans[0].Input != "Q" || *spans[0].Output != "A" {
		t.Errorf("got %+v, %v", spans, err)
	}
}
