package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/runner/plan"
)

const (
	// recentStretch is how far back late rows are looked for.
	recentStretch = 7 * 24 * time.Hour
	// lateTimeout keeps a source that is locked or slow from holding up the status of every monitor.
	lateTimeout  = 10 * time.Second
	agentsAtOnce = 4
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

// findLateRows looks in the newest buckets that are past lookback, and has an entry for each
// monitor with late rows. Monitors with the same agent and buckets share one count of the source.
func (s *Session) findLateRows(ctx context.Context, statuses []MonitorStatus, now time.Time) (map[string]*LateRows, error) {
	windows := map[string]bucket.Range{}
	alike := map[[3]string][]*config.Monitor{}
	for _, status := range statuses {
		if m, err := s.Project.Monitor(status.Monitor); err == nil && status.PublishedUntil != nil {
			edge := plan.LookbackEdge(m.Monitor, now)
			key := [3]string{m.Agent, m.Bucket, m.Timezone}
			windows[m.Name] = bucket.Range{Start: bucket.Earlier(edge, *status.PublishedUntil).Add(-recentStretch), End: edge}
			alike[key] = append(alike[key], m)
		}
	}
	settled, err := s.store.DoneBuckets(ctx, windows)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lateTimeout)
	defer cancel()
	// Side by side, so that a source which does not answer costs the other agents nothing.
	late := map[string]*LateRows{}
	var mu sync.Mutex
	var counting errgroup.Group
	counting.SetLimit(agentsAtOnce)
	for _, group := range alike {
		counting.Go(func() error {
			found, failure := s.countLateRows(ctx, group, settled)
			if failure != nil && ctx.Err() != nil {
				failure = fmt.Errorf("its source did not answer within %s", lateTimeout)
			}
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(late, found)
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("agent %s: %w", group[0].Agent, failure))
			}
			return nil
		})
	}
	_ = counting.Wait() // the failures are in err
	return late, err
}

func (s *Session) countLateRows(ctx context.Context, alike []*config.Monitor, settled map[string][]results.Bucket) (map[string]*LateRows, error) {
	ranges := map[bucket.Range]bool{}
	for _, m := range alike {
		for _, b := range settled[m.Name] {
			ranges[b.Range()] = true
		}
	}
	// A bucket from before a change of size or zone cannot be counted again.
	maps.DeleteFunc(ranges, func(b bucket.Range, _ bool) bool { return alike[0].Calendar.At(b.Start) != b })
	reader, err := s.sources().Reader(ctx, alike[0])
	if err != nil {
		return nil, err
	}
	late := map[string]*LateRows{}
	census, err := reader.Census(ctx, slices.SortedFunc(maps.Keys(ranges), bucket.ByStart), nil)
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
	return late, err
}
