package store

import (
	"context"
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

// QueueMessages adds messages to the outbox, to be sent in the order given.
func (s *Store) QueueMessages(ctx context.Context, messages []Message) error {
	if len(messages) == 0 {
		return nil
	}
	_, err := s.exec(ctx, "queue messages", messages)
	return err
}

// OpenThreads lists the conditions of a monitor that channels have been told are breached, and not yet that it is over.
func (s *Store) OpenThreads(ctx context.Context, monitor string) ([]Thread, error) {
	return selectAll[Thread](ctx, s, "open threads", monitor)
}

// LastMessages gives the thread and payload of each channel's newest message on some topics, from any monitor.
func (s *Store) LastMessages(ctx context.Context, topics []string) ([]Message, error) {
	return selectAll[Message](ctx, s, "last messages", topics)
}

// Undelivered lists the messages that wait to be sent, oldest first.
func (s *Store) Undelivered(ctx context.Context) ([]Message, error) {
	return selectAll[Message](ctx, s, "undelivered messages", nil)
}

// ClaimMessage keeps other runners from a message for a time, and counts an
// attempt. It returns false if one of them has had it since it was read.
func (s *Store) ClaimMessage(ctx context.Context, m *Message, hold time.Duration) (bool, error) {
	claimed, err := s.exec(ctx, "claim message", struct {
		*Message
		Hold time.Duration
	}{m, hold})
	if claimed == 0 && (err == nil || s.Conflicted(err)) {
		return false, nil
	}
	m.Attempts++
	return err == nil, err
}

// Outcome is how an attempt to send ended.
type Outcome struct {
	State, Error string
	// Hold and Retry set HeldUntil and RetryAt, from now.
	Hold, Retry time.Duration
}

// SettleMessage ends a claim.
func (s *Store) SettleMessage(ctx context.Context, m *Message, outcome Outcome) error {
	_, err := s.exec(ctx, "settle message", struct {
		MessageID string
		Attempts  int
		Outcome
	}{m.MessageID, m.Attempts, outcome})
	return err
}
