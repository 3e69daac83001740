//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
)

// BenchmarkSparseSegments measures an hourly run where each hour has 1,000 segment values
// that never come again, such as session ids, after 100 such hours.
func BenchmarkSparseSegments(b *testing.B) {
	const hours = 100
	w := newWorkspace(b, testutil.DuckDB)
	w.simulate(hours+2, scaled(1000), "i as model, 'good' as output")
	monitor := fmt.Sprintf(simulatedMonitor, "all") + "segments = ['model']\nlookback = '0s'\n"
	w.write("monitors/m.toml", monitor+`alert = [{ name = "fell", op = "anomalous" }, { name = "low", op = "<", threshold = 0.5 }]`)
	w.backfill(hours)
	with := w.assay("run", "--from", simulatedHour(hours), "--to", simulatedHour(hours+1))
	w.write("monitors/m.toml", monitor)
	without := w.assay("run", "--from", simulatedHour(hours+1), "--to", simulatedHour(hours+2))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(with.cpu.Seconds(), "cpu-s/run")
	b.ReportMetric(with.peakMB, "MB/run")
	b.ReportMetric(without.cpu.Seconds(), "cpu-s/run-without-conditions")
}

// BenchmarkLearning compares a monitor's first run on two weeks of spans with the same under `learn = false`.
func BenchmarkLearning(b *testing.B) {
	eachWarehouse(b, func(b *testing.B, backend testutil.Backend) {
		w := newWorkspace(b, backend)
		w.withStore(backend, func(s *store.Store) {
			w.makeTraffic(s, scaled(map[string]int{"duckdb": 1_000_000, "postgres": 300_000}[backend.Name]), 2*week)
		})
		firstRun := func(name string, learn bool) usage {
			w.write("monitors/"+name+".toml", fmt.Sprintf("learn = %t%salert = { evaluator = 'words', op = 'anomalous' }", learn, fourChecks))
			used := w.assay("run", name, "--now", weekStart.Add(2*week).Format(time.RFC3339))
			if strings.Contains(used.stdout, "learns its baseline") != learn {
				b.Fatalf("with learn = %t: %s", learn, used.stdout)
			}
			return used
		}
		plain := firstRun("plain", false)
		learning := firstRun("learning", true)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(learning.wall.Seconds(), "s")
		b.ReportMetric(learning.cpu.Seconds(), "cpu-s")
		b.ReportMetric(learning.peakMB, "MB")
		b.ReportMetric(plain.wall.Seconds(), "s-without")
		b.ReportMetric(plain.cpu.Seconds(), "cpu-s-without")
	})
}
