package results

import (
	"strings"
	"time"
)

// The values of Message.State.
const (
	MessagePending   = "pending"
	MessageRefused   = "refused" // the channel answered no; it is still tried
	MessageSent      = "sent"
	MessageAbandoned = "abandoned"
)

// Thread is what one channel has been told of one topic of a monitor.
type Thread struct {
	Channel string `db:"channel" json:"channel"`
	Monitor string `db:"monitor" json:"monitor"`
	Topic   string `db:"topic" json:"topic"`
	// Incident is the same from the message that opens the topic to the one that closes it.
	Incident string `db:"incident" json:"incident"`
	// StillOpen has, between spaces, the ids that were announced and not yet resolved.
	StillOpen string `db:"still_open" json:"-"`
}

// Open lists the ids in StillOpen.
func (t Thread) Open() []string { return strings.Fields(t.StillOpen) }

// Message is a row of outbox, with its thread as the message leaves it.
type Message struct {
	MessageID string `db:"message_id" json:"message_id"`
	Thread
	Event     string    `db:"event" json:"event"`
	Payload   string    `db:"payload" json:"-"`
	State     string    `db:"state" json:"state"`
	Attempts  int       `db:"attempts" json:"attempts"`
	LastError Text      `db:"last_error" json:"last_error"`
	CreatedAt time.Time `db:"created_at" json:"created_at"`
	// Project queued the message, and so knows what its channel's name means.
	Project Text `db:"project" json:"-"`
	// HeldUntil forbids sending: a runner is at it, or the channel asked for a pause.
	HeldUntil time.Time `db:"held_until" json:"-"`
	// RetryAt is when a server tries again unasked.
	RetryAt time.Time `db:"retry_at" json:"retry_at"`
	// ReadAt is the warehouse's clock, which the times above go by.
	ReadAt time.Time `db:"read_at" json:"-"`
}
