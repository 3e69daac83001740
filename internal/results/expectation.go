package results

import "time"

// Expectation is a row of expectations: what an anomaly condition made of one
// bucket. State is one of the detector's: learning, normal, low, high, variable,
// new_level or returned. There is no band while it is learning.
type Expectation struct {
	Monitor      string    `db:"monitor" json:"monitor"`
	Alert        string    `db:"alert" json:"alert"`
	Evaluator    string    `db:"evaluator" json:"evaluator"`
	Version      string    `db:"version" json:"version"`
	Metric       string    `db:"metric" json:"metric"`
	Segment      string    `db:"segment" json:"segment"`
	BucketStart  time.Time `db:"bucket_start" json:"bucket_start"`
	State        string    `db:"state" json:"state"`
	Observed     float64   `db:"observed" json:"observed"`
	Expected     *float64  `db:"expected" json:"expected"`
	ExpectedLow  *float64  `db:"expected_low" json:"expected_low"`
	ExpectedHigh *float64  `db:"expected_high" json:"expected_high"`
}

// ExpectationFilter chooses a monitor's expectations; its other zero fields choose all.
type ExpectationFilter struct {
	Monitor, Alert, Evaluator, Segment string
	// From and To bound the buckets' starts; To is left out.
	From, To time.Time
}

// Evaluated says that a condition was evaluated from a bucket on.
type Evaluated struct {
	Alert string
	From  time.Time
}
