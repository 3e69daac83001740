package store

import (
	"context"
	"time"
)

// Label is a row of labels: what one person, or one outcome, says of one unit.
type Label struct {
	Monitor   string `db:"monitor" json:"monitor"`
	Evaluator string `db:"evaluator" json:"evaluator"`
	UnitID    string `db:"unit_id" json:"unit_id"`
	Labeler   string `db:"labeler" json:"labeler"`
	// Value is on the evaluator's own scale.
	Value     float64   `db:"value" json:"value"`
	Note      Text      `db:"note" json:"note"`
	LabeledAt time.Time `db:"labeled_at" json:"labeled_at"`
	// AtRandom is set when the unit was drawn at random from the scored ones.
	// Only such labels can correct a pass rate.
	AtRandom bool `db:"at_random" json:"at_random"`
	// Fields holds the text of a unit that is not in the source.
	Fields JSON `db:"fields" json:"fields"`
}

const stagedLabels = "assay_staged_labels"

// SaveLabels stores all the labels or none. Each replaces the one that its
// labeler gave the same unit before; no two of them may share that key.
func (s *Store) SaveLabels(ctx context.Context, labels []Label) error {
	return s.withTemporaryTable(ctx, "stage labels", stagedLabels, func(s *Store) error {
		temporary := *s
		temporary.Schema = ""
		if err := appendRows(ctx, &temporary, stagedLabels, labels); err != nil {
			return err
		}
		return s.Exclusively(ctx, func(tx *Store) error {
			if _, err := tx.exec(ctx, "delete relabelled", stagedLabels); err != nil {
				return err
			}
			_, err := tx.exec(ctx, "insert staged labels", stagedLabels)
			return err
		})
	})
}

// DeleteLabels removes the label with like's key or, if like has no UnitID, all
// that its labeler gave for its evaluator. It returns how many there were.
func (s *Store) DeleteLabels(ctx context.Context, like Label) (int64, error) {
	return s.exec(ctx, "delete labels", like)
}

// Labels lists an evaluator's labels, by unit and labeler.
func (s *Store) Labels(ctx context.Context, monitor, evaluator string) ([]Label, error) {
	return selectAll[Label](ctx, s, "labels", Label{Monitor: monitor, Evaluator: evaluator})
}

// LabelledScore is the published verdict on a unit that has a label.
type LabelledScore struct {
	UnitID      string    `db:"unit_id"`
	Version     string    `db:"version"`
	BucketStart time.Time `db:"bucket_start"`
	Value       float64   `db:"value"`
	Passed      bool      `db:"passed"`
	Weight      float64   `db:"weight"`
	Reasoning   Text      `db:"reasoning"`
}

// LabelledScores lists the verdicts on an evaluator's labelled units, oldest first.
func (s *Store) LabelledScores(ctx context.Context, monitor, evaluator string) ([]LabelledScore, error) {
	return selectAll[LabelledScore](ctx, s, "labelled scores", Label{Monitor: monitor, Evaluator: evaluator})
}

// JudgedPeriod is one version of an evaluator over the buckets that start from First to Last.
type JudgedPeriod struct {
	Monitor, Evaluator, Version string
	First, Last                 time.Time
}

// JudgedRate returns the pass rate over a period, and its effective sample size.
func (s *Store) JudgedRate(ctx context.Context, period JudgedPeriod) (rate, n float64, err error) {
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
