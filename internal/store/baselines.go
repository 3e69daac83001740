package store

import (
	"context"
	"iter"
	"time"

	"github.com/assay/assay/internal/results"
)

// LearntBaselines has an entry for each of a monitor's series with a baseline: how many
// units were evaluated for it. That is 0 where only the population was wanted.
func (s *Store) LearntBaselines(ctx context.Context, monitor string) (map[results.Series]int64, error) {
	rows, err := selectAll[struct {
		results.Series
		Evaluated int64 `db:"evaluated"`
	}](ctx, s, "learnt baselines", monitor)
	learnt := map[results.Series]int64{}
	for _, row := range rows {
		learnt[row.Series] = row.Evaluated
	}
	return learnt, err
}

// Baseline is what was learnt of the past of some series.
type Baseline struct {
	Series []results.Series
	// Rows may have two of a bucket, of which one only has its population. They can be read more than once.
	Rows iter.Seq2[*results.SegmentMetric, error]
	// EvaluateFrom is the first bucket that is tested against the baseline.
	EvaluateFrom time.Time
	// Forgotten is the time before which no baseline is of use any more.
	Forgotten time.Time
}

// SaveBaseline replaces the baselines of some series, if the lease still holds.
func (l *Lease) SaveBaseline(ctx context.Context, baseline Baseline) error {
	data := struct {
		*Lease
		Baseline
	}{l, baseline}
	return l.store.Transact(ctx, func(tx *Tx) error {
		if err := l.fence(ctx, &tx.tables, "fence baseline", data); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, "delete baselines", data); err != nil {
			return err
		}
		return appendStream(ctx, tx, "baselines", baseline.Rows)
	})
}
