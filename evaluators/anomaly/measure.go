package anomaly

import "math"

// Kind is the sort of number that a series holds, which decides its noise.
type Kind int

// The kinds.
const (
	// Mean is the mean of values with no known bounds, such as latencies.
	Mean Kind = iota
	// Share is the mean of values between Min and Max, or a rate.
	Share
	// Count is a number of units.
	Count
	// Statistic is any other figure, such as a percentile.
	Statistic
)

// Measure describes a series' values. Min and Max bound the units' values; they
// are equal if there are no bounds.
type Measure struct {
	Kind     Kind
	Min, Max float64
	// AllOrNothing units are at Min or Max, so that a Share needs no Stddev.
	AllOrNothing bool
}

// family is the arithmetic of a Kind. It works on x, a value brought to the
// family's own scale. A mean of x has a link, on which seasons and noise add up.
type family interface {
	scale(value float64) (x float64)
	unscale(x float64) (value float64)
	link(mean float64) float64
	mean(link float64) float64
	// average is a mean that is safe to link, from a weighted sum of x.
	average(sum, weight float64) float64
	// slope is how fast the mean changes with its link.
	slope(mean float64) float64
	// variance is that of sampling, on the link's scale, before dispersion.
	variance(mean, n float64) float64
	// distance is how many standard deviations x is from a mean. Unlike a plain
	// z-score, it stays sane where a value cannot go further.
	distance(x, mean float64, by noise) float64
	// bounds are the least and the greatest x.
	bounds() (low, high float64)
}

// noise is a variance on the link's scale, in its two parts.
type noise struct{ sampling, between float64 }

func (n noise) total() float64 { return n.sampling + n.between }

func newFamily(m Measure, training []point) family {
	switch {
	case m.Kind == Share:
		return shares{m.Min, m.Max - m.Min}
	case m.Kind == Count:
		return counts{}
	case m.Max > m.Min:
		return amounts{knee: 3 * (m.Max - m.Min), origin: m.Min}
	}
	var size, errors, least float64
	for _, p := range training {
		size += math.Abs(p.value)
		errors += p.stddev * p.stddev / p.n
		least = min(least, p.value)
	}
	count := float64(len(training))
	share := 0.1
	if least < 0 {
		share = 2 // a value that changes sign has no ratios
	}
	if knee := share*size/count + math.Sqrt(errors/count)/2; knee > 0 {
		return amounts{knee: knee}
	}
	return amounts{knee: 1}
}

// shares lie between 0 and 1, with binomial noise and logits for links.
type shares struct{ least, span float64 }

func (s shares) scale(value float64) float64       { return min(1, max(0, (value-s.least)/s.span)) }
func (s shares) unscale(x float64) float64         { return s.least + x*s.span }
func (shares) average(sum, weight float64) float64 { return (sum + 0.5) / (weight + 1) }
func (shares) mean(link float64) float64           { return 1 / (1 + math.Exp(-min(30, link))) }
func (shares) slope(mean float64) float64          { return mean * (1 - mean) }
func (s shares) variance(mean, n float64) float64  { return 1 / (n * s.slope(mean)) }
func (shares) bounds() (low, high float64)         { return 0, 1 }

func (shares) link(mean float64) float64 {
	mean = min(1-tiny, max(tiny, mean))
	return math.Log(mean / (1 - mean))
}

func (s shares) distance(x, mean float64, by noise) float64 {
	x = min(1, max(0, x))
	deviance := 2 * (relativeEntropy(x, mean) + relativeEntropy(1-x, 1-mean)) / s.slope(mean)
	return math.Copysign(math.Sqrt(max(0, deviance)/by.total()), x-mean)
}

const tiny = 1e-9

func relativeEntropy(x, mean float64) float64 {
	if x == 0 {
		return 0
	}
	return x * math.Log(x/mean)
}

// counts have Poisson noise, and logarithms for links.
type counts struct{}

func (counts) scale(value float64) float64         { return max(0, value) }
func (counts) unscale(x float64) float64           { return x }
func (counts) average(sum, weight float64) float64 { return (sum + 0.5) / weight }
func (counts) link(mean float64) float64           { return math.Log(max(tiny, mean)) }
func (counts) mean(link float64) float64           { return math.Exp(link) }
func (counts) slope(mean float64) float64          { return mean }
func (counts) variance(mean, _ float64) float64    { return 1 / mean }
func (counts) bounds() (low, high float64)         { return 0, math.Inf(1) }

// distance measures sampling by the deviance and the rest by ratios, so that a
// fall to nothing is far from a large count, however much that count varies.
func (counts) distance(x, mean float64, by noise) float64 {
	x = max(0, x)
	deviance := 2 * (relativeEntropy(x, mean) - (x - mean)) / mean
	ratio := math.Log((x + 0.5) / (mean + 0.5))
	if deviance <= 0 || ratio == 0 {
		return 0
	}
	return math.Copysign(1/math.Sqrt(by.sampling/deviance+by.between/(ratio*ratio)), ratio)
}

// amounts are compared by their differences below the knee and by their ratios
// above it, which tames long tails and allows zeros.
type amounts struct{ knee, origin float64 }

func (a amounts) scale(value float64) float64       { return math.Asinh((value - a.origin) / a.knee) }
func (a amounts) unscale(x float64) float64         { return a.origin + math.Sinh(x)*a.knee }
func (amounts) average(sum, weight float64) float64 { return sum / weight }
func (amounts) link(mean float64) float64           { return mean }
func (amounts) mean(link float64) float64           { return link }
func (amounts) slope(float64) float64               { return 1 }
func (amounts) variance(_, n float64) float64       { return 1 / n }
func (amounts) bounds() (low, high float64)         { return math.Inf(-1), math.Inf(1) }

func (amounts) distance(x, mean float64, by noise) float64 {
	return (x - mean) / math.Sqrt(by.total())
}
