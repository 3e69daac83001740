package anomaly

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var (
	monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	rates  = Options{Measure: Measure{Kind: Share, Max: 1, AllOrNothing: true}}
)

// feed gives a detector its buckets in turn.
type feed struct {
	*Detector
	random *rand.Rand
	next   time.Time
}

func newFeed(options Options) *feed {
	return &feed{New(options), rand.New(rand.NewPCG(1, 2)), monday}
}

func (f *feed) one(p Point) Result {
	p.Start = f.next
	f.next = f.next.Add(f.width)
	return f.Test(p)
}

// many returns the results that are flagged.
func (f *feed) many(count int, point func(i int) Point) (flagged []Result) {
	for i := range count {
		if result := f.one(point(i)); result.State.Flagged() {
			flagged = append(flagged, result)
		}
	}
	return flagged
}

func (f *feed) passing(n int, rate float64) Point {
	passed := 0.0
	for range n {
		if f.random.Float64() < rate {
			passed++
		}
	}
	return Point{N: float64(n), Value: passed / float64(n)}
}

func always(p Point) func(int) Point { return func(int) Point { return p } }

func TestRateNearOne(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		n, failures float64
		want        State
	}{{200, 0, Normal}, {200, 1, Normal}, {200, 80, Low}, {5, 1, Normal}, {50, 1, Normal}, {500, 1, Normal}, {5, 3, Low}} {
		f := newFeed(rates)
		f.many(400, always(Point{N: c.n, Value: 1}))
		if got := f.one(Point{N: c.n, Value: 1 - c.failures/c.n}).State; got != c.want {
			t.Errorf("%v failures in %v after none: %s, want %s", c.failures, c.n, got, c.want)
		}
	}
}

func TestJumpAfterFlatHistory(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		measure  Measure
		from, to float64
	}{
		"score": {Measure{Kind: Share, Min: 1, Max: 5}, 4, 3}, "words": {Measure{Kind: Mean}, 100, 125},
		"p95": {Measure{Kind: Statistic}, 800, 1000}, "population": {Measure{Kind: Count}, 200, 250},
		"from zero": {Measure{Kind: Mean}, 0, 3}, "to zero": {Measure{Kind: Count}, 30, 0}, "negative": {Measure{Kind: Mean}, -40, -60},
	} {
		for _, daily := range []bool{false, true} {
			f := newFeed(Options{Measure: c.measure, Daily: daily})
			if flagged := f.many(4*f.learning, always(Point{N: 50, Value: c.from})); len(flagged) > 0 {
				t.Errorf("%s: a flat history is flagged: %+v", name, flagged[0].Finding)
			}
			result := f.one(Point{N: 50, Value: c.to})
			band, _ := result.Band()
			if !result.State.Flagged() || result.Finding.Rose != (c.to > c.from) || result.Finding.Shape != Sudden {
				t.Errorf("%s, daily %v: %s, band %+v", name, daily, result.State, band)
			}
			if c.to >= band.Low && c.to <= band.High || c.from < band.Low || c.from > band.High {
				t.Errorf("%s: the band %+v should hold %v and not %v", name, band, c.from, c.to)
			}
		}
	}
}

func TestLearning(t *testing.T) {
	t.Parallel()
	f := newFeed(rates)
	for i := range 48 {
		result := f.one(Point{N: 100, Value: 0.5})
		if _, hasBand := result.Band(); result.State != Learning || hasBand {
			t.Fatalf("bucket %d: %s", i, result.State)
		}
	}
	if got := f.one(Point{N: 100, Value: 0.5}).State; got != Normal {
		t.Errorf("after 48 buckets: %s", got)
	}
	f.next = f.next.AddDate(0, 2, 0)
	if got := f.one(Point{N: 100, Value: 0}).State; got != Learning {
		t.Errorf("after two silent months: %s", got)
	}
}

func TestShapes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rate  func(i int) float64
		level bool
	}{
		"shift":  {func(int) float64 { return 0.74 }, true},
		"drift":  {func(i int) float64 { return 0.8 - 0.001*float64(i) }, true},
		"jitter": {func(i int) float64 { return 0.8 + 0.09*float64(1-i%2*2) }, false},
	} {
		f := newFeed(rates)
		if flagged := f.many(500, func(int) Point { return f.passing(100, 0.8) }); len(flagged) > 0 {
			t.Fatalf("%s: noise is flagged: %+v", name, flagged[0].Finding)
		}
		flagged := f.many(100, func(i int) Point { return f.passing(100, c.rate(i)) })
		if !slices.ContainsFunc(flagged, func(r Result) bool { return r.Finding.OfLevel() == c.level && r.Finding.Rose != c.level }) {
			t.Errorf("%s is not found among %d flags", name, len(flagged))
		}
	}
}

func TestFindingStartsWhereTheChangeDid(t *testing.T) {
	t.Parallel()
	f := newFeed(rates)
	f.many(300, func(int) Point { return f.passing(100, 0.9) })
	start := f.next
	for i, result := range f.many(20, func(int) Point { return f.passing(100, 0.55) }) {
		if !result.Finding.Since.Equal(start) || result.Finding.Until.Sub(start) != time.Duration(i)*time.Hour {
			t.Errorf("after %d buckets: %+v", i+1, result.Finding)
		}
	}
}

func TestScoresSplitAroundTheSameMean(t *testing.T) {
	t.Parallel()
	f := newFeed(Options{Measure: Measure{Kind: Share, Min: 1, Max: 5}})
	f.many(300, always(Point{N: 80, Value: 3.5, Stddev: 0.8}))
	flagged := f.many(8, always(Point{N: 80, Value: 3.5, Stddev: 1.6}))
	if len(flagged) == 0 || flagged[0].Finding.Shape != Spread || !flagged[0].Finding.Rose {
		t.Fatalf("flagged %+v", flagged)
	}
}

