package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/assay/assay/internal/testutil/testenv"
)

var oneToFive = &Interval{1, 5}

func TestPassesAndFailuresGetWilsonsInterval(t *testing.T) {
	t.Parallel()
	for n := 1; n <= 30; n++ {
		for passed := range n + 1 {
			sample := append(slices.Repeat([]Observation{{1, 1}}, passed), slices.Repeat([]Observation{{0, 1}}, n-passed)...)
			got, _ := Summarize(sample).Interval(&Interval{0, 1}, 0.95)
			want := Wilson(float64(passed)/float64(n), float64(n), 0.95)
			if math.Abs(got.Low-want.Low)+math.Abs(got.High-want.High) > 1e-9 {
				t.Errorf("%d of %d: %v, want %v", passed, n, got, want)
			}
		}
	}
}

func TestEqualValuesNeverGiveAnIntervalOfNoWidth(t *testing.T) {
	t.Parallel()
	for _, n := range []int{1, 2, 20, 10_000} {
		for _, value := range []float64{1, 3.1, 5} {
			s := Summarize(slices.Repeat([]Observation{{value, 2.5}}, n))
			got, ok := s.Interval(oneToFive, 0.95)
			if !ok || got.High <= got.Low || got.Low < 1 || got.Low > value || got.High < value || got.High > 5 {
				t.Errorf("%d scores of %v: %v", n, value, got)
			}
			s.Stddev = 1e-15 // as a warehouse may compute it
			got, ok = s.Interval(nil, 0.95)
			if ok {
				t.Errorf("%d unbounded values of %v: %v", n, value, got)
			}
		}
	}
	if got, ok := Summarize([]Observation{{1, 1}, {3, 1}}).Interval(nil, 0.95); !ok || math.Abs(got.High-14.706) > 0.001 {
		t.Errorf("unbounded values that differ: %v", got)
	}
}

// testStratum is part of a population: its share of the units and of the sample, and the chances of the scores 1 to 5.
type testStratum struct {
	ofUnits, ofSample float64
	chances           []float64
}

// cover is the share of samples of n units whose interval holds the true mean.
func cover(source rand.Source, strata []testStratum, n int) float64 {
	const samples = 600
	truth := 0.0
	var scores []distuv.Categorical
	for i, s := range strata {
		scores = append(scores, distuv.NewCategorical(s.chances, source))
		truth += s.ofUnits * (1 + scores[i].Mean())
	}
	covered := 0.0
	for range samples {
		var sample []Observation
		for i, s := range strata {
			size := math.Round(s.ofSample * float64(n))
			for range int(size) {
				sample = append(sample, Observation{Value: 1 + scores[i].Rand(), Weight: s.ofUnits / size})
			}
		}
		interval, _ := Summarize(sample).Interval(oneToFive, 0.95)
		if interval.Low <= truth && truth <= interval.High {
			covered++
		}
	}
	return covered / samples
}

func TestBoundedIntervalsCoverTheMean(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	perfect := []float64{0, 0, 0, 0, 1}
	// Each population is tried with every p from 5% to 95%.
	for name, population := range map[string]func(p float64) []testStratum{
		"a rate":          func(p float64) []testStratum { return []testStratum{{1, 1, []float64{p, 0, 0, 0, 1 - p}}} },
		"fours and fives": func(p float64) []testStratum { return []testStratum{{1, 1, []float64{0, 0, 0, p, 1 - p}}} },
		"twos and fives":  func(p float64) []testStratum { return []testStratum{{1, 1, []float64{0, p, 0, 0, 1 - p}}} },
		"a long tail": func(p float64) []testStratum {
			return []testStratum{{1, 1, []float64{p / 20, p / 20, p / 5, p, 1 - p}}}
		},
		"every score": func(p float64) []testStratum { return []testStratum{{1, 1, []float64{p, p, 1, 1 - p, 1 - p}}} },
		"the large one bad": func(p float64) []testStratum {
			return []testStratum{{0.95, 0.7, []float64{p, 0, 0, 0, 1 - p}}, {0.05, 0.3, perfect}}
		},
		"the small one bad": func(p float64) []testStratum {
			return []testStratum{{0.9, 0.7, perfect}, {0.1, 0.3, []float64{p, 0, 0, 0, 1 - p}}}
		},
	} {
		source := rand.NewPCG(3, 3)
		for _, n := range []int{10, 20, 50, 200} {
			average := 0.0
			for p := 0.05; p < 1; p += 0.1 {
				average += cover(source, population(p), n) / 10
			}
			t.Logf("%s, %d units: %.1f%%", name, n, 100*average)
			if average < 0.93 {
				t.Fail()
			}
		}
	}
}
