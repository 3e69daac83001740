//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
)

func weekFlags(monitors ...string) []string {
	return append([]string{"run", "--from", weekStart.Format(time.DateOnly), "--to", weekStart.Add(week).Format(time.DateOnly)}, monitors...)
}

// BenchmarkEachCheck times a backfill of each check alone, and of the scopes
// that BenchmarkBackfill leaves out, beside one of a check that costs nothing.
func BenchmarkEachCheck(b *testing.B) {
	eachWarehouse(b, func(b *testing.B, backend testutil.Backend) {
		w := newWorkspace(b, backend)
		w.withStore(backend, func(s *store.Store) { w.makeTraffic(s, scaled(100_000), week) })
		measure := func(name, definition string) float64 {
			w.write("monitors/"+name+".toml", "agent = 'bench'\n"+definition)
			return w.assay(weekFlags(name)...).wall.Seconds()
		}
		const free = "check = { type = 'sql', sql = 'true' }"
		base := measure("base", free)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(base, "base-s")
		b.ReportMetric(measure("task", "scope = 'task'\n"+free)/base, "x-task-scope")
		for kind, keys := range map[string]string{
			"length": "", "words": "", "json_valid": "", "json_keys": ", keys = ['answer']", "keywords": ", required = ['order', 'refund']",
			"regex": `, pattern = '\b\d{5}\b'`, "json_schema": ", schema = { type = 'object' }",
		} {
			b.ReportMetric(measure(kind, fmt.Sprintf("check = { type = %q%s }", kind, keys))/base, "x-"+kind)
		}
	})
}

// BenchmarkManyMonitors compares an hourly run of 200 monitors with one of 20.
func BenchmarkManyMonitors(b *testing.B) {
	eachWarehouse(b, func(b *testing.B, backend testutil.Backend) {
		w := newWorkspace(b, backend)
		w.withStore(backend, func(s *store.Store) { w.makeTraffic(s, 20_000, week) })
		var names []string
		for i := range scaled(200) {
			names = append(names, fmt.Sprint("m", i))
			w.write("monitors/"+names[i]+".toml", fourChecks+"alert = { evaluator = 'words', op = 'anomalous' }")
		}
		after := func(hours time.Duration, names []string) time.Duration {
			return w.assay(append([]string{"run", "--now", weekStart.Add(hours * time.Hour).Format(time.RFC3339)}, names...)...).wall
		}
		after(2, names)
		whole, tenth := after(3, names), after(4, names[:len(names)/10])
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(whole.Seconds(), "all-s")
		b.ReportMetric(whole.Seconds()/tenth.Seconds(), "x-a-tenth")
	})
}

// BenchmarkRunnerMemory measures the runner's peak on Postgres as its sample grows.
func BenchmarkRunnerMemory(b *testing.B) {
	w := newWorkspace(b, testutil.Postgres)
	w.withStore(testutil.Postgres, func(s *store.Store) { w.makeTraffic(s, scaled(200_000), 24*time.Hour) })
	w.write("assay.toml", "budget.calls_per_run = 10_000_000\nmodels.default.provider = 'rule'")
	b.ReportMetric(0, "ns/op")
	for _, size := range []int{1000, 20_000, 200_000} {
		name := fmt.Sprint("sample-", size)
		w.write("monitors/"+name+".toml", fmt.Sprintf("bucket = 'day'\nsample.max = %d\n%sjudge = { name = 'j', template = 'helpfulness' }", size, fourChecks))
		b.ReportMetric(w.assay(weekFlags(name)...).peakMB, name+"-MB")
	}
}
