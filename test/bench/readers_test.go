//go:build bench

package bench

import (
	"encoding/json"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/trace/rawjson"
)

// Assay has two readers of its own where a library that it links has one. These benchmarks say what each gains.

// A jsonReader checks that text is JSON, decodes every key and string in it, and counts their bytes.
type jsonReader func(text string) int

func readWithRawJSON(text string) int { return rawTextSize(rawjson.Parse(text)) }

func rawTextSize(value rawjson.Value) int {
	size := len(value.Str())
	for key, member := range value.Members() {
		size += len(key) + rawTextSize(member)
	}
	for element := range value.Elements() {
		size += rawTextSize(element)
	}
	return size
}

func readWithGJSON(text string) int {
	if !gjson.Valid(text) {
		return 0
	}
	return gjsonTextSize(gjson.Parse(text))
}

func gjsonTextSize(value gjson.Result) int {
	size := len(value.Str)
	if value.Type == gjson.JSON {
		for key, member := range value.ForEach {
			size += len(key.Str) + gjsonTextSize(member)
		}
	}
	return size
}

func readWithStandardLibrary(text string) (size int) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		token, err := decoder.Token()
		if err != nil {
			return size
		}
		if content, isString := token.(string); isString {
			size += len(content)
		}
	}
}

// BenchmarkJSONReaders reads the same OTLP requests with rawjson and with each library.
func BenchmarkJSONReaders(b *testing.B) {
	var requests strings.Builder
	otlpBatches(scaled(50_000), otlpJSON)(&requests)
	measure := func(read jsonReader) (seconds float64, size int) {
		started := time.Now()
		for request := range strings.Lines(requests.String()) {
			size += read(request)
		}
		return time.Since(started).Seconds(), size
	}
	own, want := measure(readWithRawJSON)
	for name, read := range map[string]jsonReader{"gjson": readWithGJSON, "encoding/json": readWithStandardLibrary} {
		seconds, size := measure(read)
		if size != want {
			b.Fatalf("%s read %d bytes of text, and rawjson %d", name, size, want)
		}
		b.ReportMetric(seconds/own, "x-"+name)
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkProtobufReaders takes the request that is largest once it is built: one span among many empty messages.
func BenchmarkProtobufReaders(b *testing.B) {
	batch := ptrace.NewTraces()
	scopes := batch.ResourceSpans().AppendEmpty().ScopeSpans()
	fillSpan(scopes.AppendEmpty().Spans().AppendEmpty(), 0, newProse())
	peakOfLoading := func() float64 {
		w := newWorkspace(b, testutil.DuckDB)
		path, _ := w.stream("traces", func(out io.Writer) { _, _ = out.Write(otlpProtobuf(batch)) })
		return w.load(1, path).peakMB
	}
	forTheSpan := peakOfLoading()
	for range scaled(900_000) {
		scopes.AppendEmpty()
	}
	forTheRequest := peakOfLoading()
	request := otlpProtobuf(batch)

	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	built, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(request)
	runtime.GC()
	runtime.ReadMemStats(&after)
	if err != nil || built.SpanCount() != 1 {
		b.Fatal("the Collector's decoder did not find the span: ", err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(request))/1e6, "request-MB")
	b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/1e6, "collector-decoder-MB")
	b.ReportMetric(forTheRequest-forTheSpan, "assay-MB")
}
