//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testutil"
)

// everyCommand is in an order in which each has work to do. NAME: comes before a line that its first word does not name.
var everyCommand = []string{
	"help: --help", "version", "templates", "validate", "compile m0", "status", "alerts", "ack: alerts ack a0-0", "agents", "doctor",
	"query select count(*) from assay.daily_summary", "explain a0-0", "backtest m0", "dataset m0", "labels import labels.jsonl --monitor m1",
	"align m0 completion -n 100", "tune m1 completion", "gate m0 --cases labels.jsonl", "preview m0", "dry-run: run m0 --dry-run",
	"run m0", "run-again: run m0", "load labels.jsonl --agent other --map input=input --at 2026-03-02", "init --table assay.spans",
}

// BenchmarkCommands times each command once, and then the server's ways to start and to preview a run, with a judge
// that answers at once. The 50 monitors have two days of results in the small project, and 60 in the large.
func BenchmarkCommands(b *testing.B) {
	eachWarehouse(b, func(b *testing.B, backend testutil.Backend) {
		for i, hours := range []int{48, max(48, scaled(60*24))} {
			b.Run([]string{"small", "large"}[i], func(b *testing.B) {
				w, _ := longProject(b, backend, hours)
				w.write("labels.jsonl", exchanges(100))
				for _, line := range everyCommand {
					name, command, named := strings.Cut(line, ": ")
					if !named {
						name = strings.Fields(line)[0]
						command = line
					}
					args := strings.Fields(command)
					if name == "query" {
						args = strings.SplitN(command, " ", 2)
					}
					b.ReportMetric(inMilliseconds(w.assay(args...).wall), name+"-ms")
				}
				var send func(method, path, form string) string
				b.ReportMetric(inMilliseconds(timed(func() { send = servePages(w) })), "serve-ms")
				b.ReportMetric(inMilliseconds(timed(func() { send("POST", "/try", "judge=m0/completion&count=20") })), "try-page-ms")
				b.ReportMetric(inMilliseconds(timed(func() { runThroughAPI(b, send, "m2") })), "api-run-ms")
				b.ReportMetric(0, "ns/op")
			})
		}
	})
}

func runThroughAPI(b *testing.B, send func(method, path, form string) string, monitor string) {
	id := gjson.Get(send("POST", fmt.Sprintf("/api/monitors/%s/run", monitor), ""), "run_id").String()
	for ; ; time.Sleep(5 * time.Millisecond) {
		switch run := send("GET", "/api/runs/"+id, ""); gjson.Get(run, "status").String() {
		case "running":
		case "ok":
			return
		default:
			b.Fatal(run)
		}
	}
}

func BenchmarkDemo(b *testing.B) {
	b.ReportMetric(newWorkspace(b, testutil.DuckDB).assay("demo").wall.Seconds(), "seconds")
	b.ReportMetric(0, "ns/op")
}
