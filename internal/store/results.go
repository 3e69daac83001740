package store

import "time"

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

// Metric is one evaluator's statistics over a bucket, or over a segment of one.
type Metric struct {
	Monitor       string    `db:"monitor" json:"monitor"`
	Evaluator     string    `db:"evaluator" json:"evaluator"`
	BucketStart   time.Time `db:"bucket_start" json:"bucket_start"`
	BucketEnd     time.Time `db:"bucket_end" json:"bucket_end"`
	Version       string    `db:"version" json:"version"`
	Population    int64     `db:"population" json:"population"`
	Scored        int64     `db:"scored" json:"scored"`
	NotApplicable int64     `db:"not_applicable" json:"not_applicable"`
	Errors        int64     `db:"errors" json:"errors"`
	Mean          *float64  `db:"mean" json:"mean"`
	Stddev        *float64  `db:"stddev" json:"stddev"`
	MinValue      *float64  `db:"min_value" json:"min_value"`
	MaxValue      *float64  `db:"max_value" json:"max_value"`
	P50           *float64  `db:"p50" json:"p50"`
	P95           *float64  `db:"p95" json:"p95"`
	MeanScore     *float64  `db:"mean_score" json:"mean_score"`
	PassRate      *float64  `db:"pass_rate" json:"pass_rate"`
	CILow         *float64  `db:"ci_low" json:"ci_low"`
	CIHigh        *float64  `db:"ci_high" json:"ci_high"`
	EffectiveN    float64   `db:"effective_n" json:"effective_n"`
	Weight        float64   `db:"weight" json:"weight"`
	ValueSum      float64   `db:"value_sum" json:"value_sum"`
	PassedSum     float64   `db:"passed_sum" json:"passed_sum"`
	CostUSD       float64   `db:"cost_usd" json:"cost_usd"`
}

// BucketMetric is a row of metrics.
type BucketMetric struct {
	Metric
	// Day is the bucket's date in the monitor's time zone, as 2026-03-02.
	Day string `db:"day" json:"day"`
}

// SegmentMetric is a row of segment_metrics.
type SegmentMetric struct {
	Metric
	Segment       string `db:"segment" json:"segment"`
	SegmentValues JSON   `db:"segment_values" json:"segment_values"`
}

// The values of Run.Status.
const (
	RunRunning     = "running"
	RunOK          = "ok"
	RunFailed      = "failed"
	RunAtBudget    = "budget"
	RunSkipped     = "skipped"     // another runner holds the monitor
	RunInterrupted = "interrupted" // its runner was stopped or died
)

// Run is a row of runs.
type Run struct {
	RunID      string     `db:"run_id" json:"run_id"`
	Monitor    string     `db:"monitor" json:"monitor"`
	StartedAt  time.Time  `db:"started_at" json:"started_at"`
	FinishedAt *time.Time `db:"finished_at" json:"finished_at"`
	// AsOf is the time by which the run chose its buckets: its start, or --now.
	AsOf    time.Time `db:"as_of" json:"as_of"`
	Status  string    `db:"status" json:"status"`
	Buckets int64     `db:"buckets" json:"buckets"`
	// InWindow, Matched and Sampled count units.
	InWindow int64 `db:"in_window" json:"in_window"`
	Matched  int64 `db:"matched" json:"matched"`
	Sampled  int64 `db:"sampled" json:"sampled"`
	// Scored, NotApplicable and Errors count evaluations, over all evaluators.
	Scored        int64   `db:"scored" json:"scored"`
	NotApplicable int64   `db:"not_applicable" json:"not_applicable"`
	Errors        int64   `db:"errors" json:"errors"`
	JudgeCalls    int64   `db:"judge_calls" json:"judge_calls"`
	CacheHits     int64   `db:"cache_hits" json:"cache_hits"`
	CostUSD       float64 `db:"cost_usd" json:"cost_usd"`
	Message       Text    `db:"message" json:"message"`
}
