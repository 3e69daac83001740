package stats

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Pair is two raters' values for one unit.
type Pair struct{ X, Y float64 }

// Estimate is a statistic with its 95% interval.
type Estimate struct {
	Value float64
	Interval
}

// Rate estimates a share of trials, or is nil for no trials.
func Rate(successes, trials int) *Estimate {
	if trials == 0 {
		return nil
	}
	rate := float64(successes) / float64(trials)
	return &Estimate{rate, Wilson(rate, float64(trials), 0.95)}
}

// Kappas returns Cohen's kappa, unweighted and weighted by squared distance.
// Both are nil when the raters only ever gave one and the same value.
func Kappas(pairs []Pair) (unweighted, weighted *Estimate) {
	found := estimate(pairs, (*crossTable).kappa, (*crossTable).weightedKappa)
	return found[0], found[1]
}

// Correlations returns Pearson's r, Spearman's rho and Kendall's tau-b. They
// are nil when either rater only ever gave one value.
func Correlations(pairs []Pair) (pearson, spearman, kendall *Estimate) {
	found := estimate(pairs, (*crossTable).pearson, (*crossTable).spearman, (*crossTable).kendall)
	return found[0], found[1], found[2]
}

const (
	// priorPairs of unrelated values join every resample, so that a few labels
	// in perfect agreement do not give an interval of no width. For two raters
	// of two values this is Jeffreys' prior.
	priorPairs = 2.0
	priorGrid  = 5
	// resampledCells bounds the work on a table of many distinct values.
	resampledCells = 2_000_000
)

// estimate takes intervals from the Bayesian bootstrap, which unlike the usual
// formulas holds with the many ties of a short scale. It is seeded, so the same
// pairs give the same intervals.
func estimate(pairs []Pair, statistics ...func(*crossTable) float64) []*Estimate {
	found := make([]*Estimate, len(statistics))
	if len(pairs) == 0 {
		return found
	}
	counts := map[Pair]float64{}
	for _, pair := range pairs {
		counts[pair]++
	}
	observed := newCrossTable(counts)
	xs := spreadOver(observed.xs)
	ys := spreadOver(observed.ys)
	for _, x := range xs {
		for _, y := range ys {
			counts[Pair{x, y}] += priorPairs / float64(len(xs)*len(ys))
		}
	}
	table := newCrossTable(counts)
	shapes := slices.Clone(table.cells)
	source := rand.NewPCG(1, 2)
	resampled := make([][]Observation, len(statistics))
	for range min(max(resampledCells/len(shapes), 200), 2000) {
		for i, shape := range shapes {
			table.cells[i].weight = distuv.Gamma{Alpha: shape.weight, Beta: 1, Src: source}.Rand()
		}
		table.findMargins()
		for i, statistic := range statistics {
			if value := statistic(table); !math.IsNaN(value) {
				resampled[i] = append(resampled[i], Observation{value, 1})
			}
		}
	}
	for i, statistic := range statistics {
		if value := statistic(observed); !math.IsNaN(value) && len(resampled[i]) > 0 {
			SortByValue(resampled[i])
			found[i] = &Estimate{value, Interval{min(value, Quantile(resampled[i], 0.025)), max(value, Quantile(resampled[i], 0.975))}}
		}
	}
	return found
}

func spreadOver(sorted []float64) []float64 {
	picked := make([]float64, min(len(sorted), priorGrid))
	for i := range picked {
		picked[i] = sorted[(2*i+1)*len(sorted)/(2*len(picked))]
	}
	return picked
}

// crossTable is the joint distribution of two raters' values.
type crossTable struct {
	xs, ys           []float64 // the distinct values, ascending
	xShares, yShares []float64
	cells            []cell // by x, then y
}

type cell struct {
	x, y   int // indexes of xs and ys
	weight float64
}

