package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/results"
)

// QueueMessages adds messages to the outbox, to be sent in the order given.
func (tx *Tx) QueueMessages(ctx context.Context, messages []results.Message) error {
	if len(messages) == 0 {
		return nil
	}
	_, err := tx.exec(ctx, "queue messages", messages)
	return err
}

// OpenThreads lists the conditions of a monitor that channels have been told are breached, and not yet that it is over.
func (tx *Tx) OpenThreads(ctx context.Context, monitor string) ([]results.Thread, error) {
	return selectAll[results.Thread](ctx, tx, "open threads", monitor)
}

// LastMessages gives the thread and payload of each channel's newest message on some topics, from any monitor.
func (tx *Tx) LastMessages(ctx context.Context, topics []string) ([]results.Message, error) {
	return selectAll[results.Message](ctx, tx, "last messages", topics)
}

// Undelivered lists the messages that wait to be sent, oldest first.
func (s *Store) Undelivered(ctx context.Context) ([]results.Message, error) {
	return selectAll[results.Message](ctx, s, "undelivered messages", nil)
}

// ClaimMessage keeps other runners from a message for a time, and counts an
// attempt. It returns false if one of them has had it since it was read.
func (s *Store) ClaimMessage(ctx context.Context, m *results.Message, hold time.Duration) (bool, error) {
	claimed, err := s.exec(ctx, "claim message", struct {
		*results.Message
		Hold time.Duration
	}{m, hold})
	if claimed == 0 && (err == nil || s.Warehouse.Conflicted(err)) {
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
func (s *Store) SettleMessage(ctx context.Context, m *results.Message, outcome Outcome) error {
	_, err := s.exec(ctx, "settle message", struct {
		MessageID string
		Attempts  int
		Outcome
	}{m.MessageID, m.Attempts, outcome})
	return err
}
