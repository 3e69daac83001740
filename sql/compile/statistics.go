package compile

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"
)

// Statistics describes every unit of a bucket, or of one of its segments.
type Statistics struct {
	BucketStart time.Time
	// Segment is empty for the whole bucket.
	Segment string
	// SegmentValues has a value for each of the monitor's segment fields that is not NULL.
	SegmentValues        map[string]string
	InWindow, Population int64
	// Checks holds the checks that cover every unit, by name.
	Checks map[string]CheckStatistics
}

// CheckStatistics describes a check's values. For a check that is not Numeric,
// and when nothing was scored, only the counts are set.
type CheckStatistics struct {
	Scored, Passed int64
	// Errors counts the units on which the warehouse could not compute the check.
	Errors                          int64
	Sum, Stddev, Min, Max, P50, P95 float64
}

// ReadStatistics passes on a row for each bucket that has units, and for each of its segments.
func (b *Batch) ReadStatistics(ctx context.Context, conn Connection, use func(*Statistics) error) error {
	segments := b.query.segments
	checks := b.query.checksOn(false)
	return conn.Each(ctx, b.Statistics(), func(rows *sqlx.Rows) error {
		s := &Statistics{SegmentValues: map[string]string{}, Checks: map[string]CheckStatistics{}}
		described := make([]CheckStatistics, len(checks))
		targets := scanTargets{&s.BucketStart}
		if len(segments) > 0 {
			targets = append(targets, nullAsZero(&s.Segment))
		}
		targets = append(targets, &s.InWindow, &s.Population)
		for _, segment := range segments {
			targets = append(targets, whenSet(func(value string) { s.SegmentValues[segment.Name] = value }))
		}
		for i, check := range checks {
			c := &described[i]
			targets = append(targets, &c.Scored, &c.Passed)
			if check.fault != nil {
				targets = append(targets, &c.Errors)
			}
			if check.Numeric {
				for _, number := range []*float64{&c.Sum, &c.Stddev, &c.Min, &c.Max, &c.P50, &c.P95} {
					targets = append(targets, nullAsZero(number))
				}
			}
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		s.BucketStart = s.BucketStart.UTC()
		if s.Segment == "" || s.Segment == OtherSegment {
			clear(s.SegmentValues)
		}
		for i, check := range checks {
			s.Checks[check.Name] = described[i]
		}
		return use(s)
	})
}