func TestNewLevelAndReturn(t *testing.T) {
	t.Parallel()
	f := newFeed(rates)
	f.many(300, func(int) Point { return f.passing(100, 0.9) })
	flagged := f.many(100, always(Point{N: 100}))
	if len(flagged) != 24 || flagged[23].State != NewLevel {
		t.Fatalf("a collapse is flagged %d times, want 24 that end in a new level", len(flagged))
	}
	levels := flagged[23].Finding.Levels
	if math.Abs(levels.Before-0.9) > 0.01 || levels.After > 0.01 {
		t.Errorf("levels %+v", levels)
	}
	if still := f.one(Point{N: 100}); still.State != Normal || still.Recovery(levels) >= 0 {
		t.Errorf("at the new level: %s, evidence of recovery %v", still.State, still.Recovery(levels))
	}
	if back := f.one(Point{N: 100, Value: 0.9}); back.State != Returned || back.Recovery(levels) < 6 {
		t.Errorf("back at the old level: %s, evidence of recovery %v", back.State, back.Recovery(levels))
	}
	if again := f.one(Point{N: 100}); again.State != Low {
		t.Errorf("a second collapse, just after the return: %s", again.State)
	}
}

// Office traffic: busy by day, a twentieth of it at weekends, in a zone whose clocks change on the way.
func TestSeasonsOfTraffic(t *testing.T) {
	t.Parallel()
	zone, _ := time.LoadLocation("America/New_York")
	f := newFeed(Options{Measure: Measure{Kind: Count}, Zone: zone})
	traffic := func(int) Point {
		local := f.next.In(zone)
		mean := 40.0
		if local.Hour() >= 9 && local.Hour() < 18 {
			mean = 600
		}
		if local.Weekday() == time.Saturday || local.Weekday() == time.Sunday {
			mean /= 20
		}
		return Point{N: 1, Value: math.Round(max(0, mean*math.Exp(0.1*f.random.NormFloat64())+math.Sqrt(mean)*f.random.NormFloat64()))}
	}
	if flagged := f.many(5*168+15, traffic); len(flagged) > 0 {
		t.Errorf("%d ordinary buckets are flagged, the first %+v", len(flagged), flagged[0].Finding)
	}
	if result := f.one(Point{N: 1, Value: 60}); result.State != Low {
		t.Errorf("a night's traffic on Monday morning: %s", result.State)
	}
}

func TestWeeklyJobIsLearnt(t *testing.T) {
	t.Parallel()
	f := newFeed(Options{Measure: Measure{Kind: Mean}})
	latency := func(i int) Point {
		p := Point{N: 100, Value: 500 + 10*f.random.NormFloat64(), Stddev: 100}
		if i%168 == 100 {
			p.Value *= 3
		}
		return p
	}
	if flagged := f.many(2*168, latency); len(flagged) != 2 {
		t.Errorf("%d flags in the first two weeks, want 2", len(flagged))
	}
	f.many(168, latency)
	if flagged := f.many(2*168, latency); len(flagged) != 0 {
		t.Errorf("%d flags in the fourth and fifth weeks", len(flagged))
	}
}

func TestSensitivityAndPeers(t *testing.T) {
	t.Parallel()
	low := func(sensitivity, peers int) float64 {
		options := rates
		options.Sensitivity = sensitivity
		f := newFeed(options)
		f.many(200, func(int) Point { return f.passing(100, 0.9) })
		result := f.one(Point{N: 100, Value: 0.9, Peers: peers})
		band, _ := result.Band()
		return band.Low
	}
	if lows := []float64{low(0, 1000), low(-1, 1), low(0, 1), low(1, 1)}; !slices.IsSorted(lows) || len(slices.Compact(lows)) != 4 {
		t.Errorf("the band should narrow in this order: %v", lows)
	}
}

// A detector that is told the states of recent history goes on as one that saw everything, on any numbers.
func TestRecallResumes(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		options := Options{Measure: Measure{Kind: Kind(rapid.IntRange(0, 3).Draw(t, "kind"))}, Daily: rapid.Bool().Draw(t, "daily")}
		size := rapid.SampledFrom([]float64{1e-6, 1, 100, 1e12}).Draw(t, "size")
		if options.Measure.Kind == Share {
			options.Measure.Max = size
		}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		whole := New(options)
		level := 0.5
		var points []Point
		var results []Result
		for i := range rapid.IntRange(60, 20*options.Warmup()).Draw(t, "length") {
			if random.IntN(70) == 0 {
				level = []float64{0, 0.5, 0.5, 0.8, 1}[random.IntN(5)]
			}
			if random.IntN(10) > 0 {
				value := size * min(1, level*(1+0.05*random.NormFloat64()))
				points = append(points, Point{Start: monday.Add(time.Duration(i) * whole.width), N: 1 + 200*random.Float64(), Value: value, Stddev: value / 10})
				results = append(results, whole.Test(points[len(points)-1]))
			}
		}
		cut := rapid.IntRange(max(0, len(points)-30), len(points)-1).Draw(t, "cut")
		resumed := New(options)
		for i, p := range points {
			if i < cut {
				if points[cut].Start.Sub(p.Start) <= options.History() {
					resumed.Recall(p, results[i].State)
				}
				continue
			}
			got := resumed.Test(p)
			gotBand, _ := got.Band()
			want, _ := results[i].Band()
			if got.State != results[i].State || gotBand != want { // NaN would differ from itself
				t.Fatalf("point %d: %s %+v, want %s %+v", i, got.State, gotBand, results[i].State, want)
			}
		}
	})
}
