package runner

import (
	"context"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner/scoring"
	"github.com/assay/assay/sql/compile"
)

// Preview is a few units of a first run, evaluated and not published.
type Preview struct {
	InWindow, Matched int64
	Rows              []PreviewRow
	// Notes name the expressions that fail on some units.
	Notes []string
	scoring.Tally
}

// PreviewRow is one evaluator's verdict on one unit.
type PreviewRow struct {
	UnitID      string    `json:"unit_id"`
	BucketStart time.Time `json:"bucket_start"`
	Segment     string    `json:"segment"`
	Evaluator   string    `json:"evaluator"`
	Prompt      string    `json:"prompt,omitempty"`
	Status      string    `json:"status"`
	Value       *float64  `json:"value"`
	Passed      *bool     `json:"passed"`
	Label       string    `json:"label,omitempty"`
	Reasoning   string    `json:"reasoning"`
	Model       string    `json:"model,omitempty"`
	CostUSD     *float64  `json:"cost_usd"`
}

// Preview evaluates the first units that a first run would, newest bucket
// first. Their verdicts are logged, so that run will not pay for them again.
func (r *Runner) Preview(ctx context.Context, m *config.Monitor, now time.Time, units int) (*Preview, error) {
	preview := &Preview{Rows: []PreviewRow{}}
	var found []*Found
	err := r.find(ctx, m, nil, func(pinned *store.Store, query *compile.Query, add func(*compile.Pick) error) error {
		span, err := firstSpan(ctx, pinned, query, m.Calendar, finishedUntil(m.Monitor, now))
		if err == nil && span.Length() == 0 {
			span, err = firstSpan(ctx, pinned, query, m.Calendar, compile.AllTime.End) // all the data is newer
		}
		if err != nil || span.Length() == 0 {
			return err
		}
		batch := query.Batch(m.Calendar.Between(span.Start, span.End))
		batch.Examples = 0
		batch.Limit = units
		faults, err := withUnitsAndFaults(ctx, pinned, batch, func(s *store.Store) error {
			preview.InWindow = 0 // the scan may be repeated
			preview.Matched = 0
			if err := batch.ReadStatistics(ctx, s, preview.count); err != nil {
				return err
			}
			return batch.ReadPicks(ctx, s, add)
		})
		for _, fault := range faults {
			preview.Notes = append(preview.Notes, r.Project.Mask(fault.String()))
		}
		return err
	}, func(unit *Found) error {
		found = append(found, unit)
		return nil
	})
	if err != nil {
		return nil, err
	}
	verdicts, err := r.judgePreview(ctx, m, found, preview)
	if err != nil {
		return nil, err
	}
	for i, unit := range found {
		for j, prepared := range m.PreparedJudges {
			prompt, _ := prepared.Prompt(unit.Unit)
			preview.add(m, unit, prepared.Name(), prompt, verdicts[i][j])
		}
		for _, c := range m.Checks {
			preview.add(m, unit, c.Name, "", unit.Checks[c.Name])
		}
	}
	return preview, nil
}

func (r *Runner) judgePreview(ctx context.Context, m *config.Monitor, found []*Found, preview *Preview) (verdicts [][]judge.Verdict, err error) {
	if len(m.PreparedJudges) == 0 {
		return nil, nil
	}
	verdicts = make([][]judge.Verdict, len(found))
	job := scoring.Job{
		Store: r.Store, Settings: r.Project.Settings, Monitor: m.Monitor, Judges: m.PreparedJudges,
		Allowance: scoring.NewAllowance(*r.Project.Settings.Budget.CallsPerRun),
	}
	preview.Tally, err = r.Scoring.Score(ctx, job, func(yield func(*trace.Unit, error) bool) {
		for i := 0; i < len(found) && yield(found[i].Unit, nil); i++ {
		}
	}, func(index int, _ *trace.Unit, ofUnit []judge.Verdict) error {
		verdicts[index] = ofUnit
		return nil
	})
	return verdicts, err
}

func (p *Preview) count(statistics *compile.Statistics) error {
	if statistics.Segment == "" {
		p.InWindow += statistics.InWindow
		p.Matched += statistics.Population
	}
	return nil
}

func (p *Preview) add(m *config.Monitor, unit *Found, evaluator, prompt string, v judge.Verdict) {
	row := PreviewRow{
		UnitID: unit.ID, BucketStart: unit.BucketStart, Segment: m.Masker.Mask(unit.Segment), Evaluator: evaluator, Prompt: prompt,
		Status: v.Status, Label: v.Label, Reasoning: m.Masker.Mask(v.Reasoning), Model: v.Model, CostUSD: v.CostUSD,
	}
	if v.Status == results.StatusOK {
		row.Value = &v.Value
		row.Passed = &v.Passed
	}
	p.Rows = append(p.Rows, row)
}
