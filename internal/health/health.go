// Package health works out whether a monitor is doing its job. It reads no clock and no warehouse.
//
// A run that had work to do calls Examine with the counts of the published
// buckets and with how it ended, and stores the troubles that it gets. A run with
// nothing due stores nothing. Every reader then calls Of, which adds what only
// shows between runs: a broken file, a stuck run and a missed schedule. So
// commands, pages, metrics and messages cannot disagree.
package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
)

// State is a monitor's health in a word or two. It describes the monitoring, not the agent.
type State string

// The states.
const (
	OK       State = "ok"
	NeverRun State = "never run"
	Running  State = "running"
	Failing  State = "failing"
	Stalled  State = "stalled"
	AtBudget State = "at budget"
	Overdue  State = "overdue"
	NoData   State = "no data"
	Broken   State = "broken"
	// NoFile is a monitor that was deleted with something still open, or is another runner's.
	NoFile State = "no file"
)

// Working tells whether nothing is known to be wrong with the monitoring.
func (s State) Working() bool { return s == OK || s == Running || s == NeverRun || s == NoFile }

// OverdueAfter is how long after its time a run is missed, or stuck.
const OverdueAfter = 15 * time.Minute

// states has every kind of trouble, those that explain the others first.
var states = []struct {
	kind  string
	state State
}{
	{results.TroubleFile, Broken},
	{results.TroubleConflict, Broken},
	{results.TroubleStalled, Stalled},
	{results.TroubleRun, Failing},
	{results.TroubleJudge, Failing},
	{results.TroubleCheck, Failing},
	{results.TroubleUnscored, Failing},
	{results.TroubleBudget, AtBudget},
	{results.TroubleBehind, Stalled},
	{results.TroubleSilence, NoData},
	{results.TroubleOverdue, Overdue},
}

func rank(t results.Trouble) int {
	for i, entry := range states {
		if entry.kind == t.Kind {
			return i
		}
	}
	return len(states) - 1
}

// Health is a monitor's state, with the reason and next step of its first trouble.
type Health struct {
	State    State             `json:"health"`
	Reason   string            `json:"reason"`
	NextStep string            `json:"next_step"`
	Troubles []results.Trouble `json:"troubles"`
}

// Facts is what is known of a monitor between runs.
type Facts struct {
	results.Standing
	// Stored are the troubles that runs have found.
	Stored []results.Trouble
	// Current are those of the files as they are now.
	Current []results.Trouble
	// Next gives the schedule's tick after a time. It is nil without a schedule.
	Next func(time.Time) time.Time
	// Timeout is how long a run may take; 0 if the file does not load.
	Timeout time.Duration
	Now     time.Time
}

// Of gives a monitor's health.
func Of(f Facts) Health {
	troubles := append([]results.Trouble{}, f.Current...)
	for _, t := range f.Stored {
		// The files are there to be read, so what a run once said of them is no longer evidence.
		if t.Kind != results.TroubleFile {
			troubles = append(troubles, t)
		}
	}
	if t, found := f.troubleOfLastRun(); found {
		troubles = append(troubles, t)
	}
	slices.SortStableFunc(troubles, func(a, b results.Trouble) int { return rank(a) - rank(b) })

	h := Health{Troubles: troubles}
	switch {
	case len(troubles) > 0:
		first := troubles[0]
		h.State = states[rank(first)].state
		h.Reason = first.Reason
		h.NextStep = first.NextStep
	case f.LastRun == nil:
		h.State = NeverRun
	case f.LastRun.Status == results.RunRunning:
		h.State = Running
	case f.PublishedUntil == nil:
		h.State = NoData
		h.Reason = string(f.LastRun.Message)
	default:
		h.State = OK
	}
	return h
}

// troubleOfLastRun finds what a run cannot record itself: that it never ended, or that none came after it.
func (f Facts) troubleOfLastRun() (results.Trouble, bool) {
	last := f.LastRun
	if last == nil {
		return results.Trouble{}, false
	}
	t := results.Trouble{Monitor: last.Monitor, Kind: results.TroubleStalled, Since: last.StartedAt}
	running := last.Status == results.RunRunning
	switch {
	case running && f.RunID != "" && !f.Live():
		t.Reason = "Its runner died or stopped answering."
		t.NextStep = "The next run takes over."
	case running && f.Timeout > 0 && f.Now.Sub(last.StartedAt) > f.Timeout+OverdueAfter:
		t.Reason = fmt.Sprintf("One run has been going since %s, and no other can start.", prose.Time(last.StartedAt))
		t.NextStep = fmt.Sprintf("Unless it is a long backfill, stop process %d on %s.", f.ProcessID, f.Host())
	case last.Status == results.RunInterrupted:
		t.Reason = "Its last run was stopped before the end."
		t.NextStep = "The next run goes on from there."
	case last.Status == results.RunFailed && len(f.Stored) == 0 && last.Buckets == 0:
		// The run could not record its trouble, as when the warehouse went away.
		return runFailed(last.Monitor, string(last.Message), last.StartedAt), true
	case !running && f.Next != nil && f.missedTick().Before(f.Now.Add(-OverdueAfter)):
		t.Kind = results.TroubleOverdue
		t.Since = f.missedTick()
		t.Reason = fmt.Sprintf("The run that was scheduled for %s was missed.", prose.Time(t.Since))
		t.NextStep = "See that `assay serve` is running, or that `assay run --due` is called."
	default:
		return t, false
	}
	return t, true
}

// missedTick is the first tick after the last run. A run as of a time that has yet to come hides none.
func (f Facts) missedTick() time.Time {
	ran := f.LastRun.StartedAt
	if !f.LastRun.AsOf.After(f.Now) {
		ran = bucket.Later(ran, f.LastRun.AsOf)
	}
	return f.Next(ran)
}
