package service

import (
	"context"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

const day = 24 * time.Hour

// Period is a stretch of results to show. Unless told where, it ends with the
// newest results, so that a backfill or a stalled monitor does not look empty.
type Period struct {
	// Range has a zero for each end that was not given, until the period is settled.
	bucket.Range
	// Wanted is its length, if its start was not given.
	Wanted   time.Duration
	Calendar bucket.Calendar
}

// Settle fills in a period's ends from some monitors' newest bucket. If it would then
// hold nothing but empty buckets, it ends with their newest units.
func (s *Session) Settle(ctx context.Context, p *Period, monitors ...string) error {
	if !p.End.IsZero() {
		p.EndAt(time.Time{}, s.Now())
		return nil
	}
	newest, err := s.store.NewestBucket(ctx, monitors, false)
	if err != nil || newest == nil {
		p.EndAt(time.Time{}, s.Now())
		return err
	}
	if p.Start.IsZero() {
		withUnits, err := s.store.NewestBucket(ctx, monitors, true)
		if err != nil {
			return err
		}
		if withUnits != nil && newest.Sub(*withUnits) >= p.Wanted {
			newest = withUnits
		}
	}
	p.EndAt(p.Calendar.At(*newest).End, s.Now())
	return nil
}

// SettleOnAll fills in a period's ends from where the newest results of any monitor end, and returns their statuses.
func (s *Session) SettleOnAll(ctx context.Context, p *Period) ([]MonitorStatus, error) {
	statuses, err := s.Status(ctx, s.Now())
	var newest time.Time
	for _, status := range statuses {
		if status.PublishedUntil != nil {
			newest = bucket.Later(newest, *status.PublishedUntil)
		}
	}
	p.EndAt(newest, s.Now())
	return statuses, err
}

// EndAt fills in the ends that were not given. Newest is where the results end, or zero.
func (p *Period) EndAt(newest, now time.Time) {
	if p.End.IsZero() {
		p.End = newest
		if !newest.After(p.Start) {
			p.End = p.Calendar.At(bucket.Later(now, p.Start)).End
		}
	}
	if p.Start.IsZero() {
		// The slack keeps a change of the clocks from adding a day.
		slack := time.Duration(0)
		if p.Calendar.Daily {
			slack = 2 * time.Hour
		}
		p.Start = p.Calendar.At(p.End.Add(slack - p.Wanted)).Start
	}
}

// pointsInTrend makes a week's steps four hours each.
const pointsInTrend = 42

// TrendSteps cuts the period into enough steps for a small line.
func (p Period) TrendSteps() results.Steps {
	unit := time.Hour
	if p.Calendar.Daily || p.Length() >= 30*day {
		unit = day
	}
	return results.Steps{Origin: p.Start, Width: max(unit, (p.Length() / pointsInTrend).Round(unit))}
}
