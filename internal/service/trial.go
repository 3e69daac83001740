package service

import (
	"context"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner/scoring"
)

// Trial is some judges' verdicts on a few units. Nothing of it is published.
type Trial struct {
	Units []TriedUnit
	scoring.Tally
}

// TriedUnit is one unit of a trial.
type TriedUnit struct {
	// Score is the published one that it was chosen by, or nil for text that was given.
	Score *results.Score
	// Verdicts are in the order of the judges.
	Verdicts []judge.Verdict
}

// TryOnText has judges score a unit that has some fields.
func (s *Session) TryOnText(ctx context.Context, m *config.Monitor, judges []*judge.Judge, fields map[string]string) (*Trial, error) {
	verdicts, tally, err := s.judge(ctx, m, judges, []*trace.Unit{{ID: "pasted", Fields: fields}})
	if err != nil {
		return nil, err
	}
	return &Trial{Units: []TriedUnit{{Verdicts: verdicts[0]}}, Tally: tally}, nil
}

// TryOnScored has judges score the units of some scores again, as far as the source still has them.
func (s *Session) TryOnScored(ctx context.Context, m *config.Monitor, judges []*judge.Judge, scores []results.Score) (*Trial, error) {
	found, err := s.unitsOf(ctx, m, scores, judge.FieldsOf(judges...))
	if err != nil {
		return nil, err
	}
	trial := &Trial{}
	var units []*trace.Unit
	for i, score := range scores {
		if unit := found[score.UnitID]; unit != nil {
			delete(found, score.UnitID)
			units = append(units, unit)
			trial.Units = append(trial.Units, TriedUnit{Score: &scores[i]})
		}
	}
	if len(units) == 0 {
		return nil, missing("The source has no unit that this judge has scored. Run the monitor first, or paste some text.")
	}
	verdicts, tally, err := s.judge(ctx, m, judges, units)
	if err != nil {
		return nil, err
	}
	trial.Tally = tally
	for i := range trial.Units {
		trial.Units[i].Verdicts = verdicts[i]
	}
	return trial, nil
}

// judge returns each unit's verdicts, with their reasons masked. They are logged, so that a run will not pay for them again.
func (s *Session) judge(ctx context.Context, m *config.Monitor, judges []*judge.Judge, units []*trace.Unit) ([][]judge.Verdict, scoring.Tally, error) {
	all := make([][]judge.Verdict, len(units))
	if len(judges) == 0 {
		return all, scoring.Tally{}, nil
	}
	tally, err := s.service.engine.Score(ctx, s.job(m.Monitor, judges...), scoring.Each(units), func(index int, _ *trace.Unit, verdicts []judge.Verdict) error {
		for _, v := range verdicts {
			v.Reasoning = m.Masker.Mask(v.Reasoning)
			all[index] = append(all[index], v)
		}
		return nil
	})
	return all, tally, err
}
