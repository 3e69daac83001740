package gate

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/assay/assay/evaluators/stats"
)

// falseBlockRate bounds the chance that an unchanged agent is blocked, over all
// evaluators together. It is set a little under one in twenty, so that the share
// a team sees over its own gates stays under that too.
const falseBlockRate = 0.04

// luckyRunRate bounds the chance that an unchanged agent counts as improved. It is
// small, since a lucky run as the baseline would make ordinary runs look like drops.
const luckyRunRate = 0.001

// The values of Report.Status.
const (
	Passed  = "passed"
	Blocked = "blocked"
	// Broken is a gate whose agent or judge could not run.
	Broken = "error"
)

// Report is a gate's decision, and its grounds.
type Report struct {
	Monitor    string       `json:"monitor"`
	Status     string       `json:"status"`
	Error      string       `json:"error,omitempty"`
	Cases      int          `json:"cases"`
	Evaluators []Evaluator  `json:"evaluators"`
	Worse      []CaseChange `json:"worse"`
	// Failing lists the cases that fail an evaluator, and did not get worse on it.
	Failing    []CaseChange `json:"failing"`
	JudgeCalls int64        `json:"judge_calls"`
	CacheHits  int64        `json:"cache_hits"`
	CostUSD    float64      `json:"cost_usd"`

	// Improved is true if the gate passed, some evaluator is surely above the baseline, and none is below it at all.
	Improved bool `json:"improved"`

	// Results is nil when the gate is Broken.
	Results *Results `json:"-"`
}

// Evaluator is how the cases did on one judge or check.
type Evaluator struct {
	Name string `json:"evaluator"`
	Averages
	NotApplicable int         `json:"not_applicable"`
	Baseline      *Comparison `json:"baseline"`
	// Unbounded is true for a check whose number has no min or max, so that only a limit can block on it.
	Unbounded bool `json:"unbounded"`
	// Blocks says why the evaluator blocks the release; it is empty if it does not.
	Blocks []string `json:"blocks"`
}

// Averages are over the cases that an evaluator applied to.
type Averages struct {
	Scored   int     `json:"scored"`
	Mean     float64 `json:"mean"`
	PassRate float64 `json:"pass_rate"`
}

// Comparison is an evaluator's baseline, and how the cases have moved since.
type Comparison struct {
	Averages
	Worse  int `json:"worse"`
	Better int `json:"better"`
	// PValue is the chance of such a drop in an unchanged agent, adjusted for the number of evaluators.
	PValue float64 `json:"p_value"`
}

// CaseChange is one case on one evaluator. A nil value did not apply, or has no baseline.
type CaseChange struct {
	ID        string   `json:"id"`
	Evaluator string   `json:"evaluator"`
	Before    *float64 `json:"before"`
	Value     *float64 `json:"value"`
	Reason    string   `json:"reason"`
	Input     string   `json:"input"`
	Output    string   `json:"output"`

	change float64 // of the score
}

// decide holds results to the limits, and to a comparable baseline if there is one.
func decide(results, baseline *Results, evaluators []string, limits Limits) *Report {
	report := &Report{Monitor: results.Monitor, Status: Passed, Cases: len(results.Cases), Results: results, Worse: []CaseChange{}, Failing: []CaseChange{}}
	var earlier map[string]*CaseResult
	if baseline != nil {
		earlier = baseline.byID()
	}
	pValues := make([]float64, len(evaluators))
	pValuesOfRise := make([]float64, len(evaluators))
	anyLower := false
	for i, name := range evaluators {
		e := Evaluator{Name: name, Averages: results.averages(name), Unbounded: slices.Contains(results.unbounded, name)}
		e.NotApplicable = len(results.Cases) - e.Scored
		e.Blocks = limits.missedBy(e)
		changes := report.listCases(name, earlier)
		if baseline != nil {
			e.Baseline = &Comparison{Averages: baseline.averages(name)}
			e.Baseline.Worse, e.Baseline.Better = stats.Signs(changes)
			pValues[i], pValuesOfRise[i] = stats.PairedTest(changes)
			anyLower = anyLower || floats.Sum(changes) < -stats.NoChange
		}
		report.Evaluators = append(report.Evaluators, e)
	}
	for i, p := range stats.Holm(pValues) {
		e := &report.Evaluators[i]
		if e.Baseline != nil {
			e.Baseline.PValue = p
			if p <= falseBlockRate {
				e.Blocks = append(e.Blocks, fmt.Sprintf("dropped from the baseline: %d cases got worse and %d better (p = %.2g)", e.Baseline.Worse, e.Baseline.Better, p))
			}
		}
		if len(e.Blocks) > 0 {
			report.Status = Blocked
		}
	}
	if baseline != nil && report.Status == Passed && !anyLower {
		report.Improved = slices.Min(stats.Holm(pValuesOfRise)) <= luckyRunRate
	}
	slices.SortStableFunc(report.Worse, func(a, b CaseChange) int { return cmp.Compare(a.change, b.change) })
	return report
}

// listCases adds an evaluator's worse and failing cases, and returns each case's
// change. One that the evaluator no longer applies to has fallen to a score of 0:
// an agent must not pass by leaving out what is judged.
func (r *Report) listCases(evaluator string, earlier map[string]*CaseResult) []float64 {
	var changes []float64
	for _, c := range r.Results.Cases {
		now, applies := c.Outcomes[evaluator]
		entry := CaseChange{ID: c.ID, Evaluator: evaluator, Reason: "the evaluator no longer applies", Input: c.Input, Output: c.Output}
		if applies {
			entry.Value = &now.Value
			entry.Reason = now.Reason
		}
		if earlier != nil {
			before, applied := earlier[c.ID].Outcomes[evaluator]
			if applied {
				entry.Before = &before.Value
			}
			entry.change = now.Score - before.Score
			changes = append(changes, entry.change)
		}
		if entry.change <= -stats.NoChange {
			r.Worse = append(r.Worse, entry)
		} else if applies && !now.Passed {
			r.Failing = append(r.Failing, entry)
		}
	}
	return changes
}

func (r *Results) averages(evaluator string) Averages {
	var a Averages
	for _, c := range r.Cases {
		if outcome, applies := c.Outcomes[evaluator]; applies {
			a.Scored++
			a.Mean += outcome.Value
			if outcome.Passed {
				a.PassRate++
			}
		}
	}
	cases := float64(max(a.Scored, 1))
	return Averages{a.Scored, a.Mean / cases, a.PassRate / cases}
}
