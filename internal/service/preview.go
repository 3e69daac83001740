package service

import (
	"context"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner/plan"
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
func (s *Session) Preview(ctx context.Context, m *config.Monitor, now time.Time, units int) (*Preview, error) {
	preview := &Preview{Rows: []PreviewRow{}}
	found, err := s.previewUnits(ctx, m, now, units, preview)
	if err != nil {
		return nil, err
	}
	texts := make([]*trace.Unit, len(found))
	for i, unit := range found {
		texts[i] = unit.Unit
	}
	var verdicts [][]judge.Verdict
	verdicts, preview.Tally, err = s.judge(ctx, m, m.PreparedJudges(), texts)
	if err != nil {
		return nil, err
	}
	for i, unit := range found {
		for j, prepared := range m.PreparedJudges() {
			prompt, _ := prepared.Prompt(unit.Unit)
			preview.add(m, unit, prepared.Name(), prompt, verdicts[i][j])
		}
		for _, c := range m.Checks {
			preview.add(m, unit, c.Name, "", unit.Checks[c.Name])
		}
	}
	return preview, nil
}

// previewUnits reads the units, and notes in the preview what else their buckets held.
func (s *Session) previewUnits(ctx context.Context, m *config.Monitor, now time.Time, units int, preview *Preview) ([]*source.Found, error) {
	reader, err := s.sources().TextReader(ctx, m)
	if err != nil {
		return nil, err
	}
	span, err := plan.FirstSpan(ctx, reader, m.Calendar, plan.FinishedUntil(m.Monitor, now))
	if err == nil && span.Length() == 0 {
		span, err = plan.FirstSpan(ctx, reader, m.Calendar, compile.AllTime.End) // all the data is newer
	}
	if err != nil || span.Length() == 0 {
		return nil, err
	}
	batch := reader.Query.Batch(m.Calendar.Between(span.Start, span.End))
	batch.Examples = 0
	batch.Limit = units
	var found []*source.Found
	summary, err := reader.Find(ctx, batch, func(unit *source.Found) error {
		found = append(found, unit)
		return nil
	})
	preview.InWindow = summary.InWindow
	preview.Matched = summary.Matched
	for _, fault := range summary.Faults {
		preview.Notes = append(preview.Notes, s.Project.Mask(fault.String()))
	}
	if note := reader.SampleOnlyNote(); note != "" {
		preview.Notes = append(preview.Notes, note)
	}
	return found, err
}

func (p *Preview) add(m *config.Monitor, unit *source.Found, evaluator, prompt string, v judge.Verdict) {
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
