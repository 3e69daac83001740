package conformance

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner"
)

const (
	simulatedHours = 1000
	unitsAnHour    = 60
	usualFailures  = 0.101
	// An incident of three hours starts every hundred, from this one on.
	firstIncident = 250
)

// simulateAgent stores an agent's hours, and returns each hour's chance of a
// failure. A failure scores 1, and the rest 5. A fifth of the units are of a second model.
func simulateAgent(f *fixture) []float64 {
	random := rand.New(rand.NewPCG(1, 1))
	chances := make([]float64, simulatedHours)
	var spans []trace.Span
	for hour := range chances {
		chances[hour] = usualFailures
		if hour >= firstIncident && (hour-firstIncident)%100 < 3 {
			chances[hour] = 0.75
		}
		for unit := range unitsAnHour {
			span := trace.Span{
				TraceID: strconv.Itoa(len(spans)), SpanID: "s", Kind: trace.KindLLM, Model: "large",
				StartTime: at("00:30").Add(time.Duration(hour) * time.Hour), Output: new("[[verdict=5]]"),
			}
			if unit%5 == 0 {
				span.Model = "small"
			}
			if random.Float64() < chances[hour] {
				span.Output = new("[[verdict=1]]")
			}
			spans = append(spans, span)
		}
	}
	f.insert(spans...)
	return chances
}

// sampledHours is what a monitor published of the simulated hours.
type sampledHours struct {
	// failures and cover are averages over the usual hours: of the failure rate, and of whether the interval holds the true mean.
	failures, cover float64
	judged          int64
	// incidents counts those that had an alert, and falseAlerts the other alerts.
	incidents, falseAlerts int
}

func sampleHours(f *fixture, chances []float64, name, keys string) sampledHours {
	m := f.monitor(name, keys+"\n[[judge]]\nname = 'j'\nprompt = '{{output}}'")
	start := at("00:00")
	// The first run gives an anomaly condition something to expect.
	f.run(m, runner.Options{From: start, Now: start.Add(200*time.Hour + 30*time.Minute)})
	f.run(m, runner.Options{Now: start.Add(simulatedHours*time.Hour + 30*time.Minute)})

	var metrics []struct {
		Start               time.Time
		Scored              int64
		Failures, Low, High float64
	}
	f.must(f.store.Warehouse.DB().SelectContext(f.ctx, &metrics, f.sql(`select bucket_start as start, scored, 1 - pass_rate as failures, ci_low as low, ci_high as high
		from @.metrics where monitor = ? order by bucket_start`), name))
	if len(metrics) != simulatedHours {
		f.t.Fatalf("%s has %d hours", name, len(metrics))
	}
	var s sampledHours
	usual := 0.0
	for hour, metric := range metrics {
		s.judged += metric.Scored
		if chances[hour] != usualFailures {
			continue
		}
		usual++
		s.failures += metric.Failures
		if mean := 5 - 4*usualFailures; metric.Low <= mean && mean <= metric.High {
			s.cover++
		}
	}
	s.failures /= usual
	s.cover /= usual

	var alerts []struct{ First, Last time.Time }
	f.must(f.store.Warehouse.DB().SelectContext(f.ctx, &alerts, f.sql(`select first_bucket as "first", last_bucket as "last"
		from @.alerts where monitor = ? and segment = '*'`), name))
	for _, a := range alerts {
		during := chances[int(a.First.Sub(start).Hours()) : int(a.Last.Sub(start).Hours())+1]
		if slices.Max(during) > usualFailures {
			s.incidents++
		} else {
			s.falseAlerts++
		}
	}
	return s
}

func TestASmallerSampleFirstIsUnbiasedAndFindsTheSameIncidents(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	chances := simulateAgent(f)
	for name, keys := range map[string]string{
		"threshold": "alert = [{ op = '<', threshold = 3.4 }]",
		"anomaly":   "alert = [{ metric = 'pass_rate', op = 'anomalous' }]",
		"strata":    "segments = ['model']\nalert = [{ op = '<', threshold = 3.4, on = 'bucket' }]",
	} {
		whole := sampleHours(f, chances, name+"-whole", keys+"\nsample = { max = 50 }")
		staged := sampleHours(f, chances, name, keys+"\nsample = { min = 10, max = 50 }")
		t.Logf("%s: %+v, and with no min %+v", name, staged, whole)
		// The standard error of the difference is about 0.002.
		if math.Abs(staged.failures-whole.failures) > 0.006 || min(staged.cover, whole.cover) < 0.93 {
			t.Errorf("%s is biased, or its intervals miss", name)
		}
		if staged.incidents != whole.incidents || staged.incidents == 0 || staged.falseAlerts > whole.falseAlerts {
			t.Errorf("%s has other alerts", name)
		}
		if float64(staged.judged) > 0.8*float64(whole.judged) {
			t.Errorf("%s saves too little", name)
		}
	}
}
