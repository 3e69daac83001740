package compile

import "time"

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

// newStatisticsRow returns a row to scan into, with a place for each check that covers every unit.
func (b *Batch) newStatisticsRow() (*Statistics, []CheckStatistics, scanTargets) {
	s := &Statistics{SegmentValues: map[string]string{}, Checks: map[string]CheckStatistics{}}
	targets := scanTargets{&s.BucketStart}
	if len(b.query.segments) > 0 {
		targets = append(targets, nullAsZero(&s.Segment))
	}
	targets = append(targets, &s.InWindow, &s.Population)
	for _, segment := range b.query.segments {
		targets = append(targets, whenSet(func(value string) { s.SegmentValues[segment.Name] = value }))
	}
	checks := b.query.checksOn(false)
	described := make([]CheckStatistics, len(checks))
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
	return s, described, targets
}

func (b *Batch) statisticsWidth() int {
	_, _, targets := b.newStatisticsRow()
	return len(targets)
}

func (b *Batch) readStatistics(scan func(scanTargets) error, use func(*Statistics) error) error {
	s, described, targets := b.newStatisticsRow()
	if err := scan(targets); err != nil {
		return err
	}
	s.BucketStart = s.BucketStart.UTC()
	if s.Segment == "" || s.Segment == OtherSegment {
		clear(s.SegmentValues)
	}
	for i, check := range b.query.checksOn(false) {
		s.Checks[check.Name] = described[i]
	}
	return use(s)
}
