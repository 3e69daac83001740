package anomaly

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/assay/assay/internal/testutil/testenv"
)

// Healthy series of every metric, busy and thin, from a cold start: long tails,
// rare failures and whole-number scores must not page anyone. Only a whole
// bucket may be flagged about once a month, for its first spike of a kind.
func TestHealthySeriesAreQuiet(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	latency := func(r *rand.Rand) float64 { return 800 * math.Exp(0.8*r.NormFloat64()) }
	timeouts := func(r *rand.Rand) float64 {
		if r.IntN(300) == 0 {
			return 60_000
		}
		return latency(r)
	}
	score := func(r *rand.Rand) float64 {
		return []float64{1, 2, 3, 3, 4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5}[r.IntN(25)]
	}
	rare := func(r *rand.Rand) float64 { return float64(max(0, 1-r.IntN(100))) }
	mean := func(sorted []float64) float64 { return stat.Mean(sorted, nil) }
	quantile := func(p float64) func([]float64) float64 {
		return func(sorted []float64) float64 { return stat.Quantile(p, stat.Empirical, sorted, nil) }
	}
	stddev := func(sorted []float64) float64 { return stat.PopStdDev(sorted, nil) }
	scores := Measure{Kind: Statistic, Min: 1, Max: 5}
	for _, c := range []struct {
		name    string
		measure Measure
		unit    func(*rand.Rand) float64
		metric  func(sorted []float64) float64
	}{
		{"mean latency", Measure{Kind: Mean}, latency, mean},
		{"mean latency with timeouts", Measure{Kind: Mean}, timeouts, mean},
		{"p95 latency", Measure{Kind: Statistic}, latency, quantile(0.95)},
		{"p95 latency with timeouts", Measure{Kind: Statistic}, timeouts, quantile(0.95)},
		{"max latency", Measure{Kind: Statistic}, timeouts, quantile(1)},
		{"stddev of latency", Measure{Kind: Statistic}, timeouts, stddev},
		{"mean retries", Measure{Kind: Mean}, rare, mean},
		{"error rate", rates.Measure, rare, mean},
		{"mean score", Measure{Kind: Share, Min: 1, Max: 5}, score, mean},
		{"median score", scores, score, quantile(0.5)},
		{"lowest score", scores, score, quantile(0)},
		{"population", Measure{Kind: Count}, rare, func(units []float64) float64 { return float64(len(units)) }},
	} {
		for _, load := range []struct {
			traffic        float64
			peers, allowed int
		}{{1.5, 20, 1}, {10, 20, 1}, {10, 0, 8}, {80, 0, 8}} {
			traffic := load.traffic
			const series, hours = 8, 672
			episodes := 0
			for seed := range uint64(series) {
				f := newFeed(Options{Measure: c.measure})
				quietUntil := 0
				random := rand.New(rand.NewPCG(seed, uint64(traffic)))
				for hour := range hours {
					units := make([]float64, int(distuv.Poisson{Lambda: traffic * math.Exp(0.7*math.Sin(float64(hour)*math.Pi/12)), Src: random}.Rand()))
					for i := range units {
						units[i] = c.unit(random)
					}
					slices.Sort(units)
					p := Point{N: float64(len(units)), Peers: load.peers}
					switch {
					case c.measure.Kind == Count:
						p.N = 1
					case len(units) == 0:
						f.next = f.next.Add(f.width)
						continue
					case len(units) > 1:
						p.Stddev = stat.StdDev(units, nil)
					}
					p.Value = c.metric(units)
					if f.one(p).State.Flagged() && hour >= quietUntil {
						episodes += 1
						quietUntil = hour + 24
					}
				}
			}
			if episodes > load.allowed {
				t.Errorf("%s, %v units an hour: %d false episodes in %d months", c.name, traffic, episodes, series)
			}
		}
	}
}

func TestOneTimeoutIsNoIncidentButManyAre(t *testing.T) {
	t.Parallel()
	f := newFeed(Options{Measure: Measure{Kind: Mean}})
	f.many(200, func(int) Point { return Point{N: 10, Value: 800 + 100*f.random.NormFloat64(), Stddev: 300, Peers: 20} })
	timeout := always(Point{N: 10, Value: 6720, Stddev: 18700, Peers: 20})
	if flagged := f.many(2, timeout); len(flagged) > 0 {
		t.Errorf("two timeouts are flagged: %+v", flagged[0].Finding)
	}
	if len(f.many(4, timeout)) == 0 {
		t.Error("a timeout every hour for six hours is not flagged")
	}
}
