//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/testutil"
)

const stagedMonitor = `agent = "support"
learn = false
[sample]
max = 200
min = %d
[[judge]]
name = "quality"
prompt = "{{output}}"
[[alert]]
%s
`

// BenchmarkSampleMin runs simulated weeks with incidents, a day at a time, with
// and without [sample] min. Its targets: half the calls, 95% of the true alerts,
// no more false ones, and a bias under 0.01 in mean_score. The units share five
// texts, to keep it quick, so it counts each unit judged as one call.
func BenchmarkSampleMin(b *testing.B) {
	w := newWorkspace(b, testutil.DuckDB)
	days := max(scaled(28), 6)
	start := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	random := rand.New(rand.NewPCG(3, 4))
	type incident struct{ from, to int } // hours
	var incidents []incident
	trouble := make([]float64, 24*days)
	for hour := 4 * 24; hour+8 < len(trouble); hour += 24 + random.IntN(24) {
		incidents = append(incidents, incident{hour, hour + 2 + random.IntN(5)})
		for at, share := hour, 0.15+0.35*random.Float64(); at < incidents[len(incidents)-1].to; at++ {
			trouble[at] = share
		}
	}
	var spans strings.Builder
	for hour, share := range trouble {
		for i := range 250 {
			score := []int{1, 2, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5}[random.IntN(20)] // a mean of 4
			if random.Float64() < share {
				score = 1 + random.IntN(2)
			}
			fmt.Fprintf(&spans, `{"span_id":"%d-%d","start_time":%q,"output":"[[verdict=%d]]"}`+"\n", hour, i, start.Add(time.Duration(hour)*time.Hour).Format(time.RFC3339), score)
		}
	}
	w.write("spans.jsonl", spans.String())
	w.write("assay.toml", judgetest.New(b).Settings("default"))
	conditions := map[string]string{"threshold": "op = '<'\nthreshold = 3.5", "anomaly": "op = 'anomalous'"}
	for name, condition := range conditions {
		w.write("monitors/"+name+"-fixed.toml", fmt.Sprintf(stagedMonitor, 0, condition))
		w.write("monitors/"+name+"-staged.toml", fmt.Sprintf(stagedMonitor, 50, condition))
	}
	w.assay("load", "spans.jsonl", "--agent", "support")
	for day := range days {
		w.assay("run", "--now", start.AddDate(0, 0, day+1).Add(20*time.Minute).Format(time.RFC3339))
	}
	type outcome struct {
		calls, mean, falseAlerts float64
		found                    map[int]bool
	}
	measure := func(monitor string) outcome {
		var totals []struct{ Calls, Mean float64 }
		var alerts []struct{ First, Last time.Time }
		query := func(into any, statement string) {
			w.check(json.Unmarshal([]byte(w.assay("query", "--format", "json", fmt.Sprintf(statement, w.Schema, monitor)).stdout), into))
		}
		query(&totals, "select cast(sum(scored) as double) as calls, avg(mean_score) as mean from %s.metrics where monitor = '%s'")
		query(&alerts, "select first_bucket as first, last_bucket as last from %s.alerts where monitor = '%s'")
		o := outcome{calls: totals[0].Calls, mean: totals[0].Mean, found: map[int]bool{}}
		for _, a := range alerts {
			first := int(a.First.Sub(start).Hours())
			last := int(a.Last.Sub(start).Hours())
			if i := slices.IndexFunc(incidents, func(in incident) bool { return first < in.to && last >= in.from }); i >= 0 {
				o.found[i] = true
			} else {
				o.falseAlerts++
			}
		}
		return o
	}
	for name := range conditions {
		fixed, staged, kept := measure(name+"-fixed"), measure(name+"-staged"), 0.0
		for i := range fixed.found {
			if staged.found[i] {
				kept++
			}
		}
		b.ReportMetric(100*staged.calls/fixed.calls, name+"-%-of-calls")
		b.ReportMetric(float64(len(fixed.found)), name+"-true-alerts")
		b.ReportMetric(100*kept/float64(len(fixed.found)), name+"-%-kept")
		b.ReportMetric(staged.falseAlerts-fixed.falseAlerts, name+"-more-false")
		b.ReportMetric(staged.mean-fixed.mean, name+"-bias")
	}
}
