package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func TestKappaOfATextbookTable(t *testing.T) {
	t.Parallel()
	var pairs []Pair
	for pair, count := range map[Pair]int{{1, 1}: 20, {1, 0}: 5, {0, 1}: 10, {0, 0}: 15} {
		for range count {
			pairs = append(pairs, pair)
		}
	}
	unweighted, weighted := Kappas(pairs)
	if math.Abs(unweighted.Value-0.4) > 1e-12 || math.Abs(weighted.Value-0.4) > 1e-12 {
		t.Errorf("got %v and %v, want 0.4 for both", unweighted, weighted)
	}
}

func TestRankAndWeightedStatisticsEqualTheirDefinitions(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	sign := func(x float64) float64 { return indicator(x > 0) - indicator(x < 0) }
	for range 200 {
		pairs, counts := []Pair{{0, 0}, {1, 1}}, map[Pair]float64{}
		for range random.IntN(40) {
			pairs = append(pairs, Pair{float64(random.IntN(5)), float64(random.IntN(9))})
		}
		var concordance, xUntied, yUntied, apart, apartByChance float64
		ranks := map[Pair]float64{}
		for _, a := range pairs {
			counts[a]++
			apart += (a.X - a.Y) * (a.X - a.Y)
			var rank Pair
			for _, b := range pairs {
				dx, dy := sign(a.X-b.X), sign(a.Y-b.Y)
				concordance += dx * dy
				xUntied += dx * dx
				yUntied += dy * dy
				apartByChance += (a.X - b.Y) * (a.X - b.Y) / float64(len(pairs))
				rank = Pair{rank.X + dx, rank.Y + dy}
			}
			ranks[rank]++
		}
		table := newCrossTable(counts)
		for name, both := range map[string][2]float64{
			"kendall":        {table.kendall(), concordance / math.Sqrt(xUntied*yUntied)},
			"spearman":       {table.spearman(), newCrossTable(ranks).pearson()},
			"weighted kappa": {table.weightedKappa(), 1 - apart/apartByChance},
		} {
			if !(math.Abs(both[0]-both[1]) < 1e-9) {
				t.Fatalf("%s of %v is %v, want %v", name, pairs, both[0], both[1])
			}
		}
	}
}

func TestStatisticsWithNoMeaningAreNil(t *testing.T) {
	t.Parallel()
	same := []Pair{{5, 5}, {5, 5}, {5, 5}}
	if unweighted, weighted := Kappas(same); unweighted != nil || weighted != nil {
		t.Errorf("kappa of one value: %v, %v", unweighted, weighted)
	}
	if pearson, spearman, kendall := Correlations(append(same, Pair{5, 1})); pearson != nil || spearman != nil || kendall != nil {
		t.Errorf("correlations with a constant: %v, %v, %v", pearson, spearman, kendall)
	}
}

func TestAFewPerfectLabelsProveLittle(t *testing.T) {
	t.Parallel()
	kappa, _ := Kappas([]Pair{{0, 0}, {0, 0}, {0, 0}, {1, 1}, {1, 1}, {1, 1}})
	if kappa.Value != 1 || kappa.Low > 0.4 {
		t.Errorf("got %+v", kappa)
	}
}

func TestKappaIntervalsCoverTheTruth(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(2, 2))
	const trials, truth = 400, 0.6 // the judge copies the label that often, and otherwise guesses
	covered := 0
	for range trials {
		pairs := make([]Pair, 60)
		for i := range pairs {
			pairs[i] = Pair{float64(random.IntN(2)), float64(random.IntN(2))}
			if random.Float64() < truth {
				pairs[i].Y = pairs[i].X
			}
		}
		if kappa, _ := Kappas(pairs); kappa.Low <= truth && truth <= kappa.High {
			covered++
		}
	}
	if covered < trials*92/100 || covered > trials*98/100 {
		t.Errorf("%d of %d intervals covered the truth", covered, trials)
	}
}

func TestPairedTestCountsEveryAssignmentOfSigns(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 3))
	for range 100 {
		changes := make([]float64, random.IntN(11))
		var total, wantDown, wantUp float64
		for i := range changes {
			changes[i] = float64(random.IntN(9) - 4)
			total += changes[i]
		}
		for signs := range 1 << len(changes) {
			var sum float64
			for i, change := range changes {
				sum += change * float64(signs>>i&1*2-1)
			}
			wantDown += indicator(sum <= total) / float64(int(1)<<len(changes))
			wantUp += indicator(sum >= total) / float64(int(1)<<len(changes))
		}
		if down, up := PairedTest(changes); math.Abs(down-wantDown) > 1e-12 || math.Abs(up-wantUp) > 1e-12 {
			t.Fatalf("%v: got %v and %v, want %v and %v", changes, down, up, wantDown, wantUp)
		}
	}
}

func TestPairedTestOfManyChangesIsNearlyExact(t *testing.T) {
	t.Parallel()
	changes := make([]float64, 2000)
	for i := range changes {
		changes[i] = 2*indicator(i < 955) - 1
	}
	down, _ := PairedTest(changes)
	if want := (distuv.Binomial{N: 2000, P: 0.5}).CDF(955); math.Abs(down-want) > 1e-4 {
		t.Errorf("got %v, want %v", down, want)
	}
}

func TestHolm(t *testing.T) {
	t.Parallel()
	got := Holm([]float64{0.04, 0.01, 0.03, 0.6})
	for i, want := range []float64{0.09, 0.04, 0.09, 0.6} {
		if math.Abs(got[i]-want) > 1e-12 {
			t.Errorf("got %v", got)
		}
	}
}
