package results

import (
	"strings"
	"time"
)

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

// RunFilter chooses runs; an empty field is any.
type RunFilter struct {
	Monitor, RunID string
	Page
}

// Holder is the run that has a monitor's lease, if any.
type Holder struct {
	RunID     Text `db:"run_id"`
	Machine   Text `db:"machine"`
	ProcessID int  `db:"process_id"`
	Unexpired bool `db:"unexpired"`
	// Exited is true if its process was on the reader's machine, and has gone.
	Exited bool `db:"-"`
	// OnThisHost is true if the run that last had the lease was on a machine of the reader's name.
	OnThisHost bool `db:"-"`
}

// Host names the holder's machine, for people.
func (h Holder) Host() string {
	host, _, _ := strings.Cut(string(h.Machine), " ")
	return host
}

// Live tells whether a run holds the lease and may still be working.
func (h Holder) Live() bool { return h.RunID != "" && h.Unexpired && !h.Exited }

// Owner is the project that runs a monitor, and what the monitor reads there.
// It is empty for a monitor that has not run since format 9.
type Owner struct {
	// Project is a folder, and an environment if there is one.
	Project Text `db:"project"`
	Agent   Text `db:"agent"`
	// Source is a hash of the agent's table, query or files.
	Source Text `db:"source"`
}

// Rivals tells whether a monitor is another project's, and not this one's after an edit. A project
// has no identity but its place, which moves with each deployment, so it is another
// only if it is somewhere else and also reads something else.
func (o Owner) Rivals(other Owner, sameHost bool) bool {
	switch {
	case o.Project == "":
		return false
	case o.Agent != other.Agent:
		return o.Project != other.Project || !sameHost
	}
	return o.Source != other.Source && o.Project != other.Project
}

// Standing is where runs have left a monitor.
type Standing struct {
	Monitor string `db:"monitor"`
	Holder
	Owner
	TakenAt        *time.Time `db:"taken_at"`
	PublishedUntil *time.Time `db:"published_until"`
	// LastRun is the latest that was not skipped, or nil.
	LastRun *Run `db:"-"`
}

// Completion is the latest time as of which a run of a monitor did all that it was allowed to.
type Completion struct {
	Monitor string    `db:"monitor"`
	AsOf    time.Time `db:"as_of"`
	Owner
}

// Leftovers is what a monitor has left open: alerts, or else something that a channel was told.
type Leftovers struct {
	Monitor    string `db:"monitor"`
	OpenAlerts int    `db:"open_alerts"`
	// LastRun is when any runner last tried it, and Definition the text of its file then.
	LastRun    time.Time `db:"last_run"`
	Definition Text      `db:"definition"`
}

// HeldByRival tells whether the results stored under a monitor's name are of another project than owner.
func (s Standing) HeldByRival(owner Owner) bool {
	return s.PublishedUntil != nil && s.Rivals(owner, s.OnThisHost)
}
