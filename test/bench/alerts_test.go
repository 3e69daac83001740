//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/explain"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil"
)

var simulationStart = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func simulatedHour(hour int) string {
	return simulationStart.Add(time.Duration(hour) * time.Hour).Format(time.RFC3339)
}

// uniform is DuckDB's SQL for a number from 0 to 1 that depends on the span i and on a salt.
func uniform(salt ...int) string {
	return fmt.Sprintf("(hash(i || ' %v') %% 1000003 / 1000003)", salt)
}

// simulate fills the table traffic with so many spans an hour. Their further columns are SQL over the span i and its hour.
func (w workspace) simulate(hours, perHour int, columns string) {
	w.write("assay.toml", "[agents.simulated]\ntable = 'traffic'\n")
	w.assay("query", "--write", fmt.Sprintf(`create or replace table traffic as
		select cast(i as text) as span_id, timestamp '%s' + to_hours(hour) as start_time, %s
		from (select range as i, range // %d as hour from range(%d))`, simulationStart.Format(time.DateTime), columns, perHour, hours*perHour))
}

func (w workspace) backfill(hours int) usage {
	return w.assay("run", "--from", simulatedHour(0), "--to", simulatedHour(hours), "--now", simulatedHour(hours+1))
}

const simulatedMonitor = "agent = 'simulated'\ncheck = [{ name = 'ok', type = 'sql', sql = \"output = 'good'\", on = '%s' }]\n"

// BenchmarkHealthyAgent counts the opening messages of an agent that passes 90%
// of the time in each of 20 segments, over its first four weeks, with 100 units sampled an hour.
func BenchmarkHealthyAgent(b *testing.B) {
	const hours = 4 * 7 * 24
	for name, segment := range map[string]string{
		"even": "floor(20 * %[1]s)", "long-tail": "floor(pow(21, %[1]s))", "one-large": "greatest(0, floor(190 * %[1]s) - 170)",
	} {
		b.Run(name, func(b *testing.B) {
			agents := scaled(5)
			messages := 0
			for seed := range agents {
				w := newWorkspace(b, testutil.DuckDB)
				w.simulate(hours, 250, fmt.Sprintf("%s as model, if(%s < 0.9, 'good', 'bad') as output", fmt.Sprintf(segment, uniform(seed, 0)), uniform(seed, 1)))
				w.write("monitors/m.toml", fmt.Sprintf(simulatedMonitor, "sample")+`segments = ["model"]
					alert = [{ name = "fell", metric = "pass_rate", op = "anomalous" }, { name = "low", metric = "pass_rate", op = "<", threshold = 0.8, for = 2 }]`)
				w.backfill(hours)
				opened := map[string]bool{}
				for _, a := range decodeOutput[[]results.Alert](w, "backtest", "m") {
					opened[a.Alert+a.OpenedAt.String()] = true
				}
				messages += len(opened)
			}
			b.ReportMetric(float64(messages)/float64(agents), "messages/4weeks")
		})
	}
}

// BenchmarkManySegments times an hourly run with an anomaly condition and a
// threshold, where every segment has four full weeks behind it.
func BenchmarkManySegments(b *testing.B) {
	const hours = 30 * 24
	for _, segments := range []int{scaled(250), scaled(1000)} {
		b.Run(fmt.Sprint(segments), func(b *testing.B) {
			w := newWorkspace(b, testutil.DuckDB)
			w.simulate(hours+2, 2*segments, fmt.Sprintf("i %% %d as model, if(%s < 0.9, 'good', 'bad') as output", segments, uniform()))
			monitor := fmt.Sprintf(simulatedMonitor, "all") + "segments = ['model']\nlookback = '0s'\n"
			w.write("monitors/m.toml", monitor+`alert = [{ name = "fell", op = "anomalous" }, { name = "low", op = "<", threshold = 0.5, for = 2 }]`)
			backfill := w.backfill(hours)
			with := w.assay("run", "--from", simulatedHour(hours), "--to", simulatedHour(hours+1))
			replay := w.assay("backtest", "m")
			w.write("monitors/m.toml", monitor)
			without := w.assay("run", "--from", simulatedHour(hours+1), "--to", simulatedHour(hours+2))
			b.ReportMetric(with.wall.Seconds(), "s/run")
			b.ReportMetric(with.cpu.Seconds(), "cpu-s/run")
			b.ReportMetric(with.peakMB, "MB/run")
			b.ReportMetric(without.wall.Seconds(), "s/run-without-conditions")
			b.ReportMetric(replay.wall.Seconds(), "s/backtest")
			b.ReportMetric(backfill.peakMB, "MB/backfill")
		})
	}
}

// BenchmarkExplain runs `explain` on incidents of three hours, 100 units each,
// in which the pass rate falls from about 92% to about 78%. Of 20 decoy
// attributes, seven always did a little worse and seven change their mix.
func BenchmarkExplain(b *testing.B) {
	const baseline, hours = 24, 27
	for name, cause := range map[string]struct{ share, rate string }{
		"quality": {"0.3", "if(hour < 24, 0.95, 0.48)"}, "mix": {"if(hour < 24, 0.05, 0.4)", "0.55"},
		"new": {"if(hour < 24, 0, 0.3)", "0.48"}, "none": {"1", "if(hour < 24, 0.95, 0.81)"},
	} {
		b.Run(name, func(b *testing.B) {
			incidents := scaled(20)
			right := 0
			spent := time.Duration(0)
			for seed := range incidents {
				has := fmt.Sprintf("%s < %s", uniform(seed, 100), cause.share)
				attributes := []string{fmt.Sprintf("'cause', if(%s, 'bad', 'fine')", has)}
				rate := []string{fmt.Sprintf("if(%s, %s, 0.95)", has, cause.rate)}
				for decoy := range 20 {
					value := fmt.Sprintf("floor(pow(%s, if(hour >= %d and %d %% 3 = 1, 0.8, 1.5)) * %d)", uniform(seed, decoy), baseline, decoy, 2+decoy/2)
					attributes = append(attributes, fmt.Sprintf("'decoy%d', %s", decoy, value))
					if decoy%3 == 0 {
						rate = append(rate, fmt.Sprintf("if(%s = 1, 0.02, 0)", value))
					}
				}
				w := newWorkspace(b, testutil.DuckDB)
				w.simulate(hours, 100, fmt.Sprintf("json_object(%s) as attributes, if(%s < %s, 'good', 'bad') as output", strings.Join(attributes, ", "), uniform(seed, 101), strings.Join(rate, " - ")))
				w.write("monitors/m.toml", fmt.Sprintf(simulatedMonitor, "all")+`alert = [{ op = "<", threshold = 1.1 }]`)
				w.backfill(hours)
				// The alert is set on the incident, so that only explaining it is measured.
				w.assay("query", "--write", fmt.Sprintf("update assay.alerts set first_bucket = timestamp '%s'", simulatedHour(baseline)))
				id := decodeOutput[[]results.Alert](w, "alerts")[0].AlertID
				var causes []explain.Cause
				spent += timed(func() { causes = decodeOutput[explain.Explanation](w, "explain", id).Causes })
				if name == "none" && len(causes) == 0 || name != "none" && len(causes) > 0 && causes[0].Field == "attributes.cause" && causes[0].Value == "bad" {
					right++
				}
			}
			b.ReportMetric(float64(right)/float64(incidents), "right")
			b.ReportMetric(spent.Seconds()/float64(incidents), "s/explain")
		})
	}
}
