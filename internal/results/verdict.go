package results

import "time"

// The values of Verdict.Status, besides StatusOK and StatusError, which uses up a try.
const (
	VerdictDiscarded = "discarded" // of no use, and asked again
	VerdictTooLong   = "too_long"
	VerdictSubmitted = "submitted" // waiting in a batch
)

// Verdict is a row of the verdict log: one call to a model.
type Verdict struct {
	// Key is a hash of the model, its parameters and the prompt. CaseKey is
	// shared by all the calls that one judge makes about one text.
	Key     string `db:"verdict_key" json:"verdict_key"`
	CaseKey string `db:"case_key" json:"case_key"`
	Status  string `db:"status" json:"status"`
	// Reusable is false for a call that must not be served from the log.
	Reusable  bool `db:"reusable" json:"reusable"`
	Monitor   Text `db:"monitor" json:"monitor"`
	Evaluator Text `db:"evaluator" json:"evaluator"`
	UnitID    Text `db:"unit_id" json:"unit_id"`
	RunID     Text `db:"run_id" json:"run_id"`

	Model        string `db:"model" json:"model"`
	Instructions Text   `db:"instructions" json:"instructions"`
	Prompt       Text   `db:"prompt" json:"prompt"`
	Shortened    bool   `db:"shortened" json:"shortened"`
	Reply        Text   `db:"reply" json:"reply"`
	Chances      Text   `db:"chances" json:"chances"`
	Message      Text   `db:"message" json:"message"`

	EstimatedTokens  int64    `db:"estimated_tokens" json:"estimated_tokens"`
	PromptTokens     int64    `db:"prompt_tokens" json:"prompt_tokens"`
	CachedTokens     int64    `db:"cached_tokens" json:"cached_tokens"`
	CompletionTokens int64    `db:"completion_tokens" json:"completion_tokens"`
	CostUSD          *float64 `db:"cost_usd" json:"cost_usd"`
	// Reserved is true if the cost is already counted by a Reservation.
	Reserved  bool      `db:"reserved" json:"reserved"`
	LatencyMS float64   `db:"latency_ms" json:"latency_ms"`
	BatchTag  Text      `db:"batch_tag" json:"batch_tag"`
	CreatedAt time.Time `db:"created_at" json:"created_at"`
}

// TokenHabit is how a model's counts of tokens have compared with the estimates.
type TokenHabit struct {
	Model            string  `db:"model"`
	PromptRatio      float64 `db:"prompt_ratio"`
	CompletionTokens float64 `db:"completion_tokens"`
}
