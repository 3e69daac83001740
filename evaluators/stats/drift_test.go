package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestDriftFindsMovesAndNotNoise(t *testing.T) {
	t.Parallel()
	const trials, units = 1000, 40
	for name, c := range map[string]struct {
		noise       float64
		move        func(float64) float64
		least, most int
	}{
		"unchanged and steady": {0, func(x float64) float64 { return x }, 0, 0},
		"unchanged and noisy":  {0.7, func(x float64) float64 { return x }, 0, trials / 100},
		"half a level harsher": {0.2, func(x float64) float64 { return x - 0.5 }, trials * 9 / 10, trials},
		"drawn to the middle":  {0.2, func(x float64) float64 { return 3 + (x-3)/3 }, trials * 9 / 10, trials},
	} {
		random := rand.New(rand.NewPCG(4, 4))
		found := 0
		rate := func(x float64) float64 { return min(5, max(1, math.Round(x+c.noise*random.NormFloat64()))) }
		for range trials {
			var first, second, latest []float64
			for range units {
				x := 1 + 4*random.Float64()
				first, second, latest = append(first, rate(x)), append(second, rate(x)), append(latest, rate(c.move(x)))
			}
			found += int(indicator(Drift(first, second, latest) <= 0.01))
		}
		t.Logf("%s: %d of %d", name, found, trials)
		if found < c.least || found > c.most {
			t.Errorf("%s: found to have moved in %d of %d trials", name, found, trials)
		}
	}
}
