package results

import (
	"time"

	"github.com/assay/assay/internal/bucket"
)

// The values of Score.Status.
const (
	StatusOK            = "ok"
	StatusNotApplicable = "not_applicable"
	StatusError         = "error"
)

// WholeBucket is the segment of a monitor with no segments, and of a whole bucket.
const WholeBucket = "*"

// Score is a row of scores: one evaluator's result for one unit.
type Score struct {
	Monitor          string    `db:"monitor" json:"monitor"`
	Evaluator        string    `db:"evaluator" json:"evaluator"`
	BucketStart      time.Time `db:"bucket_start" json:"bucket_start"`
	UnitID           string    `db:"unit_id" json:"unit_id"`
	Version          string    `db:"version" json:"version"`
	Segment          string    `db:"segment" json:"segment"`
	UnitTime         time.Time `db:"unit_time" json:"unit_time"`
	TraceID          Text      `db:"trace_id" json:"trace_id"`
	SpanID           Text      `db:"span_id" json:"span_id"`
	ConversationID   Text      `db:"conversation_id" json:"conversation_id"`
	Status           string    `db:"status" json:"status"`
	Value            *float64  `db:"value" json:"value"`
	Score            *float64  `db:"score" json:"score"`
	Passed           *bool     `db:"passed" json:"passed"`
	Label            Text      `db:"label" json:"label"`
	Weight           float64   `db:"weight" json:"weight"`
	Reasoning        Text      `db:"reasoning" json:"reasoning"`
	Details          JSON      `db:"details" json:"details"`
	Input            *string   `db:"input" json:"input"`
	Output           *string   `db:"output" json:"output"`
	Model            Text      `db:"model" json:"model"`
	PromptTokens     *int64    `db:"prompt_tokens" json:"prompt_tokens"`
	CompletionTokens *int64    `db:"completion_tokens" json:"completion_tokens"`
	CostUSD          *float64  `db:"cost_usd" json:"cost_usd"`
	VerdictKey       Text      `db:"verdict_key" json:"verdict_key"`
	RunID            string    `db:"run_id" json:"run_id"`
	ScoredAt         time.Time `db:"scored_at" json:"scored_at"`
}

// Outcomes lists the values of ScoreFilter.Outcome.
var Outcomes = []string{"passed", "failed", StatusNotApplicable, StatusError}

// ScoreFilter chooses a monitor's scores in the buckets that start in a range.
// An empty field is any.
type ScoreFilter struct {
	Monitor                                      string
	Range                                        bucket.Range
	Evaluator, Version, Segment, UnitID, Outcome string
	// Min and Max bound the value, inclusively.
	Min, Max *float64
	// Text is part of an excerpt or a reason, in any letter case, or a whole id.
	Text string
	// WorstFirst orders by score; otherwise the newest come first.
	WorstFirst bool
	// Lowest keeps only the scores of 0, the worst there can be.
	Lowest bool
	Page
}

// Share is the weight of an evaluator's scores whose values run from Low to High.
type Share struct {
	Evaluator string  `db:"evaluator"`
	Version   string  `db:"version"`
	Low       float64 `db:"low"`
	High      float64 `db:"high"`
	Label     Text    `db:"label"`
	Weight    float64 `db:"weight"`
	PassedSum float64 `db:"passed_sum"`
}

// Unlabelled is a scored unit that nobody has labelled.
type Unlabelled struct {
	UnitID      string    `db:"unit_id"`
	BucketStart time.Time `db:"bucket_start"`
	// Place is where the unit stands in the labeler's shuffle.
	Place string `db:"place"`
}

// ScoredUnit is a unit that has a row in scores, and its latest bucket.
type ScoredUnit struct {
	UnitID      string    `db:"unit_id"`
	BucketStart time.Time `db:"bucket_start"`
}

// ScoredFilter chooses among a monitor's scored units; its other zero fields choose all.
type ScoredFilter struct {
	Monitor, Evaluator string
	// Sampled keeps the units that were drawn for the sample and got a value.
	Sampled            bool
	Failed, Unlabelled bool
	MinValue, MaxValue *float64
	From, To           time.Time
	IDs                []string
	Limit              int
}
