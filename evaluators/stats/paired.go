package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// sizeSteps is the grid that changes are rounded to. Any rounding that
	// ignores their signs leaves the test exact; 60 rounds no short scale at all.
	sizeSteps = 60
	// mostExact is the most changes for which every assignment of signs is counted.
	mostExact = 500
	// NoChange is the size below which a change is only rounding.
	NoChange = 1e-9
)

// PairedTest gives the chance of a total change as far down, and of one as far
// up, if each unit's change were as likely to have had the other sign. It
// assumes nothing of their distribution; on passes and failures it is McNemar's exact test.
func PairedTest(changes []float64) (down, up float64) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(change float64) bool { return math.Abs(change) < NoChange })
	var largest float64
	for _, change := range changes {
		largest = max(largest, math.Abs(change))
	}
	sizes := make([]int, len(changes))
	var total, risen, squares, step int
	for i, change := range changes {
		sizes[i] = max(1, int(math.Round(math.Abs(change)/largest*sizeSteps)))
		total += sizes[i]
		squares += sizes[i] * sizes[i]
		step = gcd(step, sizes[i])
		if change > 0 {
			risen += sizes[i]
		}
	}
	if len(sizes) > mostExact {
		normal := distuv.Normal{Mu: float64(total) / 2, Sigma: math.Sqrt(float64(squares)) / 2}
		return normal.CDF(float64(risen) + float64(step)/2), normal.Survival(float64(risen) - float64(step)/2)
	}
	chances := make([]float64, total+1) // of each total of the sizes that rise
	chances[0] = 1
	reach := 0
	for _, size := range sizes {
		for sum := reach; sum >= 0; sum -= step {
			chances[sum] /= 2
			chances[sum+size] += chances[sum]
		}
		reach += size
	}
	for sum, chance := range chances {
		if sum <= risen {
			down += chance
		}
		if sum >= risen {
			up += chance
		}
	}
	return min(down, 1), min(up, 1)
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// Holm adjusts the p-values of several tests, so that the chance that any falls
// below a level by luck is at most that level.
func Holm(pValues []float64) []float64 {
	order := make([]int, len(pValues))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(pValues[a], pValues[b]) })
	adjusted := make([]float64, len(pValues))
	floor := 0.0
	for rank, i := range order {
		floor = max(floor, min(1, pValues[i]*float64(len(order)-rank)))
		adjusted[i] = floor
	}
	return adjusted
}

// Signs counts the changes that fell, and those that rose.
func Signs(changes []float64) (fell, rose int) {
	for _, change := range changes {
		if change <= -NoChange {
			fell++
		} else if change >= NoChange {
			rose++
		}
	}
	return fell, rose
}
