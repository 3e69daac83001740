package alert

import (
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/results"
)

// simulated is an agent whose judge gives 0 or 1, or 1 to 5, with a daily season and noise between hours.
type simulated struct {
	random              *rand.Rand
	steps, sample       int
	base, season, noise float64
	peak                float64
}

func newSimulated(seed uint64) simulated {
	random := rand.New(rand.NewPCG(seed, 13))
	s := simulated{
		random: random, steps: 4, sample: 15 + random.IntN(86), base: 0.6 + 0.35*random.Float64(),
		season: []float64{0, 0.1, 0.3}[random.IntN(3)], noise: []float64{0, 0.05, 0.1, 0.2}[random.IntN(4)], peak: 24 * random.Float64(),
	}
	if random.IntN(2) == 0 {
		s.steps = 1
	}
	return s
}

// obvious is a drop of eight standard deviations of an ordinary bucket.
const obvious = 8

// reading draws an hour's scores, lower by so many standard deviations of an ordinary bucket.
func (s simulated) reading(i, units int, drop float64) results.Reading {
	shift := s.season*math.Sin(2*math.Pi*(float64(i)-s.peak)/24) + s.noise*s.random.NormFloat64()
	rate := s.base / (s.base + (1-s.base)*math.Exp(-shift))
	deviation := math.Sqrt(1/float64(s.steps*s.sample)+s.noise*s.noise*s.base*(1-s.base)) / 2
	rate = math.Pow(math.Sin(max(0, math.Asin(math.Sqrt(rate))-drop*deviation)), 2)
	scores := make([]stats.Observation, units)
	for unit := range scores {
		scores[unit].Weight = 1
		for range s.steps {
			if s.random.Float64() < rate {
				scores[unit].Value += 1 / float64(s.steps)
			}
		}
	}
	summary := stats.Summarize(scores)
	return results.Reading{Start: hour(i), Value: summary.Mean, Stddev: summary.Stddev, N: summary.N, Weight: summary.N, Count: int64(units)}
}

// alerts gives those of a new version whose first bucket is hour 0, with a baseline of 72 buckets of four units.
func (s simulated) alerts(t *testing.T, hours int, drop func(i int) float64, stored ...results.Alert) []results.Alert {
	w := newWorld(t, "op = 'anomalous', on = 'bucket'")
	w.conditions[0].Scale = evaluators.Scale{Max: 1, Binary: s.steps == 1, Worse: results.Down}
	h := &results.History{Readings: map[string][]results.Reading{}, Learnt: map[string][]results.Reading{}}
	for i := range 72 {
		at := i*14/3 - 336
		h.Learnt["*"] = append(h.Learnt["*"], s.reading(at, 4, drop(at)))
	}
	for i := range hours {
		h.Published = append(h.Published, hour(i))
		h.Readings["*"] = append(h.Readings["*"], s.reading(i, s.sample, drop(i)))
	}
	d, err := Decide(Evaluation{Monitor: w.monitor, Conditions: w.conditions, Histories: []*results.History{h}, Stored: stored, From: hour(0), Now: hour(hours).Add(time.Minute)})
	defer func() { _ = d.Expectations.Close() }()
	if err != nil {
		t.Fatal(err)
	}
	return d.Alerts
}

// share is how often something holds of simulated agents; CASES sets their number.
func share(t *testing.T, what string, holds func(simulated) bool) float64 {
	cases := 200
	if more, err := strconv.Atoi(os.Getenv("CASES")); err == nil {
		cases = more
	}
	held := 0
	for seed := range uint64(cases) {
		if holds(newSimulated(seed)) {
			held++
		}
	}
	t.Logf("%s: %d of %d", what, held, cases)
	return float64(held) / float64(cases)
}

func dropFrom(first, end int) func(int) float64 {
	return func(i int) float64 {
		if i >= first && i < end {
			return obvious
		}
		return 0
	}
}

func TestANewVersionFindsAnObviousDropInItsFirstThreeHours(t *testing.T) {
	t.Parallel()
	if found := share(t, "found", func(s simulated) bool { return len(s.alerts(t, 3, dropFrom(0, 3))) > 0 }); found < 0.9 {
		t.Errorf("found %.0f%%", 100*found)
	}
}

func TestANewVersionOfAHealthyAgentIsQuiet(t *testing.T) {
	t.Parallel()
	if paged := share(t, "paged in three days", func(s simulated) bool { return len(s.alerts(t, 72, dropFrom(0, 0))) > 0 }); paged > 0.03 {
		t.Errorf("paged %.0f%%", 100*paged)
	}
}

