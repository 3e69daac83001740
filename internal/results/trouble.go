package results

import "time"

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
