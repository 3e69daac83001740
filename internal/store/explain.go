package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

// Comparison chooses the scored units of an alert's buckets, and of a baseline that starts at Since.
type Comparison struct {
	Alert  results.Alert
	Since  time.Time
	During bucket.Range
	// Limit is the most units from each of the two periods.
	Limit int
}

// ComparedUnit is a scored unit, and its part in the alert's metric.
type ComparedUnit struct {
	InAlert bool         `db:"in_alert"`
	UnitID  string       `db:"unit_id"`
	TraceID results.Text `db:"trace_id"`
	Segment string       `db:"segment"`
	Weight  float64      `db:"weight"`
	Outcome float64      `db:"outcome"`
}

// ComparedUnits lists the same units, in the same order, on every warehouse.
func (s *Store) ComparedUnits(ctx context.Context, c Comparison) ([]ComparedUnit, error) {
	return selectAll[ComparedUnit](ctx, s, "compared units", c)
}
