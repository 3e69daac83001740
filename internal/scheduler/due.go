// Package scheduler runs monitors by their cron lines: once for those that are
// due, or for as long as a server is up.
package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/runner"
)

// Due picks the scheduled monitors that have not completed a run since their
// latest tick, in one statement. However many ticks were missed, one run
// catches up; and a run that failed or was cut short leaves its monitor due.
func Due(ctx context.Context, r *runner.Runner, monitors []*config.Monitor, now time.Time) ([]*config.Monitor, error) {
	return due(ctx, r, monitors, now, now)
}

// due counts runs up to a time, which may be ahead of now if other clocks are.
func due(ctx context.Context, r *runner.Runner, monitors []*config.Monitor, now, until time.Time) ([]*config.Monitor, error) {
	scheduled := slices.DeleteFunc(slices.Clone(monitors), func(m *config.Monitor) bool { return m.Schedule.Manual() })
	if len(scheduled) == 0 {
		return nil, nil
	}
	ticks, earliest := map[string]time.Time{}, now
	for _, m := range scheduled {
		ticks[m.Name] = m.Schedule.Latest(now)
		if ticks[m.Name].Before(earliest) {
			earliest = ticks[m.Name]
		}
	}
	completed, err := r.Store.CompletedRuns(ctx, earliest, until)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(scheduled, func(m *config.Monitor) bool {
		last := completed[m.Name]
		// Another project's run of a monitor of this name must not pass for one of this.
		return !last.AsOf.Before(ticks[m.Name]) && !last.Rivals(runner.OwnerOf(r.Project, m.Monitor), false)
	}), nil
}
