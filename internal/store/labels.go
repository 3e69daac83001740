package store

import (
	"context"

	"github.com/assay/assay/internal/results"
)

const stagedLabels = temporaryPrefix + "labels"

// SaveLabels stores all the labels or none. Each replaces the one that its
// labeler gave the same unit before; no two of them may share that key.
func (s *Store) SaveLabels(ctx context.Context, labels []results.Label) error {
	return s.stage(ctx, staging{
		create: "stage labels",
		table:  stagedLabels,
		fill:   func(t *tables) error { return appendRows(ctx, t, stagedLabels, labels) },
		use: func(tx *Tx) error {
			if _, err := tx.exec(ctx, "delete relabelled", stagedLabels); err != nil {
				return err
			}
			_, err := tx.exec(ctx, "insert staged labels", stagedLabels)
			return err
		},
	})
}

// DeleteLabels removes the label with like's key or, if like has no UnitID, all
// that its labeler gave for its evaluator. It returns how many there were.
func (s *Store) DeleteLabels(ctx context.Context, like results.Label) (int64, error) {
	return s.exec(ctx, "delete labels", like)
}

// Labels lists an evaluator's labels, by unit and labeler.
func (s *Store) Labels(ctx context.Context, monitor, evaluator string) ([]results.Label, error) {
	return selectAll[results.Label](ctx, s, "labels", results.Label{Monitor: monitor, Evaluator: evaluator})
}

// LabelledScores lists the verdicts on an evaluator's labelled units, oldest first.
func (s *Store) LabelledScores(ctx context.Context, monitor, evaluator string) ([]results.LabelledScore, error) {
	return selectAll[results.LabelledScore](ctx, s, "labelled scores", results.Label{Monitor: monitor, Evaluator: evaluator})
}

// JudgedRate returns the pass rate over a period, and its effective sample size.
func (s *Store) JudgedRate(ctx context.Context, period results.JudgedPeriod) (rate, n float64, err error) {
	sums, err := selectOne[struct {
		Weight         float64 `db:"weight"`
		Passed         float64 `db:"passed_sum"`
		SquaredWeights float64 `db:"squared_weights"`
	}](ctx, s, "judged rate", period)
	if err != nil || sums.Weight == 0 {
		return 0, 0, err
	}
	return sums.Passed / sums.Weight, sums.Weight * sums.Weight / sums.SquaredWeights, nil
}
