//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/testutil"
)

// peersDir is the folder that PEERS names. It holds `standin`, an
// OpenAI-compatible server with latency, limits and faults, and a script for
// each other product, which takes a URL, a file of rows and a concurrency.
func peersDir(b *testing.B) string {
	dir := os.Getenv("PEERS")
	if _, err := os.Stat(filepath.Join(dir, "standin")); dir == "" || err != nil {
		b.Skip("skipped: PEERS does not name a folder with the stand-in judge and the peers")
	}
	return dir
}

type standIn struct {
	b   *testing.B
	url string
}

func startStandIn(b *testing.B, flags ...string) standIn {
	cmd := exec.CommandContext(b.Context(), filepath.Join(peersDir(b), "standin"), flags...)
	out, err := cmd.StdoutPipe()
	s := standIn{b: b}
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		b.Cleanup(func() { _ = cmd.Wait() })
		_, err = fmt.Fscanln(out, &s.url)
	}
	if err != nil {
		b.Fatal(err)
	}
	return s
}

type served struct {
	Requests float64 `json:"requests"`
	OK       float64 `json:"ok"`
	Refused  float64 `json:"rejected_429"`
	Repeated float64 `json:"repeated_prompts"`
	Peak     float64 `json:"peak_inflight"`
	Seconds  float64 `json:"seconds"`
}

func (s standIn) stats() (stats served) {
	response, err := http.Get(strings.TrimSuffix(s.url, "/v1") + "/stats")
	if err == nil {
		defer response.Body.Close()
		err = json.NewDecoder(response.Body).Decode(&stats)
	}
	if err != nil {
		s.b.Fatal(err)
	}
	return stats
}

// judged is a project with rows of 2 KB, each of which tells the stand-in its verdict.
type judged struct {
	workspace
	server standIn
	rows   int
}

const judgedMonitor = `agent = "support"
[sample]
max = %d
[[judge]]
name = "helpful"
prompt = "Is the answer helpful?\nQuestion: {{input}}\nAnswer: {{output}}"
labels = { helpful = 1, unhelpful = 0 }
`

func newJudged(b *testing.B, rows int, flags ...string) judged {
	j := judged{server: startStandIn(b, flags...), workspace: newWorkspace(b, testutil.DuckDB), rows: rows}
	j.write("assay.toml", fmt.Sprintf("[budget]\ncalls_per_run = 1000000\n[models.default]\nprovider = \"openai\"\nmodel = \"gpt-4o-mini\"\nbase_url = %q\n", j.server.url))
	j.write("monitors/judged.toml", fmt.Sprintf(judgedMonitor, rows/20+1))
	words := strings.Fields("order refund account invoice shipping delay password reset customer policy the a of to and we you please")
	random := rand.New(rand.NewPCG(1, 2))
	text := func(length int) string {
		var out strings.Builder
		for out.Len() < length {
			out.WriteString(" " + words[random.IntN(len(words))])
		}
		return out.String()
	}
	var spans bytes.Buffer
	for i := range rows {
		label := []string{"unhelpful", "helpful"}[i%2]
		fmt.Fprintf(&spans, `{"trace_id":"t%d","span_id":"%s","start_time":"2026-03-02T%02d:30:00Z","input":"Ticket %d:%s","output":"[[verdict=%s]]%s"}`+"\n",
			i, label, i%20, i, text(690), label, text(1280))
	}
	j.write("rows.jsonl", spans.String())
	j.assay("load", "rows.jsonl", "--agent", "support")
	return j
}

// run fails unless every row is stored with its own verdict.
func (j judged) run() usage {
	used := j.assay("run")
	right := j.assay("query", "--format", "csv", "select count(*) as n from "+j.Schema+".scores where status = 'ok' and label = span_id").stdout
	if strings.Fields(right)[1] != strconv.Itoa(j.rows) {
		j.b.Fatalf("%d rows, and rightly scored: %s", j.rows, right)
	}
	return used
}

