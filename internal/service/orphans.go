package service

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/record"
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

// orphan is a monitor that has no file in this project, and has left alerts or failures open.
// It was deleted or renamed, or else it is another runner's.
type orphan struct {
	results.Leftovers
	// Due is when any runner that has its file would run it next.
	Due time.Time
}

// orphans lists them, by name, in one statement.
func (s *Session) orphans(ctx context.Context) ([]orphan, error) {
	found, err := s.store.Leftovers(ctx, s.Project.MonitorNames(), slices.Collect(maps.Keys(s.Project.Settings.Channels)))
	orphans := make([]orphan, len(found))
	for i, left := range found {
		orphans[i] = orphan{left, left.LastRun.Add(manualInterval)}
		if schedule := orphans[i].definition().Schedule; !schedule.Manual() {
			orphans[i].Due = schedule.Next(left.LastRun)
		}
	}
	return orphans, err
}

// definition is as much of the monitor as the warehouse remembers.
func (o orphan) definition() *monitors.Monitor {
	return monitors.Remembered(o.Monitor, string(o.Definition))
}

func (o orphan) status(standing results.Standing) MonitorStatus {
	status := newStatus(o.Monitor)
	status.OpenAlerts = o.OpenAlerts
	status.LastRun = standing.LastRun
	status.PublishedUntil = standing.PublishedUntil
	status.Health = health.Health{
		State:  health.NoFile,
		Reason: fmt.Sprintf("It has no file here, and last ran at %s.", o.LastRun.Format(time.RFC3339)),
		NextStep: fmt.Sprintf("If it was deleted or renamed, `assay alerts retire %s` closes what it left open; unless another runner runs it, that happens by itself after %s.",
			o.Monitor, o.Due.Add(abandonedAfter).Format(time.DateOnly)),
		Troubles: []results.Trouble{},
	}
	return status
}

// RetireAbandoned retires the orphans that no runner has run for long, and tells whether there were any.
// For those in sawGo, whose files this process saw disappear, one missed run is enough. It logs what it does.
func (s *Session) RetireAbandoned(ctx context.Context, sawGo []string) (retired bool) {
	// A file that does not load could be any monitor's, and a folder with none may just not be mounted.
	if len(s.Project.Broken) > 0 || len(s.Project.Monitors) == 0 {
		return false
	}
	log := s.service.Log
	orphans, err := s.orphans(ctx)
	if err != nil && ctx.Err() == nil {
		log.Error(fmt.Sprintf("cannot look for the alerts of deleted monitors: %v", err))
	}
	for _, o := range orphans {
		late := s.Now().Sub(o.Due)
		abandoned := late > abandonedAfter || late > health.OverdueAfter && slices.Contains(sawGo, o.Monitor)
		if !abandoned {
			continue
		}
		if err := s.retire(ctx, o); err != nil {
			log.Error(fmt.Sprintf("cannot close the alerts of %s, whose file is gone: %v", o.Monitor, err), "monitor", o.Monitor)
			continue
		}
		log.Info(o.Monitor+": its file is gone and nobody runs it, so its alerts are closed.", "monitor", o.Monitor)
		retired = true
	}
	return retired
}

// Retire closes what a deleted monitor has left open, and returns how many alerts that was.
func (s *Session) Retire(ctx context.Context, name string) (int, error) {
	if _, err := s.Project.Monitor(name); err == nil || s.Project.Broken[name] != nil {
		return 0, invalid("%s still has a file; delete that first, or use `assay alerts resolve`", name)
	}
	orphans, err := s.orphans(ctx)
	if err != nil {
		return 0, err
	}
	for _, o := range orphans {
		if o.Monitor == name {
			return o.OpenAlerts, s.retire(ctx, o)
		}
	}
	return 0, missing("no deleted monitor called %q has anything open; `assay status` lists those that have", name)
}

// retire resolves an orphan's alerts, and queues the end of all that channels hold open for it.
func (s *Session) retire(ctx context.Context, o orphan) error {
	const why = "Closed, because the monitor is gone."
	now := s.Now()
	m := o.definition()
	origin := notify.OriginOf(s.Project, m)
	if _, err := record.Resolve(ctx, s.store, origin, record.Resolution{Reason: results.ResolvedByRetiring, Now: now}); err != nil {
		return err
	}
	none := func([]results.Trouble) []results.Trouble { return nil }
	return s.store.Exclusively(ctx, func(tx *store.Tx) error {
		if err := notify.QueueEndings(ctx, tx, origin, why, now); err != nil {
			return err
		}
		_, err := record.Troubles{Project: s.Project, Monitor: m, Update: none, Ending: why, Now: now}.Save(ctx, tx)
		return err
	})
}
