package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/sql/compile"
)

// The values of Cause.Kind.
const (
	// Quality: units with the value got worse, and the others much less so.
	Quality = "quality"
	// Mix: units with the value always did worse, and there are more of them.
	Mix = "mix"
	// New: the value was hardly seen before, and does worse than the others.
	New = "new"
	// Replaced: the value took over most of the traffic, so only the timing speaks for it.
	Replaced = "replaced"
	// Concentrated: there is no baseline, and units with the value do worse than the others.
	Concentrated = "concentrated"
	// Volume: the number of units changed mostly among those with the value.
	Volume = "volume"
)

const (
	// falseCause is the chance, at most, of naming any cause where there is none.
	falseCause = 0.05
	// fewest is the effective number of units below which a mean is not used.
	fewest = 5
	// leastExplained is the smallest part of a change that is worth naming.
	leastExplained = 0.2
)

// Cause is a value that accounts for part of a change. Its shares are of the units in a period.
type Cause struct {
	Field string `json:"field"`
	Value string `json:"value"`
	Kind  string `json:"kind"`
	// Explained is the part of the change that would be gone without these units, from 0 to 1.
	Explained   *float64 `json:"explained"`
	ShareBefore float64  `json:"share_before"`
	ShareDuring float64  `json:"share_during"`
	// Before and During are the metric of these units, and Others that of the rest during the alert.
	Before *float64 `json:"before"`
	During *float64 `json:"during"`
	Others *float64 `json:"others"`
	// Z is the strength of the evidence, in standard deviations.
	Z       float64 `json:"z"`
	Summary string  `json:"summary"`
}

// comparison sets an alert's units against the baseline's.
type comparison struct {
	all [2]moments
	// rose is the direction of the alert, and volume tells whether it is about the number of units.
	rose, volume bool
}

// harm turns a difference so that it is positive in the alert's direction.
func (c comparison) harm(e estimate) estimate {
	if c.rose {
		return e
	}
	return e.negated()
}

// gap is how much worse some units do than the rest of their period, if both are enough to tell.
func (c comparison) gap(v *value, period int) (estimate, bool) {
	all := c.all[period]
	with := v.units[period]
	others := all.without(with)
	if with.size() < fewest || others.size() < fewest {
		return estimate{}, false
	}
	return c.harm(with.meanAmong(all).minus(others.meanAmong(all))), true
}

func (c comparison) share(v *value, period int) float64 {
	if c.all[period].count == 0 {
		return 0
	}
	return v.units[period].w[0] / c.all[period].w[0]
}

// growth is the change in a value's share of the units.
func (c comparison) growth(v *value) estimate {
	was := c.all[before].size()
	is := c.all[during].size()
	p := (was*c.share(v, before) + is*c.share(v, during)) / (was + is)
	return estimate{c.share(v, during) - c.share(v, before), p * (1 - p) * (1/was + 1/is), p * (1 - p) * (1 - 2*p) * (1/(is*is) - 1/(was*was))}
}

// weigh finds the best case for a value as a cause; it is false if none could be tested.
//
// The change of the whole, less the change of the other units, is the value's
// share times the change in its gap (quality), plus its old gap times the change in its share (mix).
func (c comparison) weigh(v *value, steady bool) (Cause, bool) {
	cause := Cause{Field: v.field.name, Value: v.text, ShareBefore: c.share(v, before), ShareDuring: c.share(v, during)}
	hasBaseline := c.all[before].size() >= 4*fewest
	if c.volume {
		cause.Kind = Volume
		if !hasBaseline || max(v.units[before].size(), v.units[during].size()) < fewest {
			return cause, false
		}
		cause.Z = c.harm(c.growth(v)).z()
		return cause, true
	}
	cause.Before = meanOf(v.units[before])
	cause.During = meanOf(v.units[during])
	cause.Others = meanOf(c.all[during].without(v.units[during]))
	now, hasNow := c.gap(v, during)
	if !hasBaseline {
		cause.Kind = Concentrated
		cause.Z = now.z()
		return cause, hasNow
	}
	then, hasThen := c.gap(v, before)
	change := c.harm(c.all[during].meanAmong(c.all[during]).minus(c.all[before].meanAmong(c.all[before])))
	growth := c.growth(v)
	var explained float64
	switch {
	case hasNow && hasThen:
		quality := cause.ShareDuring * (now.value - then.value)
		mix := growth.value * then.value
		cause.Kind = Quality
		cause.Z = now.minus(then).z()
		explained = quality + mix
		if mixZ := min(growth.z(), max(then.z(), now.z())); mix > quality {
			cause.Kind = Mix
			cause.Z = mixZ
		} else if now.value <= 0 && then.value > -now.value { // it only caught up with the others
			cause.Z = 0
		} else {
			cause.Z = max(cause.Z, mixZ)
		}
	case hasThen:
		cause.Kind = Mix
		cause.Z = min(growth.z(), then.z())
		explained = growth.value * then.value
	// Where too few others are left to prove a difference, they must at least not deny it.
	case steady && cause.ShareBefore < 0.1 && cause.ShareDuring > 0.75 && (!hasNow || now.z() < 3.5 && now.value > change.value/2):
		cause.Kind = Replaced
		cause.Z = min(growth.z(), change.z())
		explained = change.value
	case hasNow && cause.ShareBefore < 0.5:
		cause.Kind = New
		cause.Z = min(growth.z(), now.z())
		explained = growth.value * now.value
	default:
		return cause, false
	}
	if change.value <= 0 || explained < leastExplained*change.value {
		cause.Z = 0
	} else {
		cause.Explained = new(min(1, explained/change.value))
	}
	return cause, true
}

