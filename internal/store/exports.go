package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/results"
)

// ExportedScore is the record that a score was sent.
type ExportedScore struct {
	Monitor     string    `db:"monitor"`
	Evaluator   string    `db:"evaluator"`
	BucketStart time.Time `db:"bucket_start"`
	UnitID      string    `db:"unit_id"`
	Version     string    `db:"version"`
	Value       float64   `db:"value"`
	ScoredAt    time.Time `db:"scored_at"`
	ExportedAt  time.Time `db:"exported_at"`
}

// UnexportedScore is a score that was never sent, or has changed since.
type UnexportedScore struct {
	ExportedScore
	UnitTime  time.Time    `db:"unit_time"`
	TraceID   results.Text `db:"trace_id"`
	SpanID    results.Text `db:"span_id"`
	Label     results.Text `db:"label"`
	Reasoning results.Text `db:"reasoning"`
}

// exportOverlap allows for runners whose clocks differ.
const exportOverlap = -24 * time.Hour

// UnexportedScores lists a monitor's, oldest first. Send them in that order:
// those much older than the newest that was noted are not looked at again.
func (s *Store) UnexportedScores(ctx context.Context, monitor string, limit int) ([]UnexportedScore, error) {
	return selectAll[UnexportedScore](ctx, s, "unexported scores", struct {
		Monitor string
		Overlap time.Duration
		Limit   int
	}{monitor, exportOverlap, limit})
}

// NoteExported records scores that have been taken.
func (s *Store) NoteExported(ctx context.Context, scores []ExportedScore) error {
	return appendRows(ctx, s, "exported_scores", scores)
}
