//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/assay/assay/internal/testutil"
)

// prose makes seeded text that compresses about as real text does, with the quotes and line ends that JSON escapes.
type prose struct {
	*rand.Rand
	words []string
}

func newProse() *prose {
	p := &prose{Rand: rand.New(rand.NewPCG(1, 2)), words: []string{"\n", `"yes"`, "café"}}
	for range 3000 {
		word := make([]byte, 2+p.IntN(7))
		for i := range word {
			word[i] = "etaoinshrdlucmfwypvbgk"[p.IntN(1+p.IntN(22))]
		}
		p.words = append(p.words, string(word))
	}
	return p
}

func (p *prose) text(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(p.words[p.IntN(1+p.IntN(1+p.IntN(len(p.words))))] + " ")
	}
	return text.String()
}

func (w workspace) stream(name string, write func(io.Writer)) (path string, megabytes float64) {
	path = filepath.Join(w.Dir, name)
	file, err := os.Create(path)
	w.check(err)
	out := bufio.NewWriterSize(file, 1<<20)
	write(out)
	w.check(out.Flush())
	size, _ := file.Seek(0, io.SeekCurrent)
	w.check(file.Close())
	return path, float64(size) / 1e6
}

var loadStart = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// columnRows writes JSONL with a span's own columns, and about size bytes of text in each row.
func columnRows(spans, size int) func(io.Writer) {
	return func(out io.Writer) {
		p := newProse()
		encoder := json.NewEncoder(out)
		for i := range spans {
			start := loadStart.Add(time.Duration(i) * 200 * time.Millisecond)
			_ = encoder.Encode(map[string]any{
				"trace_id": fmt.Sprintf("%032x", uint64(i/3)*0x9e3779b97f4a7c15), "span_id": fmt.Sprintf("%016x", p.Uint64()), "conversation_id": fmt.Sprint("c", i/12),
				"name": "chat", "kind": "llm", "status": "ok", "model": fmt.Sprint("model-", i%3), "start_time": start, "end_time": start.Add(time.Second),
				"input": p.text(size / 4), "output": p.text(size * 3 / 4), "prompt_tokens": p.IntN(900), "completion_tokens": p.IntN(300),
				"attributes": map[string]any{"region": "eu", "tier": i % 4},
			})
		}
	}
}

const (
	loadedColumns = "trace_id, span_id, conversation_id, name, kind, status, model, start_time, end_time, input, output, prompt_tokens, completion_tokens, attributes"
	duckDBLoad    = `insert into %s.spans (agent, ` + loadedColumns + `) select 'a', ` + loadedColumns + ` from read_json('%s', format = 'newline_delimited', columns = {
		trace_id: 'varchar', span_id: 'varchar', conversation_id: 'varchar', name: 'varchar', kind: 'varchar', status: 'varchar', model: 'varchar', start_time: 'timestamp',
		end_time: 'timestamp', input: 'varchar', output: 'varchar', prompt_tokens: 'bigint', completion_tokens: 'bigint', attributes: 'json'})`
)

