//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/testutil"
)

// judgedWorkspace has a monitor "m" with a judge that answers at once, and two checks.
func judgedWorkspace(b *testing.B) workspace {
	w := newWorkspace(b, testutil.DuckDB)
	w.write("assay.toml", judgetest.New(b).Settings("default")+"[budget]\ncalls_per_run = 1000000\n")
	w.write("monitors/m.toml", `agent = "a"
judge = [{ name = "good", prompt = "{{input}} {{output}}" }]
check = [{ type = "words", max = 400 }, { type = "keywords", forbidden = ["sorry"] }]`)
	return w
}

// exchanges are n lines of about 2 KB, which serve as cases and as labels.
func exchanges(n int) string {
	var file strings.Builder
	for i := range n {
		fmt.Fprintf(&file, `{"input": "question %d", "output": %q, "value": %d}`+"\n", i, strings.Repeat("an answer ", 200), 1+i%5)
	}
	return file.String()
}

// BenchmarkGate compares a gate with the time that its agent alone must take.
func BenchmarkGate(b *testing.B) {
	b.Run("recorded", func(b *testing.B) {
		w := judgedWorkspace(b)
		cases := scaled(5000)
		w.write("cases.jsonl", exchanges(cases))
		w.write("few.jsonl", exchanges(10))
		first := w.assay("gate", "m", "--cases", "cases.jsonl", "--save", "baseline.json")
		again := w.assay("gate", "m", "--cases", "cases.jsonl", "--baseline", "baseline.json")
		b.ReportMetric(float64(cases)/first.wall.Seconds(), "cases/s")
		b.ReportMetric(float64(cases)/again.wall.Seconds(), "cached-cases/s")
		b.ReportMetric(first.peakMB, "peak-MB")
		b.ReportMetric(float64(w.assay("gate", "m", "--cases", "few.jsonl").wall.Milliseconds()), "ms/10-cached-cases")
	})
	b.Run("command", func(b *testing.B) {
		w := judgedWorkspace(b)
		cases := scaled(2000)
		w.write("cases.jsonl", exchanges(cases))
		alone := timed(func() {
			w.check(exec.CommandContext(b.Context(), "sh", "-c", fmt.Sprintf("seq %d | xargs -P 8 -n 1 sh -c cat", cases)).Run())
		})
		gate := w.assay("gate", "m", "--cases", "cases.jsonl", "--exec", "cat", "--evaluator", "words,keywords")
		b.ReportMetric(gate.wall.Seconds()/alone.Seconds(), "x-xargs")
	})
	b.Run("slow-endpoint", func(b *testing.B) {
		const latency, concurrency = 500 * time.Millisecond, 32
		agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(latency)
			fmt.Fprint(w, "an answer")
		}))
		defer agent.Close()
		w := judgedWorkspace(b)
		rounds := scaled(20)
		w.write("cases.jsonl", exchanges(rounds*concurrency))
		gate := w.assay("gate", "m", "--cases", "cases.jsonl", "--url", agent.URL, "--concurrency", fmt.Sprint(concurrency))
		b.ReportMetric(gate.wall.Seconds()/(latency.Seconds()*float64(rounds)), "x-agent-alone")
	})
}

func BenchmarkAlign(b *testing.B) {
	w := judgedWorkspace(b)
	labels := scaled(10_000)
	w.write("labels.jsonl", exchanges(labels))
	b.ReportMetric(float64(labels)/w.assay("labels", "import", "labels.jsonl", "--monitor", "m").wall.Seconds(), "imported/s")
	b.ReportMetric(float64(labels)/w.assay("align", "m", "good").wall.Seconds(), "labels/s")
	again := w.assay("align", "m", "good")
	b.ReportMetric(float64(labels)/again.wall.Seconds(), "cached-labels/s")
	b.ReportMetric(again.peakMB, "peak-MB")
}
