//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/assay/assay/internal/testutil"
)

// BenchmarkNothingDue is `run --due` for 200 monitors that have all run, with 90 days of hourly runs behind them.
func BenchmarkNothingDue(b *testing.B) {
	const now = "2026-04-01T00:30:00Z"
	eachWarehouse(b, func(b *testing.B, backend testutil.Backend) {
		w := newWorkspace(b, backend)
		w.write("assay.toml", "[models.default]\nprovider = 'rule'\n[channels.ops]\ntype = 'webhook'\nurl = 'http://127.0.0.1:1/unused'")
		for i := range 200 {
			w.write(fmt.Sprintf("monitors/m%d.toml", i+1), `agent = "support"
schedule = "20 * * * *"
timezone = "Europe/Berlin"
notify = ["ops"]
[[judge]]
name = "completion"
template = "task_completion"
[[check]]
type = "json_valid"
[[alert]]
name = "worse"
evaluator = "completion"
metric = "mean"
op = "anomalous"`)
		}
		w.assay("status")
		w.assay("query", "--write", fmt.Sprintf(`insert into assay.runs (run_id, monitor, started_at, as_of, status,
			buckets, in_window, matched, sampled, scored, not_applicable, errors, judge_calls, cache_hits, cost_usd)
			select m || '-' || h, 'm' || m, t, t, 'ok', 1, 0, 0, 0, 0, 0, 0, 0, 0, 0
			from (select h, timestamp '2026-04-01 00:21' - h * interval '1 hour' as t from generate_series(%d, 0, -1) hours(h)) ticks,
			generate_series(1, 200) monitors(m)`, scaled(90*24)))
		w.assay("query", "--write", "analyze assay.runs")
		used := w.assay("run", "--due", "--now", now, "--format", "json")
		if used.stdout != "[]\n" {
			b.Fatalf("something was due: %s", used.stdout)
		}
		b.ReportMetric(used.wall.Seconds(), "seconds")
	})
}