func TestAnIncidentInProgressIsNotLearntAsNormal(t *testing.T) {
	t.Parallel()
	for _, hours := range []int{12, 48, 120} {
		found := share(t, strconv.Itoa(hours)+" hours in, found", func(s simulated) bool { return len(s.alerts(t, 24, dropFrom(-hours, 24))) > 0 })
		if found < 0.9 {
			t.Errorf("%d hours in: found %.0f%%", hours, 100*found)
		}
	}
}

func TestAPastIncidentDoesNotBlindANewVersion(t *testing.T) {
	t.Parallel()
	found := share(t, "found", func(s simulated) bool {
		end := -24 - s.random.IntN(250)
		past := dropFrom(end-4-s.random.IntN(32), end)
		return len(s.alerts(t, 3, func(i int) float64 { return past(i) + dropFrom(0, 3)(i) })) > 0
	})
	if found < 0.7 {
		t.Errorf("found %.0f%%", 100*found)
	}
}

func TestANightlyDipIsLearntAsASeason(t *testing.T) {
	t.Parallel()
	nightly := func(i int) float64 { return dropFrom(2, 8)((i%24+24)%24) / 2 }
	if paged := share(t, "paged in three days", func(s simulated) bool { return len(s.alerts(t, 72, nightly)) > 0 }); paged > 0.1 {
		t.Errorf("paged %.0f%%", 100*paged)
	}
}

func TestAnAlertOutlivesAStricterVersionAndEndsWhenTheMetricIsBack(t *testing.T) {
	t.Parallel()
	// The earlier version scored higher than this one ever will.
	earlier := results.Alert{
		AlertID: "a", Monitor: "m", Alert: "c0", Evaluator: "ok", Version: "v0", Metric: "mean", Segment: "*", Kind: results.KindShift, Direction: results.Down,
		State: results.AlertOpen, FirstBucket: hour(-30), LastBucket: hour(-1), LevelBefore: new(0.99), LevelAfter: new(0.7), Notified: true,
	}
	right := share(t, "open for 12 hours and resolved within 12 more", func(s simulated) bool {
		alerts := s.alerts(t, 24, dropFrom(-30, 12), earlier)
		a := alerts[0]
		return len(alerts) == 1 && a.Resolution == results.ResolvedByRecovery && !a.LastBucket.Before(hour(11))
	})
	if right < 0.95 {
		t.Errorf("right in %.0f%%", 100*right)
	}
}

func TestAnAcceptedLevelIsNormalToANewVersion(t *testing.T) {
	t.Parallel()
	accepted := results.Alert{
		AlertID: "a", Monitor: "m", Alert: "c0", Evaluator: "ok", Version: "v0", Metric: "mean", Segment: "*", Kind: results.KindNewLevel, Direction: results.Down,
		FirstBucket: hour(-100), LastBucket: hour(-60), LevelBefore: new(0.9), LevelAfter: new(0.5), Notified: true,
	}
	accepted.Resolve(results.ResolvedByPerson, hour(-59))
	if paged := share(t, "paged", func(s simulated) bool { return len(s.alerts(t, 48, dropFrom(-100, 48), accepted)) > 0 }); paged > 0.03 {
		t.Errorf("paged %.0f%%", 100*paged)
	}
}

func TestAnAlertFollowsAChangeOfScaleWithNoBaseline(t *testing.T) {
	t.Parallel()
	for _, top := range []float64{1, 100} {
		w := newWorld(t, "op = 'anomalous', on = 'bucket'")
		w.conditions[0].Scale = evaluators.Scale{Max: top, Worse: results.Down}
		w.alerts = []results.Alert{{
			AlertID: "a", Monitor: "m", Alert: "c0", Evaluator: "ok", Version: "v0", Metric: "mean", Segment: "*", Kind: results.KindShift, Direction: results.Down,
			State: results.AlertOpen, FirstBucket: hour(-3), LastBucket: hour(-1), LevelBefore: new(4.7), LevelAfter: new(1.0), Notified: true,
		}}
		for i := range 80 {
			reading := results.Reading{Value: 0.2 * top, Stddev: 0.1 * top, N: 20, Weight: 20, Count: 20}
			if i >= 60 {
				reading.Value = 0.95 * top
			}
			w.publish(i, map[string]results.Reading{"*": reading})
			w.run()
		}
		if got := w.record(); got != "-3-59 recovered" {
			t.Errorf("on a scale up to %v: %s", top, got)
		}
	}
}
