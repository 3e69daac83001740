package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner"
)

// Run runs a monitor, and does what follows from that: it exports the scores, and once a day closes what
// deleted monitors left open. If the report has mail, the caller should see that Deliver is called.
// The report is never nil, and the error is nil unless the run failed or was interrupted.
func (s *Session) Run(ctx context.Context, m *config.Monitor, options runner.Options) (*runner.Report, error) {
	r := &runner.Runner{
		Project: s.Project, Store: s.store, OpenSource: s.openSource,
		Scoring: s.service.engine, Clock: s.service.Clock, Log: s.service.Log,
	}
	report, err := r.Run(ctx, m, options)
	if options.DryRun || report.Status == results.RunSkipped || ctx.Err() != nil {
		return report, err
	}
	if _, err := export.Scores(ctx, s.store, s.Project.Settings, m.Monitor); err != nil {
		s.service.Log.Error(fmt.Sprintf("%s: the next run will export the rest of the scores: %v", m.Name, err), "monitor", m.Name)
	}
	if endsADay(report) && s.service.mayRetire() && s.RetireAbandoned(ctx, nil) {
		report.HasMail = true
	}
	return report, err
}

// endsADay picks one run a day with no record of the last, so that the others send no statement more.
func endsADay(run *runner.Report) bool {
	return run.From != nil && run.To.Truncate(24*time.Hour).After(*run.From)
}

// mayRetire is true for only the first of the many monitors that end a day together.
func (s *Service) mayRetire() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Clock.Since(s.retiredAt) < time.Hour {
		return false
	}
	s.retiredAt = s.Clock.Now()
	return true
}

// Due picks the scheduled monitors that have not completed a run since their
// latest tick, in one statement. However many ticks were missed, one run
// catches up; and a run that failed or was cut short leaves its monitor due.
// Runs count that are up to skew ahead of now, as other machines' clocks may be.
func (s *Session) Due(ctx context.Context, candidates []*config.Monitor, now time.Time, skew time.Duration) ([]*config.Monitor, error) {
	scheduled := slices.DeleteFunc(slices.Clone(candidates), func(m *config.Monitor) bool { return m.Schedule.Manual() })
	if len(scheduled) == 0 {
		return nil, nil
	}
	ticks := map[string]time.Time{}
	earliest := now
	for _, m := range scheduled {
		ticks[m.Name] = m.Schedule.Latest(now)
		earliest = bucket.Earlier(earliest, ticks[m.Name])
	}
	completed, err := s.store.CompletedRuns(ctx, earliest, now.Add(skew))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(scheduled, func(m *config.Monitor) bool {
		last := completed[m.Name]
		// Another project's run of a monitor of this name must not pass for one of this.
		return !last.AsOf.Before(ticks[m.Name]) && !last.Rivals(s.Project.OwnerOf(m.Monitor), false)
	}), nil
}

// CheckWritable fails if the warehouse answers and takes no write.
func (s *Session) CheckWritable(ctx context.Context) error {
	return s.store.Exclusively(ctx, func(*store.Tx) error { return nil })
}

// Runs lists runs, newest first.
func (s *Session) Runs(ctx context.Context, filter results.RunFilter) ([]results.Run, error) {
	return s.store.BrowseRuns(ctx, filter)
}

// RunByID finds a run that the warehouse has a record of.
func (s *Session) RunByID(ctx context.Context, id string) (results.Run, error) {
	runs, err := s.store.BrowseRuns(ctx, results.RunFilter{RunID: id})
	if len(runs) == 0 {
		return results.Run{}, cmp.Or(err, missing("there is no run %q", id))
	}
	return runs[0], nil
}
