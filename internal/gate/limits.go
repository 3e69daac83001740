package gate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/prose"
)

// EveryEvaluator is the key in Limits.MinScored for those that have no share of their own.
const EveryEvaluator = ""

// defaultMinScored is the share of the cases that a mean or pass rate must rest on to meet a limit.
const defaultMinScored = 0.5

// Limits are what the evaluators must reach, by their names.
type Limits struct {
	MinMean, MaxMean, MinPassRate map[string]float64
	// MinScored is the share of the cases that an evaluator must score.
	MinScored map[string]float64
}

// Any tells whether a limit is set.
func (l Limits) Any() bool {
	return len(l.MinMean)+len(l.MaxMean)+len(l.MinPassRate)+len(l.MinScored) > 0
}

// named lists the evaluators that have a limit of their own.
func (l Limits) named() []string {
	var names []string
	for _, limits := range []map[string]float64{l.MinMean, l.MaxMean, l.MinPassRate, l.MinScored} {
		names = slices.AppendSeq(names, maps.Keys(limits))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == EveryEvaluator })
	slices.Sort(names)
	return slices.Compact(names)
}

func (l Limits) minScored(evaluator string) float64 {
	for _, key := range []string{evaluator, EveryEvaluator} {
		if share, set := l.MinScored[key]; set {
			return share
		}
	}
	if slices.Contains(l.named(), evaluator) {
		return defaultMinScored
	}
	return 0
}

func (l Limits) missedBy(e Evaluator) []string {
	missed := []string{}
	cases := e.Scored + e.NotApplicable
	needed := l.minScored(e.Name)
	if float64(e.Scored) < needed*float64(cases)-stats.NoChange {
		missed = append(missed, fmt.Sprintf("it scored %d of %s, and must score %s of them; --min-scored sets that share",
			e.Scored, prose.Count(cases, "case"), prose.Percent(needed)))
	}
	if floor, set := l.MinMean[e.Name]; set && e.Mean < floor-stats.NoChange {
		missed = append(missed, fmt.Sprintf("the mean, %.6g, is below the floor of %g", e.Mean, floor))
	}
	if ceiling, set := l.MaxMean[e.Name]; set && e.Mean > ceiling+stats.NoChange {
		missed = append(missed, fmt.Sprintf("the mean, %.6g, is above the ceiling of %g", e.Mean, ceiling))
	}
	if floor, set := l.MinPassRate[e.Name]; set && e.PassRate < floor-stats.NoChange {
		missed = append(missed, fmt.Sprintf("the pass rate, %.6g, is below the floor of %g", e.PassRate, floor))
	}
	return missed
}
