package results

import "time"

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

// JudgedPeriod is one version of an evaluator over the buckets that start from First to Last.
type JudgedPeriod struct {
	Monitor, Evaluator, Version string
	First, Last                 time.Time
}