func meanOf(units moments) *float64 {
	if units.size() < 1 {
		return nil
	}
	return new(units.mean())
}

// rank names the causes, and counts the fields compared. The more values are
// tested, the stronger the evidence for one must be.
func rank(c comparison, values []*value) (causes []Cause, fields int) {
	causes = []Cause{}
	if c.all[during].size() < fewest {
		return causes, 0
	}
	// A field that changes all the time, such as a date, proves nothing by changing now.
	steady := map[*field]bool{}
	compared := map[*field]bool{}
	for _, v := range values {
		steady[v.field] = steady[v.field] || c.share(v, before) > 0.5
	}
	for _, v := range values {
		if cause, tested := c.weigh(v, steady[v.field]); tested {
			causes = append(causes, cause)
			compared[v.field] = true
		}
	}
	limit := distuv.UnitNormal.Quantile(1 - falseCause/float64(max(1, len(causes))))
	causes = slices.DeleteFunc(causes, func(cause Cause) bool { return cause.Z < limit })
	slices.SortStableFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(a.doubt(), b.doubt()), cmp.Compare(math.Round(1e6*b.Z), math.Round(1e6*a.Z)))
	})
	named := map[string]bool{}
	causes = slices.DeleteFunc(causes, func(cause Cause) bool {
		again := named[cause.Field]
		named[cause.Field] = true
		return again
	})
	return causes[:min(len(causes), mostCauses)], len(compared)
}

// doubt puts what merely coincides after what was compared side by side. Last
// comes what accounts for a minority of the change: however sure, it is often a symptom.
func (c *Cause) doubt() int {
	switch {
	case c.explainsLessThan(0.5):
		return 2
	case c.Kind == Replaced:
		return 1
	}
	return 0
}

func (c *Cause) explainsLessThan(part float64) bool { return c.Explained != nil && *c.Explained < part }

func (c *Cause) sentence(metric string) string {
	units := "Units with " + c.Field + "=" + c.Value
	if c.Value == compile.NoValue {
		units = "Units with no " + c.Field
	}
	name := alert.MetricName(metric)
	number := func(value *float64) string { return alert.Format(metric, *value) }
	percent := func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
	traffic := fmt.Sprintf("went from %s to %s of the traffic", percent(c.ShareBefore), percent(c.ShareDuring))
	var text string
	switch c.Kind {
	case Volume:
		return fmt.Sprintf("%s %s.", units, traffic)
	case Concentrated:
		return fmt.Sprintf("%s have a %s of %s, against %s for the others.", units, name, number(c.During), number(c.Others))
	case Replaced:
		return fmt.Sprintf("%s %s at the same time.", units, traffic)
	case Quality:
		text = fmt.Sprintf("%s changed: their %s went from %s to %s, against %s for the others", units, name, number(c.Before), number(c.During), number(c.Others))
	case Mix:
		text = fmt.Sprintf("The traffic mix changed. %s, whose %s was already %s, %s", units, name, number(c.Before), traffic)
	case New:
		text = fmt.Sprintf("%s are new: they are %s of the traffic, with a %s of %s against %s for the others", units, percent(c.ShareDuring), name, number(c.During), number(c.Others))
	}
	return fmt.Sprintf("%s. That accounts for %s of the change.", text, percent(*c.Explained))
}
