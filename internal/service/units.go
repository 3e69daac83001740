package service

import (
	"context"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/trace"
)

// Units reads units from a monitor's source, with their input and output in full, and publishes nothing.
func (s *Session) Units(ctx context.Context, m *config.Monitor, selection source.Selection, use func(*source.Found) error) error {
	return s.sources().Units(ctx, m, selection, use)
}

// UnitScores lists the scores of one unit in the bucket that starts at an instant, by one evaluator or with "" by all. There is at least one.
func (s *Session) UnitScores(ctx context.Context, monitor, evaluator, unitID string, start time.Time) ([]results.Score, error) {
	scores, err := s.store.BrowseScores(ctx, results.ScoreFilter{
		Monitor: monitor, Evaluator: evaluator, UnitID: unitID, Range: bucket.Range{Start: start, End: start.Add(time.Second)},
	})
	if err == nil && len(scores) == 0 {
		err = missing("%s has no score for the unit %q in the bucket of %s. Late rows may have changed that bucket's sample.",
			monitor, unitID, start.UTC().Format(time.RFC3339))
	}
	return scores, err
}

// Transcript reads all that a scored unit holds, unmasked. It is nil if the source no longer has the unit in that bucket.
func (s *Session) Transcript(ctx context.Context, m *config.Monitor, score results.Score) (*trace.Unit, error) {
	found, err := s.unitsOf(ctx, m, []results.Score{score}, []string{"conversation", "context", "expected"})
	return found[score.UnitID], err
}

// unitsOf reads the units of some scores from their buckets, and returns them by id.
func (s *Session) unitsOf(ctx context.Context, m *config.Monitor, scores []results.Score, fields []string) (map[string]*trace.Unit, error) {
	if len(scores) == 0 {
		return nil, nil
	}
	selection := source.Selection{Fields: fields, Range: m.Calendar.At(scores[0].BucketStart)}
	for _, score := range scores {
		b := m.Calendar.At(score.BucketStart)
		selection.IDs = append(selection.IDs, score.UnitID)
		selection.Range = bucket.Range{Start: bucket.Earlier(selection.Range.Start, b.Start), End: bucket.Later(selection.Range.End, b.End)}
	}
	units := map[string]*trace.Unit{}
	err := s.Units(ctx, m, selection, func(found *source.Found) error {
		units[found.ID] = found.Unit
		return nil
	})
	return units, err
}