// BenchmarkLoadColumns compares `assay load` with the warehouse's own bulk load into the same
// table: DuckDB's read_json of the same file, and Postgres's COPY of the same rows, already in CSV.
func BenchmarkLoadColumns(b *testing.B) {
	eachWarehouse(b, func(b *testing.B, backend testutil.Backend) {
		w := newWorkspace(b, backend)
		own := newWorkspace(b, backend)
		spans := scaled(map[string]int{"duckdb": 500_000, "postgres": 200_000}[backend.Name])
		path, _ := w.stream("spans.jsonl", columnRows(spans, 700))
		w.write("assay.toml", "[warehouse]\nschema = \""+w.Schema+"\"\n")
		w.write("none.jsonl", "")
		w.assay("load", "none.jsonl") // so that neither side is timed making tables

		s := backend.StoreAt(b, own.Options)
		bulk := func() {
			w.check(s.Database().Exec(b.Context(), fmt.Sprintf(duckDBLoad, s.Schema, path)))
			w.check(s.Close())
		}
		if backend.Name == "postgres" {
			csv := filepath.Join(own.Dir, "spans.csv")
			duck := testutil.DuckDB.Store(b)
			w.check(duck.Database().Exec(b.Context(), fmt.Sprintf(duckDBLoad+"; copy (select agent, %s from assay.spans) to '%s'", "assay", path, loadedColumns, csv)))
			conn, err := pgx.Connect(b.Context(), own.URL)
			w.check(err)
			defer conn.Close(b.Context())
			bulk = func() {
				file, err := os.Open(csv)
				w.check(err)
				defer file.Close()
				_, err = conn.PgConn().CopyFrom(b.Context(), file, fmt.Sprintf("copy %s.spans (agent, %s) from stdin (format csv, header)", s.Schema, loadedColumns))
				w.check(err)
			}
		}
		limit := timed(bulk)
		used := w.load(spans, path)
		b.ReportMetric(float64(spans)/used.wall.Seconds(), "spans/s")
		b.ReportMetric(used.wall.Seconds()/limit.Seconds(), "x-bulk-load")
	})
}

// load fails unless every span is stored.
func (w workspace) load(spans int, path string) usage {
	used := w.assay("load", path, "--agent", "a", "--format", "json")
	var summary struct{ Stored int }
	w.check(json.Unmarshal([]byte(used.stdout), &summary))
	if summary.Stored != spans {
		w.b.Fatalf("stored %d of %d spans", summary.Stored, spans)
	}
	return used
}

// otlpBatches writes traces of an agent's span over a tool's and two model calls, in three conventions. A span is about 2 KB in JSON.
func otlpBatches(spans int, encode func(ptrace.Traces) []byte) func(io.Writer) {
	return func(out io.Writer) {
		p := newProse()
		for first := 0; first < spans; first += 512 {
			batch := ptrace.NewTraces()
			resource := batch.ResourceSpans().AppendEmpty()
			resource.Resource().Attributes().PutStr("service.name", "shop")
			list := resource.ScopeSpans().AppendEmpty().Spans()
			for i := first; i < min(first+512, spans); i++ {
				fillSpan(list.AppendEmpty(), i, p)
			}
			_, _ = out.Write(encode(batch))
		}
	}
}

func fillSpan(span ptrace.Span, i int, p *prose) {
	id := func(n int) []byte { return fmt.Appendf(nil, "%08x%08x", uint32(n)*0x9e3779b1, n) }
	start := loadStart.Add(time.Duration(i) * 200 * time.Millisecond)
	span.SetTraceID([16]byte(id(i / 4)))
	span.SetSpanID([8]byte(id(i + 1)))
	if i%4 > 0 {
		span.SetParentSpanID([8]byte(id(i - i%4 + 1)))
	}
	span.SetName("step")
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Second)))
	messages := func(role string, size int) map[string]any {
		return map[string]any{"role": role, "parts": []any{map[string]string{"type": "text", "content": p.text(size)}}}
	}
	encoded := func(value any) string {
		text, _ := json.Marshal(value)
		return string(text)
	}
	var attributes map[string]any
	switch i % 4 {
	case 0:
		attributes = map[string]any{
			"openinference.span.kind": "AGENT", "session.id": fmt.Sprint("c", i/16),
			"input.value": encoded(map[string]string{"question": p.text(500)}), "output.value": encoded(map[string]string{"answer": p.text(1000)}),
		}
	case 1:
		attributes = map[string]any{
			"gen_ai.operation.name": "chat", "gen_ai.request.model": "model-1", "gen_ai.usage.input_tokens": p.IntN(900), "gen_ai.usage.output_tokens": p.IntN(300),
			"gen_ai.input.messages": encoded([]any{messages("system", 300), messages("user", 300)}), "gen_ai.output.messages": encoded([]any{messages("assistant", 500)}),
		}
	case 2:
		attributes = map[string]any{"ai.operationId": "ai.toolCall", "ai.toolCall.name": "search", "ai.toolCall.args": encoded(map[string]string{"q": p.text(100)}), "ai.toolCall.result": p.text(1400)}
	default:
		attributes = map[string]any{
			"openinference.span.kind": "LLM", "llm.model_name": "model-2", "llm.token_count.prompt": p.IntN(900), "llm.token_count.completion": p.IntN(300),
			"llm.input_messages.0.message.role": "system", "llm.input_messages.0.message.content": p.text(300),
			"llm.input_messages.1.message.role": "user", "llm.input_messages.1.message.content": p.text(300),
			"llm.output_messages.0.message.role": "assistant", "llm.output_messages.0.message.content": p.text(500),
		}
	}
	_ = span.Attributes().FromRaw(attributes)
}