func newCrossTable(counts map[Pair]float64) *crossTable {
	t := &crossTable{}
	pairs := slices.SortedFunc(maps.Keys(counts), func(a, b Pair) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) })
	for _, pair := range pairs {
		t.xs = append(t.xs, pair.X)
		t.ys = append(t.ys, pair.Y)
	}
	slices.Sort(t.ys)
	t.xs = slices.Compact(t.xs)
	t.ys = slices.Compact(t.ys)
	for _, pair := range pairs {
		x, _ := slices.BinarySearch(t.xs, pair.X)
		y, _ := slices.BinarySearch(t.ys, pair.Y)
		t.cells = append(t.cells, cell{x, y, counts[pair]})
	}
	t.xShares = make([]float64, len(t.xs))
	t.yShares = make([]float64, len(t.ys))
	t.findMargins()
	return t
}

// findMargins works out the margins as shares; cells keep their weights.
func (t *crossTable) findMargins() {
	clear(t.xShares)
	clear(t.yShares)
	total := t.total()
	for _, c := range t.cells {
		t.xShares[c.x] += c.weight / total
		t.yShares[c.y] += c.weight / total
	}
}

func (t *crossTable) total() (total float64) {
	for _, c := range t.cells {
		total += c.weight
	}
	return total
}

// oneSided tells whether either rater only ever gave one value.
func (t *crossTable) oneSided() bool { return len(t.xs) < 2 || len(t.ys) < 2 }

func (t *crossTable) kappa() float64 {
	var agreed, byChance float64
	for _, c := range t.cells {
		if t.xs[c.x] == t.ys[c.y] {
			agreed += c.weight
		}
	}
	for x, value := range t.xs {
		if y, found := slices.BinarySearch(t.ys, value); found {
			byChance += t.xShares[x] * t.yShares[y]
		}
	}
	return (agreed/t.total() - byChance) / (1 - byChance)
}

func (t *crossTable) weightedKappa() float64 {
	xVariance, yVariance, covariance, gap := t.moments(t.xs, t.ys)
	return 2 * covariance / (xVariance + yVariance + gap*gap)
}

func (t *crossTable) pearson() float64 { return t.correlation(t.xs, t.ys) }

func (t *crossTable) spearman() float64 {
	return t.correlation(midRanks(t.xShares), midRanks(t.yShares))
}

func midRanks(shares []float64) []float64 {
	ranks := make([]float64, len(shares))
	below := 0.0
	for i, share := range shares {
		ranks[i] = below + share/2
		below += share
	}
	return ranks
}

func (t *crossTable) correlation(xs, ys []float64) float64 {
	if t.oneSided() {
		return math.NaN()
	}
	xVariance, yVariance, covariance, _ := t.moments(xs, ys)
	return max(-1, min(1, covariance/math.Sqrt(xVariance*yVariance)))
}

// moments gives the table's rows the values xs and its columns ys; gap is between the means.
func (t *crossTable) moments(xs, ys []float64) (xVariance, yVariance, covariance, gap float64) {
	var xMean, yMean float64
	for x, share := range t.xShares {
		xMean += share * xs[x]
	}
	for y, share := range t.yShares {
		yMean += share * ys[y]
	}
	total := t.total()
	for _, c := range t.cells {
		dx := xs[c.x] - xMean
		dy := ys[c.y] - yMean
		share := c.weight / total
		xVariance += share * dx * dx
		yVariance += share * dy * dy
		covariance += share * dx * dy
	}
	return xVariance, yVariance, covariance, xMean - yMean
}

// kendall sweeps the rows, keeping the earlier ones' weights by column in a Fenwick tree.
func (t *crossTable) kendall() float64 {
	if t.oneSided() {
		return math.NaN()
	}
	tree := make([]float64, len(t.ys)+1)
	below := func(y int) (weight float64) {
		for ; y > 0; y -= y & -y {
			weight += tree[y]
		}
		return weight
	}
	var concordance, earlier float64
	added := 0
	for _, c := range t.cells {
		for ; t.cells[added].x < c.x; added++ {
			earlier += t.cells[added].weight
			for y := t.cells[added].y + 1; y < len(tree); y += y & -y {
				tree[y] += t.cells[added].weight
			}
		}
		concordance += c.weight * (below(c.y) - (earlier - below(c.y+1)))
	}
	untied := func(shares []float64) float64 {
		share := 1.0
		for _, s := range shares {
			share -= s * s
		}
		return share
	}
	total := t.total()
	return max(-1, min(1, 2*concordance/(total*total)/math.Sqrt(untied(t.xShares)*untied(t.yShares))))
}
