package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

// FailedWarehouse is the one value of Message.Failure that is no kind of store.Trouble.
const FailedWarehouse = "warehouse"

// warningInterval is the least time between two warnings of one cause.
const warningInterval = 7 * 24 * time.Hour

// wordings has the title of each kind of failure, and the sentence that ends it.
var wordings = map[string]struct{ title, ending string }{
	results.TroubleFile:     {"its file is broken", "Its file is mended."},
	results.TroubleConflict: {"another project has its name", ""},
	results.TroubleStalled:  {"runs do not finish", "Its runs finish again."},
	results.TroubleRun:      {"runs are failing", "Its runs succeed again."},
	results.TroubleJudge:    {"a judge is failing", "Its judges answer again."},
	results.TroubleCheck:    {"a check is failing", "Its checks can be computed again."},
	results.TroubleUnscored: {"units go unscored", "Its units are scored again."},
	results.TroubleBudget:   {"stopped at the budget", ""},
	results.TroubleBehind:   {"a judge is behind", "Its verdicts come again."},
	results.TroubleSilence:  {"its traffic has gone silent", "It has traffic again."},
}

// isWarning tells whether a failure is told as a reminder, which has no end: a
// budget is reached anew each day, and a refused monitor leaves no record to end.
func isWarning(kind string) bool {
	return kind == results.TroubleBudget || kind == results.TroubleConflict
}

func topicOf(t results.Trouble) string { return failureTopic + t.Kind + ":" + t.Cause }

// TroubleChange is a monitor's troubles before and after a run.
type TroubleChange struct {
	Before, After []results.Trouble
	// Others are the troubles of the project's other monitors, and Current those of them that are sure to be up to date.
	Others, Current []results.Trouble
	// Ending, if set, says why troubles end without being over.
	Ending string
	// ID differs for each change, and Now is its time.
	ID  string
	Now time.Time
}

// QueueTroubles tells the monitor's channels of each cause that they have not heard of, and
// tells the end of each cause that no monitor is known to have any more. Call it in Exclusively.
func QueueTroubles(ctx context.Context, tx *store.Tx, o Origin, change TroubleChange) error {
	var topics []string
	for _, t := range slices.Concat(change.Before, change.After) {
		if t.Told {
			topics = append(topics, topicOf(t))
		}
	}
	if len(topics) == 0 {
		return nil
	}
	last, err := tx.LastMessages(ctx, topics)
	if err != nil {
		return err
	}
	d := &troubleDraft{draft: draft{Origin: o}, change: change, said: map[*results.Thread]*Message{}}
	for _, row := range last {
		var said Message
		if err := json.Unmarshal([]byte(row.Payload), &said); err != nil {
			return fmt.Errorf("read the last message on %s: %w", row.Topic, err)
		}
		d.threads = append(d.threads, &row.Thread)
		d.said[&row.Thread] = &said
	}
	for _, t := range change.Before {
		d.end(t)
	}
	for _, t := range change.After {
		d.start(ctx, t)
	}
	return d.queue(ctx, tx)
}

type troubleDraft struct {
	draft
	change TroubleChange
	// said has each thread's newest message.
	said map[*results.Thread]*Message
}

func (d *troubleDraft) start(ctx context.Context, t results.Trouble) {
	if !t.Told {
		return
	}
	for _, channel := range d.Settings.Recipients(d.Monitor.Notify) {
		thread := d.thread(channel, topicOf(t))
		said := d.said[thread]
		if thread.StillOpen != "" || isWarning(t.Kind) && said != nil && d.change.Now.Sub(said.Time).Abs() < warningInterval {
			continue
		}
		m := d.message(MonitorFailing, d.change.Now)
		m.Failure = t.Kind
		m.Evaluator = t.Evaluator
		m.Summary = d.line(t.Reason, 2*reasonLength)
		m.NextStep = d.line(t.NextStep, reasonLength)
		m.Notes = d.Notes(ctx, "", t.Evaluator, m.Priority)
		thread.Monitor = d.Monitor.Name
		d.said[thread] = m
		if isWarning(t.Kind) {
			d.addAlone(*thread, m, d.change.ID)
		} else {
			d.add(thread, m, []string{d.change.ID}, nil)
		}
	}
}

func (d *troubleDraft) end(t results.Trouble) {
	topic := topicOf(t)
	ending := d.change.Ending
	switch {
	case slices.ContainsFunc(d.change.After, func(other results.Trouble) bool { return topicOf(other) == topic }):
		ending = "Closed, because the monitor no longer reports failures."
	case ending == "" && t.Evaluator != "" && !slices.Contains(d.Monitor.EvaluatorNames(), t.Evaluator):
		ending = fmt.Sprintf("Closed, because the monitor no longer has the evaluator %s.", t.Evaluator)
	}
	// A recovery shows that the cause is over, whatever others last saw. Any other end shows nothing.
	others := d.change.Current
	if ending != "" {
		others = d.change.Others
	}
	if slices.ContainsFunc(slices.Concat(d.change.After, others), func(other results.Trouble) bool { return other.Told && topicOf(other) == topic }) {
		return
	}
	for _, channel := range d.told(topic) {
		// The end is about the same monitor as the start, whichever was the last to have the trouble.
		thread := d.thread(channel, topic)
		m := *d.said[thread]
		m.Event = MonitorRecovered
		m.Time = d.change.Now.UTC()
		m.Summary = cmp.Or(ending, wordings[t.Kind].ending)
		m.Retired = ending != ""
		m.NextStep = ""
		m.Notes = ""
		d.add(thread, &m, nil, thread.Open())
	}
}

// WarehouseMessage tells that a server has been unable to use its warehouse
// since a time, for a cause, or with no cause that it is able again. The outbox
// is in that warehouse, so this is the one message to Send without it.
func WarehouseMessage(o Origin, channel string, cause error, since, now time.Time) *Message {
	m := o.message(MonitorRecovered, now)
	m.Failure = FailedWarehouse
	m.Summary = "The warehouse answers again, and monitors are catching up."
	if cause != nil {
		m.Event = MonitorFailing
		m.StillOpen = 1
		m.Summary = o.line(fmt.Sprintf("No monitor has been able to run since %s: %v", prose.Time(since), cause), 2*reasonLength)
	}
	m.Incident = stableID("inc_", FailedWarehouse+since.UTC().Format(time.RFC3339Nano))
	m.ID = stableID("msg_", channel+m.Event+m.Incident)
	return m
}
