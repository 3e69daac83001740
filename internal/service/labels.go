package service

import (
	"context"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/align"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
)

// Answer is what one person says of one scored unit, which was drawn at random.
type Answer struct {
	Monitor *config.Monitor
	Judge   *judge.Judge
	Labeler string
	UnitID  string
	// BucketStart is that of the unit's score.
	BucketStart time.Time
	// Value is spelled as in a file of labels: a number, one of the judge's labels, or pass or fail.
	Value, Note string
}

func (a Answer) label() results.Label {
	return results.Label{Monitor: a.Monitor.Name, Evaluator: a.Judge.Name(), UnitID: a.UnitID, Labeler: a.Labeler}
}

// SaveLabel stores an answer, in place of any that its labeler gave for the unit.
func (s *Session) SaveLabel(ctx context.Context, a Answer) error {
	label := a.label()
	var err error
	label.Value, err = align.LabelValue(a.Value, a.Judge.Scale())
	if err != nil {
		return invalid("value: %v", err)
	}
	if _, err := s.UnitScores(ctx, label.Monitor, label.Evaluator, label.UnitID, a.BucketStart); err != nil {
		return err
	}
	label.Note = results.Text(a.Monitor.Masker.Mask(a.Note))
	label.LabeledAt = s.Now()
	label.AtRandom = true
	return s.store.SaveLabels(ctx, []results.Label{label})
}

// DeleteLabel takes an answer back.
func (s *Session) DeleteLabel(ctx context.Context, a Answer) error {
	if a.UnitID == "" {
		return invalid("a unit is required")
	}
	_, err := s.store.DeleteLabels(ctx, a.label())
	return err
}

// Labels lists a judge's labels, by unit and labeler.
func (s *Session) Labels(ctx context.Context, monitor, judge string) ([]results.Label, error) {
	return s.store.Labels(ctx, monitor, judge)
}

// NextUnlabelled returns the first unit past a place, which may be "", in an order
// that has nothing to do with the verdicts. Its error may be results.ErrNotFound.
func (s *Session) NextUnlabelled(ctx context.Context, filter results.ScoreFilter, labeler, after string) (results.Unlabelled, error) {
	return s.store.NextUnlabelled(ctx, filter, labeler, after)
}

// ImportLabels stores the labels of a file, all or none.
func (s *Session) ImportLabels(ctx context.Context, m *config.Monitor, file string, options align.ImportOptions) (align.Imported, error) {
	return s.aligner(m, nil).Import(ctx, file, options)
}
