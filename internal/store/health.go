package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/bucket"
)

// The values of Trouble.Kind.
const (
	TroubleFile     = "file"     // the monitor's file has a mistake
	TroubleConflict = "conflict" // another project's monitor has its name
	TroubleStalled  = "stalled"  // its runs do not come to an end
	TroubleRun      = "run"
	TroubleJudge    = "judge"    // too many of a judge's units are errors
	TroubleCheck    = "check"    // the same of a check
	TroubleUnscored = "unscored" // too many units are not applicable
	TroubleBudget   = "budget"
	TroubleBehind   = "behind" // a judge's verdicts do not come
	TroubleSilence  = "silence"
	TroubleOverdue  = "overdue"
)

// Trouble is a row of troubles: one thing that keeps a monitor from doing its job.
type Trouble struct {
	Monitor string `db:"monitor" json:"-"`
	Kind    string `db:"kind" json:"kind"`
	// Evaluator is empty for a trouble of the whole monitor.
	Evaluator string `db:"evaluator" json:"evaluator"`
	// Cause is the same for all troubles of a kind that one fix would end, in any monitor.
	Cause string `db:"cause" json:"-"`
	// Since is when the monitor's results began to be missing.
	Since    time.Time `db:"since" json:"since"`
	Reason   string    `db:"reason" json:"reason"`
	NextStep string    `db:"next_step" json:"next_step"`
	// Told is true if the monitor's channels hear of it.
	Told bool `db:"told" json:"-"`
	// SeenAt is the time that the last run to find it went by.
	SeenAt time.Time `db:"seen_at" json:"-"`
	// Usual is the share of units that were lost before it, which an evaluator must come back to.
	Usual float64 `db:"usual" json:"-"`
}

// Troubles lists those of a monitor, or with "" of all monitors.
func (s *Store) Troubles(ctx context.Context, monitor string) ([]Trouble, error) {
	return selectAll[Trouble](ctx, s, "troubles", monitor)
}

// ReplaceTroubles sets a monitor's troubles. Call it in Exclusively.
func (s *Store) ReplaceTroubles(ctx context.Context, monitor string, troubles []Trouble) error {
	if _, err := s.exec(ctx, "delete troubles", monitor); err != nil {
		return err
	}
	return appendRows(ctx, s, "troubles", troubles)
}

// Count is how many units one evaluator saw in one published bucket, and what came of them.
type Count struct {
	Evaluator     string    `db:"evaluator"`
	Version       string    `db:"version"`
	Start         time.Time `db:"bucket_start"`
	End           time.Time `db:"bucket_end"`
	SourceRows    int64     `db:"source_rows"`
	Population    int64     `db:"population"`
	Scored        int64     `db:"scored"`
	NotApplicable int64     `db:"not_applicable"`
	Errors        int64     `db:"errors"`
}

// Range is the bucket's stretch of time.
func (c Count) Range() bucket.Range { return bucket.Range{Start: c.Start, End: c.End} }

// Counts lists, for each evaluator and oldest first, a monitor's buckets that start in a range.
func (s *Store) Counts(ctx context.Context, monitor string, within bucket.Range) (map[string][]Count, error) {
	rows, err := selectAll[Count](ctx, s, "bucket counts", struct {
		Monitor string
		bucket.Range
	}{monitor, within})
	counts := map[string][]Count{}
	for _, row := range rows {
		counts[row.Evaluator] = append(counts[row.Evaluator], row)
	}
	return counts, err
}
