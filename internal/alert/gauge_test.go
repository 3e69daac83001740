package alert

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/monitors"
)

type unitValue func(*rand.Rand) float64

func oneOf(values ...float64) unitValue {
	return func(r *rand.Rand) float64 { return values[r.IntN(len(values))] }
}

// latency has a median of so many milliseconds, a long tail, and a timeout in every 300.
func latency(median float64) unitValue {
	return func(r *rand.Rand) float64 {
		if r.IntN(300) == 0 {
			return 60_000
		}
		return math.Round(median * math.Exp(0.8*r.NormFloat64()))
	}
}

func readingOf(metric string, units []stats.Observation) results.Reading {
	stats.SortByValue(units)
	s := stats.Summarize(units)
	ranks := &results.Ranks{Min: units[0].Value, P50: stats.Quantile(units, 0.5), P95: stats.Quantile(units, 0.95), Max: units[len(units)-1].Value}
	value := map[string]float64{"min": ranks.Min, "p50": ranks.P50, "p95": ranks.P95, "max": ranks.Max, "stddev": s.Stddev, "error_rate": s.Mean}[metric]
	return results.Reading{Value: value, Stddev: s.Stddev, N: s.N, Weight: s.Weight, Count: int64(len(units)), Ranks: ranks}
}

// simulateSegment lists the hours at which alerts open on a segment with so many units an hour.
func simulateSegment(t *testing.T, keys string, scale evaluators.Scale, traffic float64, hours int, seed uint64, unit func(hour int) unitValue) (opened []int) {
	w := newWorld(t, keys)
	random := rand.New(rand.NewPCG(seed, uint64(traffic)))
	w.conditions[0].Scale = scale
	h, metric := &results.History{Readings: map[string][]results.Reading{}}, w.conditions[0].Metric
	for i := range hours {
		h.Published = append(h.Published, hour(i))
		units := make([]stats.Observation, int(distuv.Poisson{Lambda: traffic, Src: random}.Rand()))
		for j := range units {
			units[j] = stats.Observation{Value: unit(i)(random), Weight: 1}
		}
		if len(units) > 1 || len(units) == 1 && metric != monitors.MetricStddev {
			r := readingOf(metric, units)
			r.Start = hour(i)
			h.Readings["model=a"] = append(h.Readings["model=a"], r)
		}
	}
	alerts, err := Replay(w.monitor, w.conditions, []*results.History{h})
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range alerts {
		opened = append(opened, hourOf(a.OpenedAt)-1)
	}
	return opened
}

// Each threshold is one that a healthy agent clears with a modest margin.
func TestSegmentsPageForAChangeAndNotForNoise(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	const month, segments = 672, 5
	scores := evaluators.Scale{Min: 1, Max: 5}
	good := oneOf(1, 3, 3, 4, 4, 4, 4, 5, 5, 5, 5, 5)
	for _, c := range []struct {
		keys         string
		scale        evaluators.Scale
		healthy, bad unitValue
	}{
		{"metric = 'p95', op = '>', threshold = 5000", evaluators.Scale{}, latency(800), latency(3000)},
		{"metric = 'p50', op = '>', threshold = 1200", evaluators.Scale{}, latency(800), latency(2400)},
		{"metric = 'p50', op = '<', threshold = 4", scores, good, oneOf(1, 2, 3, 3, 3, 3, 3, 3, 5, 5)},
		{"metric = 'p95', op = '>', threshold = 3", evaluators.Scale{}, func(r *rand.Rand) float64 { return math.Floor(r.ExpFloat64()) }, oneOf(0, 1, 1, 4, 6)},
		{"metric = 'p95', op = '<', threshold = 5", scores, good, oneOf(2, 3, 4)},
		{"metric = 'max', op = '<', threshold = 5", scores, good, oneOf(2, 3, 4)},
		{"metric = 'min', op = '>', threshold = 1000", evaluators.Scale{}, latency(800), latency(20_000)},
		{"metric = 'stddev', op = '>', threshold = 1.5", scores, good, oneOf(1, 5)},
		{"metric = 'stddev', op = '<', threshold = 0.5", scores, good, oneOf(4)},
		{"metric = 'stddev', op = '>', threshold = 6000", evaluators.Scale{}, latency(800), oneOf(500, 900, 1500, 60_000)},
		{"metric = 'error_rate', op = '>', threshold = 0.1", scores, oneOf(append(make([]float64, 49), 1)...), oneOf(0, 1)},
	} {
		for _, traffic := range []float64{2, 8, 40} {
			var alerts, literal, delay int
			for seed := range uint64(segments) {
				healthy := func(int) unitValue { return c.healthy }
				alerts += len(simulateSegment(t, c.keys, c.scale, traffic, month, seed, healthy))
				literal += len(simulateSegment(t, c.keys+", confidence = 0", c.scale, traffic, month, seed, healthy))
				opened := simulateSegment(t, c.keys, c.scale, traffic, 72, seed, func(hour int) unitValue {
					return map[bool]unitValue{true: c.healthy, false: c.bad}[hour < 24]
				})
				delay += append(opened, 99)[0] - 23
			}
			result := fmt.Sprintf("%s, %v units an hour: %d false alerts in %d months (%d if literal), and a change takes %.1f hours",
				c.keys, traffic, alerts, segments, literal, float64(delay)/segments)
			t.Log(result)
			if alerts > segments || traffic == 2 && literal < 4*segments || traffic > 2 && delay > 16*segments {
				t.Fail()
			}
		}
	}
}

func TestOneUnitPastAnExtremeIsToldOnce(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]int{"": 1, ", on = 'both'": 2} {
		w := newWorld(t, "metric = 'max', op = '>', threshold = 30"+keys)
		one := readingOf("max", []stats.Observation{{Value: 31, Weight: 1}})
		w.publish(0, map[string]results.Reading{"*": one, "model=a": one})
		if got := len(w.run().Changes); got != want {
			t.Errorf("%q: %d alerts, want %d", keys, got, want)
		}
	}
}
