// Package record writes a change to alerts or troubles together with the messages that tell of it, in one
// exclusive transaction. So a crash can neither lose a message nor send one about something that is not stored.
// Runs and people change alerts through the same functions.
package record

import (
	"context"
	"time"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

// Alerts is a change to some of one monitor's alerts.
type Alerts struct {
	// Write are the rows to write. Those that are among Read must still be as they were then.
	Write, Read []results.Alert
	// Changes are what people should hear of.
	Changes []alert.Change
	Now     time.Time
}

// Save writes the alerts and queues their messages. Its error may be store.ErrAlertChanged.
func (a Alerts) Save(ctx context.Context, tx *store.Tx, origin notify.Origin) error {
	if err := tx.SaveAlerts(ctx, a.Write, a.Read); err != nil {
		return err
	}
	return notify.QueueAlerts(ctx, tx, origin, a.Changes, a.Now)
}

// Resolution ends some of a monitor's active alerts.
type Resolution struct {
	// Reason is one of the ResolvedBy values.
	Reason results.Text
	// ID, unless empty, is the only alert to end. From, unless zero, spares those that began earlier.
	ID        string
	From, Now time.Time
}

// Resolve ends the alerts, and queues a message for whoever heard each open.
func Resolve(ctx context.Context, s *store.Store, origin notify.Origin, r Resolution) ([]alert.Change, error) {
	var changes []alert.Change
	resolve := func(tx *store.Tx) error {
		read, err := tx.Alerts(ctx, results.AlertFilter{ID: r.ID, Monitor: origin.Monitor.Name, Active: true})
		if err != nil {
			return err
		}
		resolved := Alerts{Read: read, Now: r.Now}
		for _, a := range read {
			if !a.FirstBucket.Before(r.From) {
				a.Resolve(r.Reason, r.Now)
				resolved.Write = append(resolved.Write, a)
				resolved.Changes = append(resolved.Changes, alert.Change{Event: alert.Resolved, Alert: a, Send: a.Notified})
			}
		}
		changes = resolved.Changes
		return resolved.Save(ctx, tx, origin)
	}
	err := store.RetryAlertChange(func() error { return s.Exclusively(ctx, resolve) })
	return changes, err
}
