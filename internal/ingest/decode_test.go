package ingest

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
)

// One failed model call, as each container writes it.
const (
	traceHex, spanHex, parentHex = "5b8efff798038103d269b633813fc60c", "eee19b7ec3c1b174", "eee19b7ec3c1b173"

	otlpAttributes = `[{"key":"prompt","value":{"stringValue":"Q"}},{"key":"response","value":{"stringValue":"A"}},{"key":"prompt_tokens","value":{"intValue":"7"}},` +
		`{"key":"big","value":{"intValue":"9007199254740993"}}]`
	flatAttributes = `{"prompt":"Q","response":"A","prompt_tokens":7,"big":9007199254740993,"service.name":"shop"}`
	otlpSpan       = `{"traceId":"` + traceHex + `","spanId":"` + spanHex + `","parentSpanId":"` + parentHex + `","name":"ask","kind":3,` +
		`"startTimeUnixNano":"1772445600000001000","endTimeUnixNano":1772445601500001000,"status":{"code":2},"attributes":` + otlpAttributes + `}`
	otlpResource = `{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]}`
	otlpRequest  = `{"resourceSpans":[{"resource":` + otlpResource + `,"scopeSpans":[{"scope":{"name":"x"}},{"spans":[` + otlpSpan + `]}]}]}`
	flatSpan     = `{"trace_id":"` + traceHex + `","span_id":"` + spanHex + `","parent_span_id":"` + parentHex + `","name":"ask","start_time":1772445600000001000,` +
		`"end_time":1772445601500001000,"status":{"code":"ERROR"},"attributes":` + flatAttributes + `,"events":[]}`
)

func otlpProtobuf(t testing.TB) string {
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(otlpRequest))
	check(t, err)
	encoded, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	check(t, err)
	return string(encoded)
}

func framed(batch string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(batch)))) + batch
}

func zstded(text string) string {
	compressor, _ := zstd.NewWriter(nil)
	return string(compressor.EncodeAll([]byte(text), nil))
}

func containers(t testing.TB) map[string]string {
	return map[string]string{
		"OTLP":                     otlpRequest,
		"OTLP among logs":          `{"resourceLogs":[{}]}` + "\n" + otlpRequest + "\n{}\n",
		"OTLP in an array":         "[" + strings.Replace(otlpRequest, traceHex, strings.ToUpper(traceHex), 1) + "]",
		"OTLP with base64 ids":     strings.NewReplacer(traceHex, "W47/95gDgQPSabYzgT/GDA==", spanHex, "7uGbfsPBsXQ=", parentHex, "7uGbfsPBsXM=", `"code":2`, `"code":"STATUS_CODE_ERROR"`).Replace(otlpRequest),
		"Tempo":                    `{"batches":[{"instrumentationLibrarySpans":[{"spans":[` + otlpSpan + `]}],"resource":` + otlpResource + `}]}`,
		"Tempo's second API":       `{"trace":` + otlpRequest + `}`,
		"protobuf":                 otlpProtobuf(t),
		"the Collector's protobuf": framed(otlpProtobuf(t)),
		"the Collector's zstd":     framed(zstded(otlpRequest)),
		"zstd protobuf":            zstded(otlpProtobuf(t)),
		"one span a file":          flatSpan,
		"a flat list":              "[" + flatSpan + "]",
		"Jaeger": `{"data":[{"traceID":"` + traceHex + `","spans":[{"traceID":"` + traceHex + `","spanID":"` + spanHex + `","operationName":"ask","references":[{"refType":"CHILD_OF","traceID":"` + traceHex +
			`","spanID":"` + parentHex + `"}],"startTime":1772445600000001,"duration":1500000,"processID":"p1","logs":[],"tags":[{"key":"error","type":"bool","value":true},{"key":"prompt","type":"string","value":"Q"},` +
			`{"key":"response","type":"string","value":"A"},{"key":"prompt_tokens","type":"int64","value":7},{"key":"big","type":"int64","value":9007199254740993}]}],"processes":{"p1":{"serviceName":"shop"}}}],"errors":null}`,
		"the Python SDK": `{"name":"ask","context":{"trace_id":"0x` + traceHex + `","span_id":"0x` + spanHex + `"},"kind":"SpanKind.CLIENT","parent_id":"0x` + parentHex +
			`","start_time":"2026-03-02T10:00:00.000001Z","end_time":"2026-03-02T10:00:01.500001Z","status":{"status_code":"ERROR"},"attributes":` + flatAttributes + `,"resource":{"attributes":{"service.name":"other"}}}`,
		"an event table in CSV": "record_type,record,trace,start_timestamp,timestamp,record_attributes,resource_attributes\nLOG,{},\"{'span_id': '1'}\",,,{},{}\n" +
			`EventRecordType.SPAN,"{'name': 'ask', 'status': 'STATUS_CODE_ERROR'}","{'trace_id': '` + traceHex + `', 'span_id': '` + spanHex + `', 'parent_id': '` + parentHex + `'}",` +
			`2026-03-02 10:00:00.000001,2026-03-02 10:00:01.500001,"{'prompt': 'Q', 'response': 'A', 'prompt_tokens': 7, 'big': 9007199254740993}",{'service.name': 'shop'}`,
		"Langfuse": `{"data":[{"id":"` + spanHex + `","traceId":"` + traceHex + `","parentObservationId":"` + parentHex + `","type":"GENERATION","name":"ask","level":"ERROR",` +
			`"startTime":"2026-03-02T10:00:00.000001Z","endTime":"2026-03-02T10:00:01.500001Z","input":"[{\"role\":\"user\",\"content\":\"Q\"}]","output":"\"A\"","usageDetails":{"input":7},` +
			`"metadata":{"big":9007199254740993,"attributes":{"llm.input_messages.0.message.content":"cut sh"},"resourceAttributes":{"service.name":"shop"}}}],"meta":{}}`,
		"a span's own columns": "Trace ID;Span ID;Parent Span ID;Name;Kind;Start Time;End Time;Status;Input;Output;Prompt Tokens;attributes\n" +
			traceHex + ";" + spanHex + ";" + parentHex + `;ask;LLM;02.03.2026 10:00:00,000001;2026-03-02 11:00:01.500001+01;Error;Q;A;7,0;"{""big"": 9007199254740993, ""service.name"": ""shop""}"`,
	}
}

