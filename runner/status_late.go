package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
)

const (
	// recentStretch is how far back late rows are looked for.
	recentStretch = 7 * 24 * time.Hour
	// latePatience keeps a source that is locked or slow from holding up the status of every monitor.
	latePatience = 10 * time.Second
)

// LateRows are source rows that came after their bucket had left lookback.
type LateRows struct {
	Rows int64 `json:"rows"`
	// From and To are the backfill that would take them in.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (l LateRows) String() string {
	return fmt.Sprintf("%d rows came too late to be counted; `assay run --from %s --to %s` takes them in", l.Rows, l.From.Format(time.RFC3339), l.To.Format(time.RFC3339))
}

// FindLateRows looks in the newest buckets that are past lookback, and has an entry for each
// monitor with late rows. Monitors with the same agent and buckets share one count of the source.
func (r *Runner) FindLateRows(ctx context.Context, statuses []MonitorStatus, now time.Time) (map[string]*LateRows, error) {
	windows, alike := map[string]bucket.Range{}, map[[3]string][]*config.Monitor{}
	for _, status := range statuses {
		if m, err := r.Project.Monitor(status.Monitor); err == nil && status.PublishedUntil != nil {
			edge := lookbackEdge(m.Monitor, now)
			key := [3]string{m.Agent, m.Bucket, m.Timezone}
			windows[m.Name] = bucket.Range{Start: bucket.Earlier(edge, *status.PublishedUntil).Add(-recentStretch), End: edge}
			alike[key] = append(alike[key], m)
		}
	}
	settled, err := r.Store.DoneBuckets(ctx, windows)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, latePatience)
	defer cancel()
	late := map[string]*LateRows{}
	for key, group := range alike {
		if failure := r.countLateRows(ctx, group, settled, late); failure != nil {
			if ctx.Err() != nil { // no time is left for the other agents
				return late, errors.Join(err, fmt.Errorf("agent %s: its source did not answer within %s", key[0], latePatience))
			}
			err = errors.Join(err, fmt.Errorf("agent %s: %w", key[0], failure))
		}
	}
	return late, err
}

func (r *Runner) countLateRows(ctx context.Context, alike []*config.Monitor, settled map[string][]results.Bucket, late map[string]*LateRows) error {
	ranges := map[bucket.Range]bool{}
	for _, m := range alike {
		for _, b := range settled[m.Name] {
			ranges[b.Range()] = true
		}
	}
	// A bucket from before a change of size or zone cannot be counted again.
	maps.DeleteFunc(ranges, func(b bucket.Range, _ bool) bool { return alike[0].Calendar.At(b.Start) != b })
	query, err := r.compile(ctx, r.Store, alike[0], nil)
	if err != nil {
		return err
	}
	census, err := takeCensus(ctx, r.Store, query, slices.SortedFunc(maps.Keys(ranges), bucket.ByStart), nil)
	for _, m := range alike {
		for _, b := range settled[m.Name] {
			if extra := census[b.Start].SourceRows - b.SourceRows; extra > 0 && ranges[b.Range()] {
				if late[m.Name] == nil {
					late[m.Name] = &LateRows{From: b.Start, To: b.End}
				}
				l := late[m.Name]
				l.Rows += extra
				l.From = bucket.Earlier(l.From, b.Start)
				l.To = bucket.Later(l.To, b.End)
			}
		}
	}
	return err
}
