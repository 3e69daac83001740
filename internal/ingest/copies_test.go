package ingest

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil"
)

func TestExportsWhoseIDsStartAgainAreAllKept(t *testing.T) {
	t.Parallel()
	const header = "span_id,start_time,output\n"
	dir := folder(t, map[string]string{
		"monday.csv":    header + "1,2026-03-02 11:00,a\n2,2026-03-02 12:00,b\n0000000000000003,2026-03-02 13:00,c\n",
		"tuesday.csv":   header + "1,2026-03-03 10:00,a\n2,2026-03-03 11:00,e\n0000000000000003,2026-03-03 12:00,f\n",
		"corrected.csv": header + "1,2026-03-02 11:00:00.25,A\n2,2026-03-02 12:00,b\n",
	})
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		for _, step := range []struct {
			file string
			want results.Saved
		}{
			{"monday.csv", results.Saved{Read: 3, Stored: 3}},
			{"tuesday.csv", results.Saved{Read: 3, Stored: 3, ReusedIDs: 3}},
			{"tuesday.csv", results.Saved{Read: 3}},
			{"corrected.csv", results.Saved{Read: 2, Stored: 1, ReusedIDs: 1}},
		} {
			if got := mustLoad(t, newLoader(s, "a"), filepath.Join(dir, step.file)).Saved; got != step.want {
				t.Errorf("%s: got %+v, want %+v", step.file, got, step.want)
			}
		}
		expect(t, s, "select output from SPANS order by start_time", "A", "b", "c", "a", "e", "f")
	})
}

func TestASpanWithARandomIDIsReplacedWhenItsTimeIsCorrected(t *testing.T) {
	t.Parallel()
	dir := folder(t, map[string]string{"a.csv": "span_id,output\n5fb397be34d26b51,a\n0b6a2c1e-7d44-4f0a-9c3b-52e8a1d7f690,b\n"})
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		loader := newLoader(s, "a")
		for _, hour := range []int{9, 10} {
			loader.At = time.Date(2026, 3, 2, hour, 0, 0, 0, time.UTC)
			mustLoad(t, loader, dir)
		}
		expect(t, s, "select output, start_time from SPANS order by 1", "a|2026-03-02T10:00:00Z", "b|2026-03-02T10:00:00Z")
	})
}

func TestACallInheritsOnlyFromItsOwnExport(t *testing.T) {
	t.Parallel()
	const span = `{"trace_id": "1", "span_id": %q, "parent_span_id": %q, "start_time": %q, "attributes": {"openinference.span.kind": "LLM"%s}}` + "\n"
	s := testutil.DuckDB.Store(t)
	for _, day := range []string{"2026-03-02", "2026-03-03"} {
		export := fmt.Sprintf(span, "1", "", day, `, "output.value": "on `+day+`"`) + fmt.Sprintf(span, "2", "1", day, "")
		mustLoad(t, newLoader(s, "a"), folder(t, map[string]string{"a.jsonl": export}))
	}
	expect(t, s, "select span_id, output from SPANS where kind = 'llm' order by start_time", "2|on 2026-03-02", "2|on 2026-03-03")
}

func TestTextFromLogsStaysInEitherOrderOfLoading(t *testing.T) {
	t.Parallel()
	const ids = `"traceId": "5b8efff798038103d269b633813fc60c", "spanId": "eee19b7ec3c1b174"`
	dir := folder(t, map[string]string{
		"spans.json": `{` + ids + `, "startTimeUnixNano": 1772445600000000000, "events": [{"name": "retry"}], "attributes": {}}`,
		"logs.json":  `{` + ids + `, "eventName": "gen_ai.choice", "body": {"message": {"role": "assistant", "content": "A long answer"}}}`,
		"fixed.json": `{` + ids + `, "eventName": "gen_ai.choice", "body": {"message": {"role": "assistant", "content": "B"}}}`,
	})
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		load := func(agent, logs string) results.Saved {
			loader := newLoader(s, agent)
			if logs != "" {
				loader.Logs = []string{filepath.Join(dir, logs)}
			}
			return mustLoad(t, loader, filepath.Join(dir, "spans.json")).Saved
		}
		load("logs first", "logs.json")
		if got := load("logs first", ""); got != (results.Saved{Read: 1, KeptMessages: 1}) {
			t.Errorf("without the logs: %+v", got)
		}
		load("logs last", "")
		load("logs last", "logs.json")
		load("corrected", "logs.json")
		load("corrected", "fixed.json")
		expect(t, s, "select agent, output from SPANS order by 1", "corrected|B", "logs first|A long answer", "logs last|A long answer")
	})
}
