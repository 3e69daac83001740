package record

import (
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

// Troubles is a change to one monitor's troubles.
type Troubles struct {
	Project *config.Project
	Monitor *monitors.Monitor
	// Update is given the stored troubles, and returns those that the monitor has now.
	Update func(before []results.Trouble) []results.Trouble
	// ID tells the change's messages from those of another. Ending, if set, is why troubles end that were not mended.
	ID, Ending string
	Now        time.Time
}

// Save replaces the monitor's troubles, queues the messages, and returns the troubles.
func (t Troubles) Save(ctx context.Context, tx *store.Tx) ([]results.Trouble, error) {
	all, err := tx.Troubles(ctx, "")
	if err != nil {
		return nil, err
	}
	p := t.Project
	present := p.MonitorNames()
	change := notify.TroubleChange{ID: t.ID, Ending: t.Ending, Now: t.Now}
	for _, stored := range all {
		switch {
		case stored.Monitor == t.Monitor.Name:
			change.Before = append(change.Before, stored)
		case slices.Contains(present, stored.Monitor):
			change.Others = append(change.Others, stored)
			if soonSeenAgain(p, stored, t.Now) {
				change.Current = append(change.Current, stored)
			}
		}
	}
	change.After = t.Update(change.Before)
	for i := range change.After {
		found := &change.After[i]
		found.Reason = p.Mask(found.Reason)
		found.NextStep = p.Mask(found.NextStep)
		found.Told = t.Monitor.TellsFailures()
		found.SeenAt = t.Now
	}
	if err := tx.ReplaceTroubles(ctx, t.Monitor.Name, change.After); err != nil {
		return nil, err
	}
	return change.After, notify.QueueTroubles(ctx, tx, notify.OriginOf(p, t.Monitor), change)
}

// soonSeenAgain tells whether a trouble was found lately, by a monitor that will soon look again. Only such
// a one is waited for before the end of its cause is told; any other tells anew if it still has the trouble.
func soonSeenAgain(p *config.Project, t results.Trouble, now time.Time) bool {
	const soon = 2 * time.Hour
	m, err := p.Monitor(t.Monitor)
	if err != nil || m.Calendar.Daily || now.Sub(t.SeenAt).Abs() > soon {
		return false
	}
	return m.Schedule.Manual() || m.Schedule.Next(t.SeenAt).Sub(now) <= soon
}

// BrokenFile is the trouble of one of the project's monitors whose file has mistakes.
func BrokenFile(p *config.Project, monitor string, now time.Time) results.Trouble {
	return health.BrokenFile(p.Place(), monitor, p.Mask(p.Broken[monitor].Error()), now)
}