func TestEveryContainerGivesTheSameSpan(t *testing.T) {
	t.Parallel()
	start := time.Date(2026, 3, 2, 10, 0, 0, 1000, time.UTC)
	want := []trace.Span{{
		TraceID: traceHex, SpanID: spanHex, ParentSpanID: parentHex, Agent: "a", Name: "ask", Kind: trace.KindLLM, Status: trace.StatusError,
		StartTime: start, EndTime: start.Add(1500 * time.Millisecond), Input: new("Q"), Output: new("A"), PromptTokens: new(int64(7)), Attributes: "9007199254740993 shop",
	}}
	for name, text := range containers(t) {
		spans, err := decode(text, Options{})
		for i := range spans {
			attributes := rawjson.Parse(spans[i].Attributes)
			spans[i].Attributes = attributes.At("big").Text() + " " + attributes.At("service.name").Text()
			spans[i].Recorded = false
		}
		if diff := cmp.Diff(want, spans); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestACutOffFileIsNeverTakenForWhole(t *testing.T) {
	t.Parallel()
	for name, text := range containers(t) {
		if strings.Contains(name, "CSV") || strings.Contains(name, "columns") || strings.Contains(name, "among") {
			continue // a cut at a line's or a cell's end cannot be seen
		}
		for end := 12; end < len(text); end += 7 {
			if spans, err := decode(text[:end], Options{}); err == nil {
				t.Errorf("%s cut at %d of %d gave %d spans and no error", name, end, len(text), len(spans))
			}
		}
	}
}

func mapping(t testing.TB, pairs ...string) Mapping {
	m, err := ParseMapping(pairs)
	check(t, err)
	return m
}

func TestBadInputIsExplained(t *testing.T) {
	t.Parallel()
	const good = `{"span_id":"s","start_time":"2026-03-02","output":"A"}` + "\n"
	row := func(more string) string {
		return good + `{"span_id":"t","start_time":"2026-03-02","output":"A",` + more + "}"
	}
	for _, c := range []struct {
		text, want string
		pairs      []string
	}{
		{text: "id,ts,question,answer\n1,2026-03-02,Q,A\n", want: "the keys are id, ts, question, answer. Try --map span_id=id --map start_time=ts --map input=question --map output=answer"},
		{text: `{"x":1,"log":[{"role":"user","content":"Q"}]}`, want: "the keys are x, log. Try --map messages=log --at TIME"},
		{text: `{"x":1}`, want: "Try --map output=KEY --at TIME"},
		{text: "ts,answer\n2026-03-02,A\n", pairs: []string{"output=answer"}, want: "line 2: there is no start_time; the keys are ts, answer. Try --map start_time=ts"},
		{text: "ts,answer\n2026-03-02,A\n", pairs: []string{"start_time=ts,output=anwser"}, want: `--map output=anwser: there is no such column; did you mean "answer"?`},
		{text: good + `{"start_time":"2026-03-02","output":"A"}`, want: "line 2: span_id is missing"},
		{text: good + `{"span_id":"t","output":"A"}`, want: "line 2: start_time is missing"},
		{text: row(`"end_time":"03/02/2026"`), want: "line 2: end_time: \"03/02/2026\" could have the day or the month first; write it like 2026-03-02, or pass --dates"},
		{text: row(`"end_time":"1902-01-01"`), want: "is not between the years"},
		{text: row(`"kind":"banana"`), want: `line 2: kind: "banana" is not one of llm,`},
		{text: row(`"status":"meh"`), want: `line 2: status: "meh" is neither ok nor error`},
		{text: row(`"prompt_tokens":1.5`), want: `line 2: prompt_tokens: "1.5" is not a whole number`},
		{text: row(`"attributes":"{oops"`), want: "line 2: attributes: \"{oops\" is not a JSON object"},
		{text: row(`"trace_id":"1.23457E+17"`), want: "was rounded by a spreadsheet"},
		{text: row(`"trace_id":"` + strings.Repeat("x", maxName+1) + `"`), want: "over the limit of 1000 bytes"},
		{text: row(`"input":"` + strings.Repeat("x", MaxSpanSize+1) + `"`), want: "line 2: span t is over the limit of 16 MiB"},
		{text: row(`"deep":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth)), want: "nested more than 100 deep"},
		{text: strings.Replace(otlpRequest, `{"stringValue":"Q"}`, strings.Repeat(`{"arrayValue":{"values":[`, 200)+strings.Repeat("]}}", 200), 1), want: "nested more than 100 deep"},
		{text: `{"messages":[{"role":"user","content":"Q"},{"text":"?"}],"start_time":"2026-03-02"}`, want: "line 1: message 2:"},
		{text: `{"spanId":"s","timeUnixNano":1,"body":{}}`, want: "it holds OpenTelemetry logs, and no traces; if they have the text of spans, give them with --logs"},
		{text: `{"resourceMetrics":[]}`, want: "it holds OpenTelemetry metrics, and no traces"},
		{text: framed(otlpProtobuf(t)) + framed("\n\x05\x12\x09abc"), want: fmt.Sprintf("the batch at byte %d: byte 0: broken OTLP protobuf", 4+len(otlpProtobuf(t)))},
		{text: "\n\x0d\x12\x0b\x12\x09\x39\x00\x00\x00\x00\x00\x00\x00\x18", want: "span_id is missing"},
		{text: "\n\xff\xff\xff\xff\x0f\x12", want: "over the limit of 256 MiB"},
	} {
		if _, err := decode(c.text, Options{Map: mapping(t, c.pairs...)}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.100q:\n got %.300v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestMapping(t *testing.T) {
	t.Parallel()
	const row = `{"When":1772445600,"kind":"faq","reply":"{\"choices\":[{\"message\":{\"content\":\"A\"}}]}","meta":{"a.b":{"c":"Q"}},"tier":2}` + "\n"
	options := Options{Map: mapping(t, "start_time=when", "kind=", "input=meta.a.b.c", "Output=reply.choices.0.message.content")}
	spans, err := decode(row+row, options)
	check(t, err)
	again, _ := decode(row+row, options)
	if len(spans) != 2 || spans[0].SpanID == spans[1].SpanID || !cmp.Equal(spans, again) {
		t.Fatalf("two rows alike must be two spans, the same each time: %v", spans)
	}
	attributes := rawjson.Value(spans[0].Attributes)
	if got := fmt.Sprint(*spans[0].Input, *spans[0].Output, spans[0].Kind, attributes.At("kind"), attributes.At("tier"), attributes.At("When")); got != `QA"faq"2` {
		t.Errorf("got %s", got)
	}
	spans, err = decode(otlpRequest, Options{Map: mapping(t, "conversation_id=attributes.service.name")})
	check(t, err)
	if spans[0].ConversationID != "shop" || *spans[0].Output != "A" {
		t.Errorf("mapping an attribute gave %+v", spans[0])
	}
}

// transcripts tells each conversation, in sorted order.
func transcripts(spans []trace.Span) (texts []string) {
	conversations := map[string][]trace.Span{}
	for _, span := range spans {
		conversations[span.ConversationID] = append(conversations[span.ConversationID], span)
	}
	for _, spans := range conversations {
		texts = append(texts, trace.Transcribe(spans).String())
	}
	slices.Sort(texts)
	return texts
}

func TestChatLogs(t *testing.T) {
	t.Parallel()
	const opening = `{"conversation_id":"c","answer_key":"42","prompt":"hidden","messages":[{"role":"system","content":"S"},{"role":"assistant","content":"Hi"},{"role":"user","content":"Q"},` +
		`{"role":"assistant","content":[{"type":"text","text":"Wait"},{"type":"tool_use","id":"1","name":"f","input":{"n":1}},{"type":"tool_use","id":"2","name":"g","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"2","content":"G"},{"type":"tool_result","tool_use_id":"1","content":[{"type":"text","text":"F"}]}]}`
	at := Options{At: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)}
	early, err := decode(opening+"]}", at)
	check(t, err)
	spans, err := decode(opening+`,{"from":"gpt","value":"A"},{"role":"user","content":"Q","timestamp":"2026-03-02T09:00:00Z"}]}`, at)
	check(t, err)
	want := "SYSTEM: S\n\n# Turn 1\nASSISTANT: Hi\n\n# Turn 2\nUSER: Q\nASSISTANT: Wait\nTOOL_CALL f: {\"n\":1}\nTOOL_RESULT f: F\nTOOL_CALL g: {}\nTOOL_RESULT g: G\nASSISTANT: A\n\n# Turn 3\nUSER: Q"
	if diff := cmp.Diff([]string{want}, transcripts(spans)); diff != "" {
		t.Error(diff)
	}
	if last := spans[len(spans)-1]; last.StartTime.Hour() != 9 || last.Attributes != `{"answer_key":"42","prompt":"hidden"}` {
		t.Errorf("the last span is %+v", last)
	}
	for i := range early {
		if early[i].SpanID != spans[i].SpanID {
			t.Errorf("span %d changed its id as the log grew", i)
		}
	}
}

func TestPublicChatLogsReadAsTheirSpansDo(t *testing.T) {
	testenv.SkipIfShort(t, "reads many traces")
	t.Parallel()
	want := transcripts(decodeFile(t, testenv.PublicData(t, "conversations/airline-spans.jsonl.gz"), Options{}))
	got := transcripts(decodeFile(t, testenv.PublicData(t, "conversations/tau-bench-gpt-4o-airline.json.gz"), Options{Map: mapping(t, "messages=traj"), At: time.Now()}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%.2000s", diff)
	}
	all := "\n" + strings.Join(want, "\n")
	for marker, count := range map[string]int{"SYSTEM: ": 200, "# Turn ": 1490, "USER: ": 1490, "ASSISTANT: ": 1380, "TOOL_CALL ": 1164, "TOOL_RESULT ": 1164} {
		if got := strings.Count(all, "\n"+marker); got != count {
			t.Errorf("%d lines start %q, want %d", got, marker, count)
		}
	}
}

func TestPublicTraces(t *testing.T) {
	testenv.SkipIfShort(t, "reads many traces")
	t.Parallel()
	content, err := os.ReadFile(testenv.PublicData(t, "expected.json"))
	check(t, err)
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		for name, raw := range rawjson.Parse(string(content)).Members() {
			if !strings.HasPrefix(name, "traces/") {
				continue
			}
			var want struct {
				Spans, Traces int
				Calls         *int `json:"llm_spans_innermost"`
				Known         *struct {
					ID     string `json:"span_id"`
					Hex    string `json:"span_id_hex"`
					Output string `json:"output_first_40"`
				}
			}
			check(t, json.Unmarshal([]byte(raw), &want))
			mustLoad(t, newLoader(s, name), testenv.PublicData(t, name))
			from := " from SPANS where agent = " + s.Warehouse.String(name)
			expect(t, s, "select count(*), count(distinct trace_id)"+from, fmt.Sprint(want.Spans, "|", want.Traces))
			if want.Calls != nil {
				expect(t, s, "select count(*)"+from+" and kind = 'llm'", fmt.Sprint(*want.Calls))
			}
			if known := want.Known; known != nil {
				expect(t, s, fmt.Sprintf("select left(output, 40)%s and kind = 'llm' and span_id in ('%s', '%s')", from, known.ID, known.Hex), known.Output)
			}
		}
	})
}

// FuzzDecode checks that whatever is accepted can be stored and told.
func FuzzDecode(f *testing.F) {
	for _, text := range containers(f) {
		f.Add(text)
	}
	f.Add(`{"messages":[{"role":"tool","content":"R"},{"role":"assistant","tool_calls":[{"name":"f"}]}],"start_time":1772445600}`)
	f.Fuzz(func(t *testing.T, text string) {
		spans, _ := decode(text, Options{})
		for _, span := range spans {
			if span.SpanID == "" || span.StartTime.IsZero() || span.Attributes != "" && !rawjson.Parse(span.Attributes).IsObject() {
				t.Fatalf("%q gave %+v", text, span)
			}
		}
		_ = trace.Transcribe(spans).String()
	})
}

// FuzzProtobuf holds the reading of OTLP protobuf to the Collector's own, by way of the JSON that it writes.
func FuzzProtobuf(f *testing.F) {
	const values = `{"kvlistValue":{"values":[{"key":"a","value":{"arrayValue":{"values":[{"doubleValue":1e21},{"doubleValue":"NaN"},{"boolValue":true},{},{"intValue":"-1"},{"bytesValue":"AAE="}]}}}]}}`
	for _, request := range []string{otlpRequest, strings.NewReplacer(`{"stringValue":"A"}`, values, `"status":{`, `"events":[{"name":"e","attributes":`+otlpAttributes+`}],"status":{"message":"M",`).Replace(otlpRequest)} {
		traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(request))
		check(f, err)
		encoded, _ := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
		f.Add(encoded)
	}
	read := func(use func(*decoder) error) (spans []trace.Span, failed bool) {
		err := use(newDecoder(Options{Agent: "a"}, func(span *trace.Span) error {
			var attributes map[string]any
			if err := json.Unmarshal([]byte(span.Attributes), &attributes); err != nil {
				panic(err)
			}
			span.Attributes, spans = fmt.Sprint(attributes), append(spans, *span)
			return nil
		}))
		return spans, err != nil
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		read(func(d *decoder) error { return d.request(encoded) })
		traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(encoded)
		if err != nil {
			return
		}
		encoded, _ = new(ptrace.ProtoMarshaler).MarshalTraces(traces)
		asJSON, _ := new(ptrace.JSONMarshaler).MarshalTraces(traces)
		got, _ := read(func(d *decoder) error { return d.request(encoded) })
		want, failed := read(func(d *decoder) error { return d.file(t.Context(), strings.NewReader(string(asJSON))) })
		if diff := cmp.Diff(want, got); diff != "" && !failed {
			t.Errorf("%s\n%s", asJSON, diff)
		}
	})
}

func TestProtobufLogsAndMetricsAreNotTakenForSpans(t *testing.T) {
	t.Parallel()
	logs := plog.NewLogs()
	metrics := pmetric.NewMetrics()
	logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().SetTimestamp(1)
	metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty().SetName("calls")
	encodedLogs, _ := new(plog.ProtoMarshaler).MarshalLogs(logs)
	encodedMetrics, _ := new(pmetric.ProtoMarshaler).MarshalMetrics(metrics)
	for _, encoded := range [][]byte{encodedLogs, encodedMetrics} {
		if _, err := decode(string(encoded), Options{}); !errors.Is(err, errNotTraces) {
			t.Errorf("%q: %v", encoded, err)
		}
	}
}

func TestANumberThatIsNotFiniteIsNull(t *testing.T) {
	t.Parallel()
	for _, file := range []string{
		`{"span_id": "s", "start_time": "2026-03-02", "output": NaN, "latency_ms": Infinity, "prompt_tokens": -Infinity}`,
		"span_id,start_time,output,latency_ms,prompt_tokens\ns,2026-03-02,,inf,nan\n",
	} {
		spans, err := decode(file, Options{})
		if err != nil || spans[0].Output != nil || spans[0].LatencyMS != nil || spans[0].PromptTokens != nil {
			t.Errorf("%s: got %+v, %v", file, spans, err)
		}
	}
}
