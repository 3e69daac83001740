package ingest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/assay/assay/internal/testutil"
)

func TestMessagesSentAsLogs(t *testing.T) {
	t.Parallel()
	const traceID, logged, flat, detailed = "0123456789abcdef", "logged..", "flat....", "detailed"
	logs := plog.NewLogs()
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	record := func(span string, at pcommon.Timestamp, name string, body map[string]any) pcommon.Map {
		r := records.AppendEmpty()
		r.SetTraceID([16]byte([]byte(traceID)))
		r.SetSpanID([8]byte([]byte(span)))
		r.SetTimestamp(at)
		r.SetEventName(name)
		check(t, r.Body().FromRaw(body))
		return r.Attributes()
	}
	record(logged, 4, "gen_ai.user.message", map[string]any{"content": "Q"})
	record(logged, 2, "gen_ai.user.message", map[string]any{"content": "earlier"})
	record(logged, 1, "", map[string]any{"content": "S"}).PutStr("event.name", "gen_ai.system.message")
	record(logged, 5, "gen_ai.choice", map[string]any{"index": 0, "message": map[string]any{"role": "assistant", "content": "A"}})
	record(logged, 6, "", map[string]any{"content": "a line of the application's own"})
	record(detailed, 1, "gen_ai.client.inference.operation.details", nil).PutStr("gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"text","content":"C"}]}]`)
	encoded, err := new(plog.JSONMarshaler).MarshalLogs(logs)
	check(t, err)

	span := func(id, attributes string) string {
		return fmt.Sprintf(`{"traceId":"%x","spanId":"%x","name":%[2]q,"startTimeUnixNano":1772445600000000000,"attributes":{%s}}`+"\n", traceID, id, attributes)
	}
	dir := folder(t, map[string]string{
		"otel/logs.json":  string(encoded),
		"otel/spans.json": span(logged, "") + span(flat, "") + span(detailed, `"gen_ai.operation.name":"chat"`),
		"flat.json": fmt.Sprintf(`{"traceId":"%x","spanId":"%x","attributes":{"event.name":"gen_ai.choice"},"body":{"message":{"role":"assistant","content":[{"text":"B"}]}}}`,
			traceID, flat),
	})
	s := testutil.DuckDB.Store(t)
	loader := newLoader(s, "a")
	otel := filepath.Join(dir, "otel")
	if summary, err := loader.Load(t.Context(), []string{otel}); err != nil || !strings.Contains(fmt.Sprint(summary.Failed), "--logs") {
		t.Errorf("without the logs: %v, %v", summary.Failed, err)
	}
	loader.Logs = []string{otel, filepath.Join(dir, "flat.json")}
	if first, second := mustLoad(t, loader, otel), mustLoad(t, loader, otel); first.Stored != 3 || second.Stored != 0 {
		t.Errorf("stored %d, then %d", first.Stored, second.Stored)
	}
	expect(t, s, "select name, kind, system_prompt, input, output from SPANS order by name", "detailed|llm|<nil>|<nil>|C", "flat....|llm|<nil>|<nil>|B", "logged..|llm|S|Q|A")

	for logs, want := range map[string]string{"otel/spans.json": "no log record", "absent": "no such file"} {
		loader.Logs = []string{filepath.Join(dir, logs)}
		if _, err := loader.Load(t.Context(), []string{otel}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", logs, err)
		}
	}
}
