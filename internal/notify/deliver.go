package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

const (
	// A runner gives up on a message well before its claim ends, so that two never send it.
	sendWindow = 20 * time.Second
	claimTime  = 30 * time.Second
	// stopGrace lets a message in flight finish when the program is told to stop.
	stopGrace = 3 * time.Second

	firstRetry   = 5 * time.Second
	slowestRetry = 15 * time.Minute
	// A refusal is often a URL or key that someone will mend, so it too is tried for a long time.
	refusalPatience = 7 * 24 * time.Hour
)

// Sender empties the outbox. Any number may work at once, in any processes.
type Sender struct {
	Store    *store.Store // not pinned
	Settings *monitors.Settings
	// Project is the one whose channels Settings has, and Agents has the agent of each of its monitors.
	Project string
	Agents  map[string]string
	// BackOff leaves a failed message until its time to retry. A command that
	// runs once cannot come back for it, and so tries everything.
	BackOff bool
}

// Deliver sends what is waiting: channels side by side, and each one's messages
// in order. It returns how soon more can be sent, or 0 if nothing is left. Its
// error says what stays in the outbox and why, and holds no secret.
func (c Sender) Deliver(ctx context.Context) (again time.Duration, err error) {
	waiting, err := c.Store.Undelivered(ctx)
	if err != nil {
		return firstRetry, errors.New(c.Settings.Scrub(err.Error()))
	}
	rounds := map[string]*round{}
	var working sync.WaitGroup
	for _, m := range waiting {
		if rounds[m.Channel] == nil && c.owns(m) {
			r := &round{Sender: c, name: m.Channel, stuck: map[[2]string]bool{}}
			rounds[m.Channel] = r
			working.Go(func() { r.run(ctx, waiting) })
		}
	}
	working.Wait()
	for _, name := range slices.Sorted(maps.Keys(rounds)) {
		r := rounds[name]
		if r.again > 0 {
			again = min(cmp.Or(again, r.again), r.again)
		}
		if r.err != nil {
			err = errors.Join(err, fmt.Errorf("channel %s: %s", name, c.Settings.Scrub(r.err.Error())))
		}
	}
	return again, err
}

// owns tells whether a message is this project's to send. Another project on the schema may have a channel of the same name.
func (c Sender) owns(row results.Message) bool {
	if row.Project == "" || string(row.Project) == c.Project {
		return true
	}
	// The project may have moved, or have runners in several folders.
	agent, known := c.Agents[row.Monitor]
	var m Message
	return known && json.Unmarshal([]byte(row.Payload), &m) == nil && m.Agent == agent
}

// round is one sender's pass over one channel's messages.
type round struct {
	Sender
	name string
	// stuck has the monitors' topics whose first message was refused; others may pass it.
	stuck map[[2]string]bool
	again time.Duration
	err   error
}

// run looks again after sending, for messages that other senders left to this one meanwhile.
func (r *round) run(ctx context.Context, waiting []results.Message) {
	r.err = r.Settings.Unset("channels." + r.name)
	if r.err != nil {
		return
	}
	for r.work(ctx, waiting) {
		var err error
		waiting, err = r.Store.Undelivered(ctx)
		if err != nil {
			r.note(firstRetry, err)
			return
		}
	}
}

func (r *round) note(again time.Duration, err error) {
	if again > 0 {
		r.again = min(cmp.Or(r.again, again), again)
	}
	r.err = cmp.Or(r.err, err)
}

// work goes through the channel's messages in order, and stops at the first
// that it cannot send: that is what keeps a resolve behind its open. It returns
// true if it tried some and reached the end.
func (r *round) work(ctx context.Context, waiting []results.Message) (tried bool) {
	for _, m := range waiting {
		topic := [2]string{m.Monitor, m.Topic}
		if m.Channel != r.name || r.stuck[topic] || !r.owns(m) {
			continue
		}
		state := m.State
		wait := m.HeldUntil.Sub(m.ReadAt)
		if r.BackOff {
			wait = max(wait, m.RetryAt.Sub(m.ReadAt))
		}
		if wait > 0 {
			r.note(wait, nil)
		} else {
			state = r.attempt(ctx, &m)
			tried = true
		}
		if state == results.MessagePending {
			return false
		}
		r.stuck[topic] = state == results.MessageRefused
	}
	return tried
}

// attempt claims and sends one message, and returns the state that it is left in.
func (r *round) attempt(ctx context.Context, m *results.Message) string {
	// The window opens before the claim, so a runner that is paused past its claim wakes too late to send.
	window, closeWindow := context.WithTimeout(context.WithoutCancel(ctx), sendWindow)
	defer closeWindow()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, closeWindow) })()
	if ctx.Err() != nil {
		return results.MessagePending
	}
	if claimed, err := r.Store.ClaimMessage(window, m, claimTime); !claimed {
		r.note(claimTime, err)
		return results.MessagePending
	}
	outcome := r.outcome(m, r.send(window, m))
	settling, cancel := context.WithTimeout(context.WithoutCancel(ctx), claimTime)
	defer cancel()
	if err := r.Store.SettleMessage(settling, m, outcome); err != nil {
		r.note(claimTime, err)
		return results.MessagePending
	}
	if outcome.Error != "" {
		fate := map[string]string{results.MessageSent: "the others got the message", results.MessageAbandoned: "the message is abandoned"}[outcome.State]
		r.note(outcome.Retry, fmt.Errorf("%s; %s", outcome.Error, cmp.Or(fate, "the message stays in the outbox")))
	}
	return outcome.State
}

func (r *round) send(window context.Context, row *results.Message) error {
	var m Message
	c, err := open(r.Settings, r.name)
	if err == nil {
		err = json.Unmarshal([]byte(row.Payload), &m)
	}
	if err != nil {
		return answer{text: err.Error(), refused: true}
	}
	if deadline, _ := window.Deadline(); time.Until(deadline) < time.Second {
		return errors.New("the runner was held up before it could send")
	}
	return sendPatiently(window, c, &m)
}

func (r *round) outcome(m *results.Message, err error) store.Outcome {
	if err == nil {
		return store.Outcome{State: results.MessageSent}
	}
	said, _ := errors.AsType[answer](err)
	outcome := store.Outcome{State: results.MessagePending, Error: r.Settings.Scrub(err.Error())}
	switch {
	case said.partly:
		outcome.State = results.MessageSent
		return outcome
	case said.gone, said.refused && m.State == results.MessageRefused && m.ReadAt.Sub(m.CreatedAt) > refusalPatience:
		outcome.State = results.MessageAbandoned
		return outcome
	case said.refused:
		outcome.State = results.MessageRefused
	}
	outcome.Hold = said.pause
	outcome.Retry = max(said.pause, min(firstRetry<<min(m.Attempts-1, 10), slowestRetry))
	return outcome
}
