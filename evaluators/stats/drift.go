package stats

import "math"

// Drift gives the chance that a rater who had not changed would stray as far
// from its first two ratings of each unit as its latest ones do. An unchanged
// rater's second and latest ratings could have come in either order, however
// noisy it is. So both are tested: for a shift up or down, and for lying further
// from the first, which also finds moves that leave the mean where it was.
func Drift(first, second, latest []float64) float64 {
	shifts := make([]float64, len(first))
	strays := make([]float64, len(first))
	for i := range first {
		shifts[i] = latest[i] - second[i]
		strays[i] = math.Abs(latest[i]-first[i]) - math.Abs(second[i]-first[i])
	}
	down, up := PairedTest(shifts)
	_, further := PairedTest(strays)
	return min(1, 4*down, 4*up, 2*further)
}
