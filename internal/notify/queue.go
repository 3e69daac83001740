package notify

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

// The starts of threads' topics.
const (
	alertTopic   = "alert:"
	failureTopic = "failure:"
)

// QueueAlerts writes the messages for a run's changes to alerts, in the
// exclusive transaction that writes those. Each channel gets at most one message of each
// event for a condition, and hears of an alert's end only if it heard of its start.
func QueueAlerts(ctx context.Context, tx *store.Tx, o Origin, changes []alert.Change, now time.Time) error {
	byCondition := map[string][]alert.Change{}
	for _, change := range changes {
		if change.Event == alert.Resolved || change.Send && len(o.Monitor.Notify) > 0 {
			byCondition[change.Alert.Alert] = append(byCondition[change.Alert.Alert], change)
		}
	}
	if len(byCondition) == 0 {
		return nil
	}
	d, err := newDraft(ctx, tx, o)
	if err != nil {
		return err
	}
	for _, condition := range slices.Sorted(maps.Keys(byCondition)) {
		d.addCondition(ctx, alertTopic+condition, byCondition[condition], now)
	}
	return d.queue(ctx, tx)
}

// QueueEndings closes the alerts that channels hold open of a monitor that is gone. Call it in Exclusively.
func QueueEndings(ctx context.Context, tx *store.Tx, o Origin, why string, now time.Time) error {
	d, err := newDraft(ctx, tx, o)
	if err != nil {
		return err
	}
	for _, thread := range d.threads {
		m := o.message(AlertResolved, now)
		m.Condition = strings.TrimPrefix(thread.Topic, alertTopic)
		m.Summary = why
		m.Retired = true
		d.add(thread, m, nil, thread.Open())
	}
	return d.queue(ctx, tx)
}

// draft is the messages of one monitor that one transaction will queue.
type draft struct {
	Origin
	threads  []*results.Thread
	rows     []results.Message
	messages []*Message
}

func newDraft(ctx context.Context, tx *store.Tx, o Origin) (*draft, error) {
	threads, err := tx.OpenThreads(ctx, o.Monitor.Name)
	d := &draft{Origin: o}
	for i := range threads {
		d.threads = append(d.threads, &threads[i])
	}
	return d, err
}

func (d *draft) thread(channel, topic string) *results.Thread {
	for _, thread := range d.threads {
		if thread.Channel == channel && thread.Topic == topic {
			return thread
		}
	}
	thread := &results.Thread{Channel: channel, Monitor: d.Monitor.Name, Topic: topic}
	d.threads = append(d.threads, thread)
	return thread
}

// told lists the channels that hold a topic open, even if the monitor no longer names them,
// or this runner's settings lack them: an id that stayed in a thread would keep its incident open for good.
func (d *draft) told(topic string) []string {
	var channels []string
	for _, thread := range d.threads {
		if thread.Topic == topic && thread.StillOpen != "" {
			channels = append(channels, thread.Channel)
		}
	}
	return channels
}

// addCondition drafts what is news to each channel among the changes of one condition.
func (d *draft) addCondition(ctx context.Context, topic string, changes []alert.Change, now time.Time) {
	listening := d.Settings.Recipients(d.Monitor.Notify)
	for _, channel := range slices.Compact(slices.Sorted(slices.Values(append(d.told(topic), listening...)))) {
		thread := d.thread(channel, topic)
		var opened, missed, resolved, superseded []alert.Change
		open := thread.Open()
		for _, change := range changes {
			switch known := slices.Contains(open, change.AlertID); {
			case change.Event == alert.Opened && !change.Active() && slices.Contains(listening, channel):
				missed = append(missed, change)
			case change.Event == alert.Opened && !known && slices.Contains(listening, channel):
				opened = append(opened, change)
			case change.Event == alert.Resolved && known && change.Resolution == results.ResolvedByWorsening:
				superseded = append(superseded, change)
			case change.Event == alert.Resolved && known:
				resolved = append(resolved, change)
			}
		}
		// An alert that gives way to a worse one is no good news, so the new one's message stands for both.
		if len(opened) == 0 {
			resolved = append(resolved, superseded...)
			superseded = nil
		}
		if len(resolved) > 0 {
			d.add(thread, d.alertMessage(ctx, AlertResolved, resolved, now), nil, alertIDs(resolved))
		}
		if len(missed) > 0 {
			d.addAlone(*thread, d.alertMessage(ctx, AlertMissed, missed, now), alertIDs(missed)...)
		}
		if len(opened) > 0 {
			d.add(thread, d.alertMessage(ctx, AlertOpened, opened, now), alertIDs(opened), alertIDs(superseded))
		}
	}
}

func alertIDs(changes []alert.Change) []string {
	ids := make([]string, len(changes))
	for i, change := range changes {
		ids[i] = change.AlertID
	}
	return ids
}

// add drafts a message that opens some ids in a thread, and closes others.
func (d *draft) add(thread *results.Thread, m *Message, opens, closes []string) {
	about := strings.Join(slices.Concat([]string{thread.Monitor, thread.Topic, m.Event}, opens, closes), "\n")
	open := thread.Open()
	if len(open) == 0 {
		thread.Incident = stableID("inc_", about)
	}
	open = append(slices.DeleteFunc(open, func(id string) bool { return slices.Contains(closes, id) }), opens...)
	thread.StillOpen = strings.Join(open, " ")
	m.ID = stableID("msg_", thread.Channel+"\n"+about)
	m.Incident = thread.Incident
	m.StillOpen = len(open)
	d.append(*thread, m)
}

// addAlone drafts a message that is an incident of its own, with no other message to end it. It leaves its thread as it is.
func (d *draft) addAlone(thread results.Thread, m *Message, ids ...string) {
	about := strings.Join(append([]string{thread.Monitor, thread.Topic, m.Event}, ids...), "\n")
	m.ID = stableID("msg_", thread.Channel+"\n"+about)
	m.Incident = stableID("inc_", about)
	d.append(thread, m)
}

func (d *draft) append(thread results.Thread, m *Message) {
	d.rows = append(d.rows, results.Message{MessageID: m.ID, Thread: thread, Event: m.Event, Project: results.Text(d.Project)})
	d.messages = append(d.messages, m)
}

func (d *draft) queue(ctx context.Context, tx *store.Tx) error {
	for i, m := range d.messages {
		payload, err := json.Marshal(m)
		if err != nil {
			return fmt.Errorf("write the message for %s: %w", d.rows[i].Topic, err)
		}
		d.rows[i].Payload = string(payload)
	}
	return tx.QueueMessages(ctx, d.rows)
}

func stableID(prefix, about string) string {
	sum := sha256.Sum256([]byte(about))
	return fmt.Sprintf("%s%x", prefix, sum[:12])
}