// fastestPeer is the most rows a second that any installed peer judges, at any of some concurrencies.
func (j judged) fastestPeer(concurrencies ...int) (fastest float64) {
	for _, peer := range []string{"autoevals", "phoenix"} {
		best := 0.0
		for _, concurrency := range concurrencies {
			cmd := exec.CommandContext(j.b.Context(), "node", filepath.Join(peersDir(j.b), peer+".mjs"), j.server.url, filepath.Join(j.Dir, "rows.jsonl"), strconv.Itoa(concurrency))
			cmd.Env = []string{"HOME=" + j.Dir, "DO_NOT_TRACK=1", "OTEL_SDK_DISABLED=true"}
			var out []byte
			var err error
			took := timed(func() { out, err = cmd.CombinedOutput() })
			if err != nil || !strings.Contains(string(out), fmt.Sprintf("judged=%d\n", j.rows)) {
				j.b.Fatalf("%s: %v\n%s", peer, err, out)
			}
			best = max(best, float64(j.rows)/took.Seconds())
		}
		j.b.ReportMetric(best, peer+"-rows/s")
		fastest = max(fastest, best)
	}
	return fastest
}

func (j judged) compare(concurrencies ...int) {
	used := j.run()
	rate := float64(j.rows) / used.wall.Seconds()
	j.b.ReportMetric(rate, "rows/s")
	j.b.ReportMetric(used.cpu.Seconds()*1000/float64(j.rows), "cpu-ms/row")
	j.b.ReportMetric(used.peakMB, "peak-MB")
	j.b.ReportMetric(rate/j.fastestPeer(concurrencies...), "x-fastest-peer")
}

// BenchmarkJudgeNoLatency has the target of 2 times the fastest peer.
func BenchmarkJudgeNoLatency(b *testing.B) { newJudged(b, scaled(20_000)).compare(64) }

// BenchmarkJudgeLatency has the target of matching, with no settings, the fastest peer at its best concurrency.
func BenchmarkJudgeLatency(b *testing.B) {
	newJudged(b, scaled(10_000), "-latency", "300ms", "-jitter", "0.5").compare(512, 1024)
}

// BenchmarkJudgeLimits has the targets of 95% of a limit, with under 3% of requests refused.
func BenchmarkJudgeLimits(b *testing.B) {
	for _, limit := range []struct {
		name      string
		perSecond float64
		flags     []string
	}{
		{"3000-a-minute", 50, []string{"-rpm", "3000", "-latency", "300ms", "-jitter", "0.5"}},
		{"8-at-once", 8 / 0.3, []string{"-max-inflight", "8", "-latency", "300ms"}},
	} {
		b.Run(limit.name, func(b *testing.B) {
			j := newJudged(b, scaled(int(40*limit.perSecond)), limit.flags...)
			used := j.run()
			stats := j.server.stats()
			b.ReportMetric(100*float64(j.rows)/used.wall.Seconds()/limit.perSecond, "%-of-limit")
			b.ReportMetric(100*stats.Refused/stats.Requests, "%-refused")
		})
	}
}

// BenchmarkJudgeFaults fails unless every unit is scored, and none wrongly.
func BenchmarkJudgeFaults(b *testing.B) {
	j := newJudged(b, scaled(10_000), "-fail", "0.1", "-garble", "0.05", "-latency", "50ms")
	b.ReportMetric(float64(j.rows)/j.run().wall.Seconds(), "rows/s")
	b.ReportMetric(j.server.stats().Requests/float64(j.rows), "requests/row")
}

// BenchmarkJudgeKilled has the target of paying twice for no more than the calls in flight and one second's replies.
func BenchmarkJudgeKilled(b *testing.B) {
	j := newJudged(b, scaled(10_000), "-latency", "100ms")
	cmd := j.command("run")
	j.check(cmd.Start())
	for deadline := time.Now().Add(time.Minute); j.server.stats().OK < float64(j.rows/2) && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	j.check(cmd.Process.Kill())
	_ = cmd.Wait()
	killed := j.server.stats()
	j.run()
	b.ReportMetric(j.server.stats().Repeated, "paid-twice")
	b.ReportMetric(killed.Peak+killed.OK/killed.Seconds, "allowed")
}
