package align

import (
	"fmt"
	"math"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/config"
)

const (
	// significance is the chance at which a difference between two judges is taken as real.
	significance = 0.05
	// negligibleLead is the share of units within which two judges count as equal.
	negligibleLead = 0.05
)

// Comparison is a second judge on the same units.
type Comparison struct {
	Other Alignment `json:"other"`
	Contest
	// Winner is the judge that is really nearer the labels, or empty if they cannot tell.
	Winner  string `json:"winner"`
	Reading string `json:"reading"`
}

// Contest counts the units on which a second judge is nearer the label than the first, and further.
type Contest struct {
	N       int `json:"n"`
	Nearer  int `json:"nearer"`
	Further int `json:"further"`
	// PValue is the chance of such a lead between judges that are equally good.
	PValue float64 `json:"p_value"`

	chanceNearer, chanceFurther float64
}

// Rival is a judge to compare with, under the name to report.
type Rival struct {
	Name string
	*judge.Judge
}

// FindRival finds another of the monitor's judges by name, or else gives j to a model of that name.
func FindRival(p *config.Project, m *config.Monitor, j *judge.Judge, name string) (*Rival, error) {
	if m.Judge(name) != nil {
		other, err := Judge(m, name)
		return &Rival{name, other}, err
	}
	if _, err := p.Settings.Model(name); err != nil {
		return nil, fmt.Errorf("%q is no judge of the monitor, nor a model that can be used: %w", name, err)
	}
	definition := j.Definition()
	definition.Model = name
	definition.Models = nil
	definition.EscalateTo = ""
	other, err := j.With(definition)
	return &Rival{j.Name() + " on " + name, other}, err
}

// contest pairs two trials of the same units, on those that both scored.
func contest(first, second *trial) Contest {
	var gains []float64
	for i := range first.units {
		if gain := first.misses[i] - second.misses[i]; !math.IsNaN(gain) {
			gains = append(gains, gain)
		}
	}
	c := Contest{N: len(gains)}
	c.Further, c.Nearer = stats.Signs(gains)
	c.chanceFurther, c.chanceNearer = stats.PairedTest(gains)
	c.PValue = min(1, 2*c.chanceFurther, 2*c.chanceNearer)
	return c
}

// widestLead is the far end of Agresti and Min's 95% interval for the share of units by which one judge leads.
func (c Contest) widestLead() float64 {
	n := float64(c.N + 2)
	lead := math.Abs(float64(c.Nearer - c.Further))
	return (lead + 1.96*math.Sqrt(float64(c.Nearer+c.Further+1)-lead*lead/n)) / n
}

func compare(first, second Alignment, c Contest) *Comparison {
	found := &Comparison{Other: second, Contest: c}
	score := fmt.Sprintf("%s is nearer the label on %d of %d units, and %s on %d (p = %.2g).", first.Judge, c.Further, c.N, second.Judge, c.Nearer, c.PValue)
	switch {
	case c.PValue > significance && c.widestLead() <= negligibleLead:
		found.Reading = "The two agree with the labels about equally well: " + score
		return found
	case c.PValue > significance:
		found.Reading = "Too few labels to tell which agrees better: " + score
		return found
	case c.chanceNearer < c.chanceFurther:
		found.Winner = second.Judge
	default:
		found.Winner = first.Judge
	}
	found.Reading = found.Winner + " agrees better with the labels: " + score
	return found
}
