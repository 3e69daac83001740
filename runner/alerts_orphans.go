package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

const (
	// abandonedAfter is how long past its due run a monitor may still be some other runner's.
	abandonedAfter = 7 * 24 * time.Hour
	// manualInterval is how often a monitor with no schedule is taken to be run.
	manualInterval = 28 * 24 * time.Hour
)

// Orphan is a monitor that has no file in this project, and has left alerts or failures open.
// It was deleted or renamed, or else it is another runner's.
type Orphan struct {
	results.Leftovers
	// Due is when any runner that has its file would run it next.
	Due time.Time
}

// Orphans lists them, by name, in one statement.
func (r *Runner) Orphans(ctx context.Context) ([]Orphan, error) {
	found, err := r.Store.Leftovers(ctx, r.monitorNames(), slices.Collect(maps.Keys(r.Project.Settings.Channels)))
	orphans := make([]Orphan, len(found))
	for i, left := range found {
		orphans[i] = Orphan{left, left.LastRun.Add(manualInterval)}
		if schedule := orphans[i].definition().Schedule; !schedule.Manual() {
			orphans[i].Due = schedule.Next(left.LastRun)
		}
	}
	return orphans, err
}

// definition is as much of the monitor as the warehouse remembers.
func (o Orphan) definition() *monitors.Monitor {
	return rememberedMonitor(o.Monitor, string(o.Definition))
}

func (o Orphan) status(standing results.Standing) MonitorStatus {
	return MonitorStatus{
		Monitor: o.Monitor, OpenAlerts: o.OpenAlerts, LastRun: standing.LastRun, PublishedUntil: standing.PublishedUntil,
		Health: health.Health{
			State:  health.NoFile,
			Reason: fmt.Sprintf("It has no file here, and last ran at %s.", o.LastRun.Format(time.RFC3339)),
			NextStep: fmt.Sprintf("If it was deleted or renamed, `assay alerts retire %s` closes what it left open; unless another runner runs it, that happens by itself after %s.",
				o.Monitor, o.Due.Add(abandonedAfter).Format(time.DateOnly)),
			Troubles: []results.Trouble{},
		},
	}
}

// RetireAbandoned retires the orphans that no runner has run for long, and names them. For
// those in sawGo, whose files this process saw disappear, one missed run is enough.
func (r *Runner) RetireAbandoned(ctx context.Context, sawGo []string, now time.Time) (retired []string, err error) {
	// A file that does not load could be any monitor's, and a folder with none may just not be mounted.
	if len(r.Project.Broken) > 0 || len(r.Project.Monitors) == 0 {
		return nil, nil
	}
	orphans, err := r.Orphans(ctx)
	for _, o := range orphans {
		if late := now.Sub(o.Due); late > abandonedAfter || late > health.OverdueAfter && slices.Contains(sawGo, o.Monitor) {
			if err := r.Retire(ctx, o, now); err != nil {
				return retired, fmt.Errorf("close the alerts of %s, whose file is gone: %w", o.Monitor, err)
			}
			retired = append(retired, o.Monitor)
		}
	}
	return retired, err
}

// Retire resolves an orphan's alerts, and queues the end of all that channels hold open for it.
func (r *Runner) Retire(ctx context.Context, o Orphan, now time.Time) error {
	const why = "Closed, because the monitor is gone."
	m := o.definition()
	if _, err := r.resolveActive(ctx, r.Store, m, results.ResolvedByRetiring, time.Time{}, now); err != nil {
		return err
	}
	return r.Store.Exclusively(ctx, func(tx *store.Store) error {
		if err := notify.QueueEndings(ctx, tx, Origin(r.Project, m), why, now); err != nil {
			return err
		}
		_, err := r.updateTroubles(ctx, tx, m, notify.TroubleChange{Ending: why, Now: now}, func([]results.Trouble) []results.Trouble { return nil })
		return err
	})
}
