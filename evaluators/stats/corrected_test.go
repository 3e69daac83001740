package stats

import (
	"math/rand/v2"
	"testing"

	"github.com/assay/assay/internal/testutil/testenv"
)

func TestCorrectedIntervalsCoverTheTruth(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	const trials = 10_000
	for _, c := range []struct {
		truth, passesGood, failsBad float64
		scored, labelled            int
		weights                     []float64
	}{
		{0.7, 0.9, 0.8, 1000, 100, []float64{1}},
		{0.42, 0.95, 0.5, 200, 50, []float64{1}},
		{0.9, 0.95, 0.7, 1000, 200, []float64{1}},
		{0.5, 0.6, 0.6, 500, 30, []float64{1}},
		{0.8, 0.8, 0.9, 300, 300, []float64{1}},
		{0.2, 0.85, 0.85, 1000, 60, []float64{1}},
		{0.95, 0.9, 0.9, 1000, 150, []float64{1}},
		{0.85, 0.97, 0.9, 1000, 100, []float64{1}},
		{0.75, 0.9, 0.75, 1000, 150, []float64{1, 4, 10}},
	} {
		random := rand.New(rand.NewPCG(7, uint64(c.labelled)))
		var covered, rawCovered, estimated int
		var width float64
		for range trials {
			var weight, squares, passed float64
			labels := map[bool][]Observation{}
			for i := range c.scored {
				w := c.weights[i%len(c.weights)]
				good := random.Float64() < c.truth
				verdict := good && random.Float64() < c.passesGood || !good && random.Float64() >= c.failsBad
				weight += w
				squares += w * w
				passed += w * indicator(verdict)
				if i < c.labelled {
					labels[verdict] = append(labels[verdict], Observation{indicator(good), w})
				}
			}
			judged := Summary{Weight: weight, N: weight * weight / squares, Mean: passed / weight}
			corrected, ok := CorrectedRate(judged, Summarize(labels[true]), Summarize(labels[false]))
			if !ok {
				continue
			}
			raw := Wilson(judged.Mean, judged.N, 0.95)
			estimated += 1
			width = width + corrected.High - corrected.Low
			covered += int(indicator(corrected.Low <= c.truth && c.truth <= corrected.High))
			rawCovered += int(indicator(raw.Low <= c.truth && c.truth <= raw.High))
		}
		coverage := float64(covered) / float64(estimated)
		t.Logf("%v: covers %.1f%%, raw %.1f%%, width %.3f", c, 100*coverage, 100*float64(rawCovered)/float64(estimated), width/float64(estimated))
		if coverage < 0.93 || coverage > 0.97 || estimated < trials*99/100 {
			t.Errorf("%v: %d intervals covered the truth %.1f%% of the time", c, estimated, 100*coverage)
		}
	}
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func TestCorrectionNeedsALabelForEachVerdict(t *testing.T) {
	t.Parallel()
	labels := Summary{Weight: 50, N: 50, Mean: 0.9}
	if _, ok := CorrectedRate(Summary{Weight: 500, N: 500, Mean: 0.8}, labels, Summary{}); ok {
		t.Error("corrected the judge's failures with no label on any")
	}
	got, ok := CorrectedRate(Summary{Weight: 500, N: 500, Mean: 1}, labels, Summary{})
	if !ok || got.Value != 0.9 || got.Low < 0.75 || got.High > 0.98 {
		t.Errorf("a judge that passes everything: %+v, %v", got, ok)
	}
}