func otlpJSON(batch ptrace.Traces) []byte {
	encoded, _ := new(ptrace.JSONMarshaler).MarshalTraces(batch)
	return append(bytes.TrimSpace(encoded), '\n')
}

func otlpProtobuf(batch ptrace.Traces) []byte {
	encoded, _ := new(ptrace.ProtoMarshaler).MarshalTraces(batch)
	return encoded
}

func BenchmarkLoadOTLP(b *testing.B) {
	for name, encode := range map[string]func(ptrace.Traces) []byte{"json": otlpJSON, "protobuf": otlpProtobuf} {
		b.Run(name, func(b *testing.B) {
			w := newWorkspace(b, testutil.DuckDB)
			spans := scaled(200_000)
			path, megabytes := w.stream("traces", otlpBatches(spans, encode))
			b.ReportMetric(float64(spans)/w.load(spans, path).wall.Seconds(), "spans/s")
			b.ReportMetric(megabytes*1e6/float64(spans), "B/span")
		})
	}
}

// BenchmarkLoadMemory loads 2 GB of OTLP, whose text is stored twice: as it came, and as fields.
func BenchmarkLoadMemory(b *testing.B) {
	w := newWorkspace(b, testutil.DuckDB)
	spans := scaled(1_000_000)
	path, megabytes := w.stream("traces.jsonl", otlpBatches(spans, otlpJSON))
	b.ReportMetric(w.load(spans, path).peakMB, "peak-MB")
	b.ReportMetric(megabytes, "file-MB")
}

// BenchmarkInPlace runs a check on traces whose fields the conventions give in SQL, and on the same traces loaded.
func BenchmarkInPlace(b *testing.B) {
	eachWarehouse(b, func(b *testing.B, backend testutil.Backend) {
		w := newWorkspace(b, backend)
		spans := scaled(20_000)
		w.write("assay.toml", fmt.Sprintf("[warehouse]\nschema = %[1]q\n[agents.raw]\ntable = \"%[1]s.raw\"\nformat = \"otel\"\n", w.Schema))
		path, _ := w.stream("traces", otlpBatches(spans, otlpJSON))
		w.load(spans, path)
		w.assay("query", "--write", fmt.Sprintf("create table %[1]s.raw as select trace_id, span_id, parent_span_id, name, start_time, end_time, attributes from %[1]s.spans", w.Schema))
		w.assay("query", "--write", "analyze")
		for agent, metric := range map[string]string{"raw": "spans/s", "a": "loaded-spans/s"} {
			w.write("monitors/"+agent+".toml", "agent = \""+agent+"\"\nscope = \"trace\"\nsegments = [\"model\"]\n[[check]]\nname = \"said\"\ntype = \"words\"\nmin = 1\n")
			used := w.assay("run", agent, "--from", "2026-03-02", "--to", "2026-03-03")
			if want := fmt.Sprint((spans+3)/4, " matched"); !strings.Contains(used.stdout, want) {
				b.Fatalf("want %s in\n%s", want, used.stdout)
			}
			b.ReportMetric(float64(spans)/used.wall.Seconds(), metric)
		}
	})
}
