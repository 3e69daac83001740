//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/assay/assay/internal/testutil"
)

// The caps on a process that is tried at a limit.
const (
	capMB   = 1500
	capTime = time.Minute
)

const mebibyte = 1 << 20

// trial is an input at or past a limit, and words that the answer must have.
type trial struct {
	name, want string
	try        func(workspace) string
}

// BenchmarkLimits tries each limit from both sides, and inputs that are made to
// take far more than their size. A process that passes a cap is killed, and fails it.
func BenchmarkLimits(b *testing.B) {
	for _, trials := range [][]trial{configurationTrials(), fileTrials(), requestTrials(), replyTrials()} {
		for _, t := range trials {
			b.Run(t.name, func(b *testing.B) {
				if got := t.try(newWorkspace(b, testutil.DuckDB)); !strings.Contains(got, t.want) {
					b.Errorf("want %q in %.600s", t.want, got)
				}
			})
		}
	}
}

// capped holds a process that has started to the caps, and returns a way to wait for it and report what it took.
func (w workspace) capped(cmd *exec.Cmd) (wait func()) {
	var peak atomic.Int64
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		watchPeak(cmd.Process.Pid, &peak)
	}()
	go func() {
		for start := time.Now(); peak.Load() < capMB<<10 && time.Since(start) < capTime; {
			select {
			case <-watched:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
		_ = cmd.Process.Kill()
	}()
	return func() {
		_ = cmd.Wait()
		if !cmd.ProcessState.Exited() {
			w.b.Errorf("it was killed at %d MB, after %v of CPU", peak.Load()>>10, cmd.ProcessState.UserTime())
		}
		w.b.ReportMetric(float64(peak.Load())/1024, "peak-MB")
		w.b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
	}
}

// tried is all that a command prints, whether or not it fails.
func (w workspace) tried(args ...string) string {
	var printed bytes.Buffer
	cmd := w.command(args...)
	cmd.Stdout = &printed
	cmd.Stderr = &printed
	w.check(cmd.Start())
	w.capped(cmd)()
	return printed.String()
}

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

const smallMonitor = "agent = 'a'\ncheck = { type = 'json_valid' }\n"

func configurationTrials() []trial {
	const valid = "No problems"
	validate := func(text string) func(workspace) string {
		return func(w workspace) string {
			w.write("monitors/m.toml", text)
			return w.tried("validate")
		}
	}
	padded := func(size int) string { return smallMonitor + strings.Repeat("#", size-len(smallMonitor)) }
	checking := func(keys string) func(workspace) string { return validate("agent = 'a'\n[[check]]\n" + keys) }
	trials := []trial{
		{"toml/under", valid, validate(padded(mebibyte))},
		{"toml/over", "larger than the limit", validate(padded(mebibyte + 1))},
		{"notes/under", valid, validate(smallMonitor + "notes = '" + strings.Repeat("é", 4000) + "'")},
		{"notes/over", "000", validate(smallMonitor + "notes = '" + strings.Repeat("é", 4001) + "'")},
		{"segments/under", valid, validate(smallMonitor + "segments = [" + numbered("'attributes.a%d',", 5) + "]")},
		{"segments/over", "the limit is 5", validate(smallMonitor + "segments = [" + numbered("'attributes.a%d',", 6) + "]")},
		{"toml/4GB", "larger than the limit", func(w workspace) string {
			w.write("assay.toml", "")
			w.check(os.Truncate(filepath.Join(w.Dir, "assay.toml"), 4<<30))
			return w.tried("validate")
		}},
		{"toml/deep-lists", "nest", validate("tags = " + strings.Repeat("[", 500_000) + strings.Repeat("]", 500_000))},
		{"toml/deep-tables", "nest", validate("a = " + strings.Repeat("{a=", 200_000) + "1" + strings.Repeat("}", 200_000))},
		{"toml/deep-keys", "nest", validate(strings.Repeat("a.", 400_000) + "a = 1")},
		{"toml/many-mistakes", "must be text", validate(smallMonitor + "tags = [" + strings.Repeat("1,", 400_000) + "]")},
		{"toml/many-unknown-keys", "unknown key", validate(smallMonitor + numbered("k%d=1\n", 100_000))},
		{"toml/long-list", valid, validate(smallMonitor + "filters = { field = 'name', op = 'in', value = [" + numbered("'%d',", 100_000) + "] }")},
		{"sql/unclosed", "never closed", checking("type = 'sql'\nsql = '" + strings.Repeat("/* ", 300_000) + "'")},
		{"regex/long", valid, checking("type = 'regex'\npattern = '" + numbered("w%d|", 100_000) + "x'")},
		{"regex/deep", "nests too deeply", checking("type = 'regex'\npattern = '" + strings.Repeat("(", 400_000) + strings.Repeat(")", 400_000) + "'")},
		{"schema/long", valid, checking(`type = 'json_schema'` + "\n" + `schema = '{"properties": {` + numbered(`"k%d": {"type": "string"},`, 10_000) + `"k": {}}}'`)},
		{"schema/under", valid, checking(`type = 'json_schema'` + "\n" + `schema = '` + strings.Repeat(`{"not":`, 200) + "{}" + strings.Repeat("}", 200) + "'")},
		{"schema/deep", "nest", checking(`type = 'json_schema'` + "\n" + `schema = '` + strings.Repeat(`{"not":`, 9000) + "{}" + strings.Repeat("}", 9000) + "'")},
	}
	const judged, alerted = "[[judge]]\nname = 'j'\ntemplate = 'clarity'\n", "[[alert]]\nevaluator = 'json_valid'\nop = '<'\nthreshold = 0.5\n"
	for _, count := range []struct {
		name, keys string
		most       int
	}{
		{"sample", "sample.max = %d", 1_000_000}, {"repeats", judged + "repeats = %d", 15}, {"max_steps", judged + "max_steps = %d", 30},
		{"canary", judged + "canary.size = %d", 1000}, {"for", alerted + "for = %d", 168}, {"smooth", alerted + "smooth = %d", 168},
		{"decision", judged + "decision = true\nscale = [1, %d]", 19}, {"regex-repeat", "filters = { field = 'name', op = 'matches', value = 'a{%d}' }", 255},
	} {
		trials = append(trials,
			trial{count.name + "/under", valid, validate(smallMonitor + fmt.Sprintf(count.keys, count.most))},
			trial{count.name + "/over", fmt.Sprint(count.most), validate(smallMonitor + fmt.Sprintf(count.keys, count.most+1))})
	}
	return trials
}

// repeated is a gzip file of some text so many times, between a head and a tail.
func repeated(head, text string, times int, tail string) string {
	var file bytes.Buffer
	out, _ := gzip.NewWriterLevel(&file, gzip.BestSpeed)
	_, _ = io.WriteString(out, head)
	for step := max(1, mebibyte/len(text)); times > 0; times -= step {
		_, _ = io.WriteString(out, strings.Repeat(text, min(step, times)))
	}
	_, _ = io.WriteString(out, tail)
	_ = out.Close()
	return file.String()
}

func protobufField(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

// emptySpans is an OTLP request of spans that take two bytes each.
func emptySpans(size int) string {
	return protobufField(1, protobufField(2, protobufField(1, "\x0a\x01x")+strings.Repeat("\x12\x00", size/2)))
}

func fileTrials() []trial {
	const span, stored = `{"span_id":"s","start_time":"2026-03-02","input":"Q",`, "1 new"
	reading := func(content func() string, args ...string) func(workspace) string {
		return func(w workspace) string {
			w.write("assay.toml", "")
			w.write("monitors/m.toml", smallMonitor)
			w.write("monitors/judged.toml", "agent = 'a'\njudge = { name = 'j', template = 'clarity' }")
			w.write("file", content())
			return w.tried(args...)
		}
	}
	load := func(head, text string, times int, tail string) func(workspace) string {
		return reading(func() string { return repeated(head, text, times, tail) }, "load", "file", "--agent", "a")
	}
	nested := func(depth int) func(workspace) string {
		return load(span+`"deep":`, "[", depth-1, strings.Repeat("]", depth-1)+"}")
	}
	wide := span + `"output":"` + strings.Repeat("x", mebibyte-100) + `"},`
	cases := func(n int) func(workspace) string {
		return reading(func() string { return numbered(`{"input":"%d","output":"{}"}`+"\n", n) }, "gate", "m", "--cases", "file", "--min", "json_valid=1")
	}
	labels := func(n int) func(workspace) string {
		return reading(func() string { return "unit_id,evaluator,value\n" + numbered("t/%d,j,1\n", n) }, "labels", "import", "file", "--monitor", "judged")
	}
	buckets := func(n time.Duration) func(workspace) string {
		return reading(func() string { return "" }, "run", "m", "--dry-run", "--from", loadStart.Add(-n*time.Hour).Format(time.RFC3339), "--to", loadStart.Format(time.RFC3339))
	}
	oneCase := func(args ...string) func(workspace) string {
		return reading(func() string { return `{"input":"Q","output":"{}"}` }, args...)
	}
	agentReply := func(size int) func(workspace) string {
		return oneCase("gate", "m", "--cases", "file", "--exec", fmt.Sprintf("yes | head -c %d", size))
	}
	return []trial{
		{"concurrency/under", "json_valid", oneCase("gate", "m", "--cases", "file", "--concurrency", "1024")},
		{"concurrency/over", "1024", oneCase("gate", "m", "--cases", "file", "--concurrency", "1025")},
		{"agent-reply/under", "json_valid", agentReply(8_000_000)},
		{"agent-reply/over", "8 M", agentReply(1 << 40)},
		{"dataset/over", "100000", oneCase("dataset", "m", "-n", "100001")},
		{"rounds/over", "20", oneCase("tune", "judged", "j", "--rounds", "21")},
		{"text/under", stored, load(span+`"output":"`, "x", 16*mebibyte, `"}`)},
		{"text/over", "limit of 16 MiB", load(span+`"output":"`, "x", 16*mebibyte+1, `"}`)},
		{"id/under", stored, load(span+`"trace_id":"`, "x", 1000, `"}`)},
		{"id/over", "limit of 1000 bytes", load(span+`"trace_id":"`, "x", 1001, `"}`)},
		{"nesting/under", stored, nested(100)},
		{"nesting/over", "more than 100 deep", nested(101)},
		{"nesting/far-over", "depth", nested(10_000_000)},
		{"row/under", "Read 256 spans", load(`{"spans":[`, wide, 255, span+`"output":"A"}]}`)},
		{"row/over", "limit of 256 MiB", load(`{"spans":[`, wide, 258, span+`"output":"A"}]}`)},
		{"row/of-newlines", "limit of 256 MiB", load("{", "\n", 300*mebibyte, "}")},
		{"row/of-one-cell", "limit of 256 MiB", load("span_id,start_time\n\"", "x", 300*mebibyte, "")},
		{"entries/under", stored, load(span+`"list":[0`, ",0", 999_999, "]}")},
		{"entries/over", "1000000 entries", load(span+`"list":[0`, ",0", 1_000_000, "]}")},
		{"entries/far-over", "1000000 entries", load(span+`"events":[{}`, ",{}", 80*mebibyte, "]}")},
		{"separators/under", "1 new", load("span_id,start_time\ns,2026-03-02", ",", 3_990_000, "\n")},
		{"separators/over", "limit of 4000000", load("span_id,start_time\n", ",", 250*mebibyte, "\n")},
		{"row/of-empty-spans", "span_id is missing", reading(func() string { return emptySpans(60 * mebibyte) }, "load", "file", "--agent", "a")},
		{"cases/under", "100000", cases(100_000)},
		{"cases/over", "100000", cases(100_001)},
		{"labels/under", "unknown unit", labels(1_000_000)},
		{"labels/over", "1000000", labels(1_000_001)},
		{"buckets/under", "100000 buckets", buckets(100_000)},
		{"buckets/over", "100000", buckets(100_001)},
	}
}

func requestTrials() []trial {
	post := func(contentType string, body func() string) func(workspace) string {
		return func(w workspace) string {
			server, address := w.receiver()
			defer w.capped(server)()
			defer server.Process.Signal(os.Interrupt) //nolint:errcheck // it may have been killed
			return export(address, contentType, []byte(body()))
		}
	}
	const resource, spans, end = `{"resourceSpans":[{"resource":{"attributes":{"big":"`, `"}},"scopeSpans":[{"spans":[`, `{"spanId":"last","startTimeUnixNano":"1772409600000000000"}]}]}]}`
	sized := func(size int) func(workspace) string {
		return post("application/json", func() string {
			list := numbered(`{"spanId":"%d","startTimeUnixNano":"1772409600000000000","attributes":{"prompt":"`+strings.Repeat("x", 2000)+`"}},`, size/2100)
			return resource + spans + list + strings.Repeat(" ", size-len(resource+spans+end)-len(list)) + end
		})
	}
	return []trial{
		{"request/under", "200", sized(64 * mebibyte)},
		{"request/over", "413", sized(64*mebibyte + 1)},
		{"request/compressed", "413", post("application/json", func() string { return repeated("{", " ", 1000*mebibyte, "}") })},
		{"request/of-empty-spans", "413", post("application/x-protobuf", func() string { return emptySpans(60 * mebibyte) })},
		{"request/of-empty-events", "413", post("application/x-protobuf", func() string {
			return protobufField(1, protobufField(2, protobufField(2, strings.Repeat("\x5a\x00", 30*mebibyte))))
		})},
		{"request/of-one-large-resource", "413", post("application/json", func() string {
			return resource + strings.Repeat("x", mebibyte) + spans + numbered(`{"spanId":"%d","startTimeUnixNano":"1772409600000000000"},`, 10_000) + end
		})},
	}
}

func replyTrials() []trial {
	preview := func(output, evaluator string, judge http.HandlerFunc) func(workspace) string {
		return func(w workspace) string {
			server := httptest.NewServer(judge)
			defer server.Close()
			w.write("assay.toml", fmt.Sprintf("[models.default]\nprovider = 'openai'\nmodel = 'm'\nbase_url = %q\n", server.URL))
			w.write("monitors/m.toml", "agent = 'a'\n"+evaluator)
			w.write("file", fmt.Sprintf(`{"span_id":"s","start_time":"2026-03-02","output":%q}`, output))
			w.assay("load", "file", "--agent", "a")
			return w.tried("preview", "m")
		}
	}
	replying := func(text string, times int, tail string) func(workspace) string {
		return preview("A", "judge = { name = 'j', template = 'clarity' }", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = io.WriteString(w, repeated(`{"choices":[{"message":{"content":"`, text, times, tail+`"}}]}`))
		})
	}
	const schema = `check = { type = 'json_schema', schema = '{"maximum": 5, "maxItems": 0, "items": {"$ref": "#"}}' }`
	return []trial{
		{"reply/under", "Fine.", replying(" ", 15*mebibyte, `{\"reasoning\":\"Fine.\",\"score\":4}`)},
		{"reply/over", "limit of 16 MiB", replying(" ", 600*mebibyte, "")},
		{"reply/deep", "no verdict", replying("[", 15*mebibyte, "think")},
		{"reply/of-thinking", "no verdict", replying("</thinking>", 500_000, "")},
		{"output/huge-number", "digits", preview("1e9999999", schema, nil)},
		{"output/huge-numbers", "digits", preview("["+strings.Repeat("1e999999,", 10_000)+"1]", schema, nil)},
		{"output/deep", "nested", preview(strings.Repeat("[", 9000)+strings.Repeat("]", 9000), schema, nil)},
	}
}
