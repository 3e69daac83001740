package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestKnownIntervals(t *testing.T) {
	t.Parallel()
	s := Summarize([]Observation{{2, 3}, {4, 3}, {4, 3}, {5, 3}})
	student, _ := s.MeanInterval(0.95)
	wilson := Wilson(0.9, 100, 0.95)
	for name, pair := range map[string][2]float64{
		"mean": {s.Mean, 3.75}, "stddev": {s.Stddev, 1.258306}, "n": {s.N, 4}, "t low": {student.Low, 1.747755},
		"Wilson low": {wilson.Low, 0.825634}, "Wilson high": {wilson.High, 0.944771},
		"effective n": {Summarize([]Observation{{0, 9}, {0, 1}}).N, 100.0 / 82},
		"median":      {Quantile([]Observation{{1, 1}, {2, 1}, {3, 1}, {10, 1}}, 0.5), 2.5},
		"weighted":    {Quantile([]Observation{{1, 18}, {3, 1}, {10, 1}}, 0.95), 3.35},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-6 {
			t.Errorf("%s is %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestPoolingPartsEqualsSummarizingTheWhole(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 3))
	for range 200 {
		observations := make([]Observation, 2+random.IntN(20))
		for i := range observations {
			observations[i] = Observation{random.NormFloat64(), 1 + 9*random.Float64()}
		}
		cut := random.IntN(len(observations))
		whole := Summarize(observations)
		pooled := Pool(Summarize(observations[:cut]), Summarize(observations[cut:]))
		if math.Abs(whole.Mean-pooled.Mean)+math.Abs(whole.Stddev-pooled.Stddev)+math.Abs(whole.N-pooled.N) > 1e-6 {
			t.Fatalf("%+v, and pooled %+v", whole, pooled)
		}
	}
}
