// Package bucket does the arithmetic of hours and days in a time zone.
package bucket

import (
	"slices"
	"time"
)

// Range is the instants from Start up to but not including End, in UTC.
// A bucket is a Range.
type Range struct{ Start, End time.Time }

// Contains tells whether an instant is in the range.
func (r Range) Contains(t time.Time) bool { return !t.Before(r.Start) && t.Before(r.End) }

// Length is how long the range lasts.
func (r Range) Length() time.Duration { return r.End.Sub(r.Start) }

// Calendar cuts time into the hours or days of a zone. A repeated hour is two
// buckets, and a day lasts as long as its date does.
type Calendar struct {
	Daily bool
	Zone  *time.Location
}

// At returns the bucket that holds an instant.
func (c Calendar) At(t time.Time) Range { return Range{c.start(t), c.end(t)} }

// Before returns the last bucket that ends at or before an instant.
func (c Calendar) Before(t time.Time) Range { return c.At(c.start(t).Add(-time.Second)) }

// Between lists, oldest first, the buckets that start in a range.
func (c Calendar) Between(from, to time.Time) []Range {
	var buckets []Range
	for b := c.At(from); b.Start.Before(to); b = (Range{b.End, c.end(b.End)}) {
		if !b.Start.Before(from) {
			buckets = append(buckets, b)
		}
	}
	return buckets
}

// steady returns the bucket that would hold t if its offset from UTC never changed.
func (c Calendar) steady(t time.Time) Range {
	width := time.Hour
	if c.Daily {
		width = 24 * time.Hour
	}
	_, seconds := t.In(c.Zone).Zone()
	offset := time.Duration(seconds) * time.Second
	start := t.Add(offset).Truncate(width).Add(-offset).UTC()
	return Range{start, start.Add(width)}
}

// continues tells whether one bucket runs on across a change of the clocks.
func (c Calendar) continues(change time.Time) bool {
	return c.Daily && change.In(c.Zone).YearDay() == change.Add(-time.Second).In(c.Zone).YearDay()
}

func (c Calendar) start(t time.Time) time.Time {
	start := c.steady(t).Start
	change, _ := t.In(c.Zone).ZoneBounds()
	switch {
	case change.IsZero() || change.Before(start):
		return start
	case c.continues(change):
		return c.start(change.Add(-time.Second))
	}
	return change.UTC()
}

func (c Calendar) end(t time.Time) time.Time {
	end := c.steady(t).End
	_, change := t.In(c.Zone).ZoneBounds()
	switch {
	case !change.After(t) || change.After(end):
		return end
	case c.continues(change):
		return c.end(change)
	}
	return change.UTC()
}

// Merge joins ranges that touch or overlap, and sorts them.
func Merge(ranges []Range) []Range {
	var merged []Range
	for _, r := range slices.SortedFunc(slices.Values(ranges), ByStart) {
		last := len(merged) - 1
		switch {
		case last < 0 || r.Start.After(merged[last].End):
			merged = append(merged, r)
		case r.End.After(merged[last].End):
			merged[last].End = r.End
		}
	}
	return merged
}

// ByStart orders ranges, oldest first.
func ByStart(a, b Range) int { return a.Start.Compare(b.Start) }
