package align

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/stats"
)

// Alignment is how one judge did on the labelled units.
type Alignment struct {
	Judge string `json:"judge"`
	// Models are those that the provider says answered.
	Models []string `json:"models"`
	Agreement
	NotApplicable int `json:"not_applicable"`
	Errors        int `json:"errors"`
	// CostPerUnit and LatencyMS are of the calls when they were made, cached or not.
	CostPerUnit   *float64       `json:"cost_usd_per_unit"`
	TokensPerUnit float64        `json:"tokens_per_unit"`
	LatencyMS     float64        `json:"median_latency_ms"`
	Disagreements []Disagreement `json:"disagreements"`
}

// Disagreement is a unit on which the judge and the label differ.
type Disagreement struct {
	UnitID    string  `json:"unit_id"`
	Label     float64 `json:"label"`
	Value     float64 `json:"value"`
	Reasoning string  `json:"reasoning"`
	Note      string  `json:"note"`
	Input     string  `json:"input"`
	Output    string  `json:"output"`
}

// Report is what `align` found.
type Report struct {
	Monitor string `json:"monitor"`
	Alignment
	// Missing counts the labelled units that are no longer in the source.
	Missing int `json:"missing"`
	Correction
	Comparison *Comparison `json:"comparison,omitempty"`
	JudgeCalls int64       `json:"judge_calls"`
	CacheHits  int64       `json:"cache_hits"`
	CostUSD    float64     `json:"cost_usd"`
}

// Align judges the labelled units, at most limit of them unless that is 0. The rival may be nil.
func (a *Aligner) Align(ctx context.Context, j *judge.Judge, rival *Rival, limit int) (*Report, error) {
	judges := []*judge.Judge{j}
	if rival != nil {
		judges = append(judges, rival.Judge)
	}
	units, missing, err := a.labelledUnits(ctx, limit, judges...)
	if err != nil {
		return nil, err
	}
	first, err := a.try(ctx, j, j.Scale(), units)
	if err != nil {
		return nil, err
	}
	report := &Report{Monitor: a.Monitor.Name, Alignment: a.summarize(j.Name(), first), Missing: missing}
	if rival != nil {
		second, err := a.try(ctx, rival.Judge, j.Scale(), units)
		if err != nil {
			return nil, err
		}
		report.Comparison = compare(report.Alignment, a.summarize(rival.Name, second), contest(first, second))
	}
	report.JudgeCalls = a.Spent.Calls
	report.CacheHits = a.Spent.CacheHits
	report.CostUSD = a.Spent.CostUSD
	scored, err := scoredLabels(ctx, a.Store, a.Monitor.Name, j.Name())
	if err == nil {
		report.Correction, err = correct(ctx, a.Store, a.Monitor.Name, j, scored)
	}
	return report, err
}

func (a *Aligner) summarize(name string, t *trial) Alignment {
	found := Alignment{Judge: name, Models: []string{}, Agreement: t.agreement(), Disagreements: []Disagreement{}}
	var latencies []stats.Observation
	for _, v := range t.verdicts {
		found.NotApplicable += one[int](v.Status == judge.StatusNotApplicable)
		found.Errors += one[int](v.Status == judge.StatusError)
		if v.Status != judge.StatusOK {
			continue
		}
		if v.Model != "" && !slices.Contains(found.Models, v.Model) {
			found.Models = append(found.Models, v.Model)
		}
		if v.CostUSD != nil {
			found.CostPerUnit = new(*cmp.Or(found.CostPerUnit, new(0.0)) + *v.CostUSD/float64(found.N))
		}
		found.TokensPerUnit += float64(v.PromptTokens+v.CompletionTokens) / float64(found.N)
		latencies = append(latencies, stats.Observation{Value: float64(v.Latency) / float64(time.Millisecond), Weight: 1})
	}
	stats.SortByValue(latencies)
	found.LatencyMS = stats.Quantile(latencies, 0.5)
	for _, i := range t.disagreements() {
		u := t.units[i]
		found.Disagreements = append(found.Disagreements, Disagreement{
			UnitID: u.UnitID, Label: t.ratings[i].Label, Value: t.ratings[i].Judged, Reasoning: t.verdicts[i].Reasoning, Note: a.Monitor.Masker.Mask(u.Note),
			Input: a.excerpt(u.unit, "input"), Output: a.excerpt(u.unit, "output"),
		})
	}
	return found
}
