package plan

import (
	"context"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/monitors"
)

const firstRunBuckets = 24

// LookbackEdge is the earliest end of a bucket that is still in lookback.
func LookbackEdge(m *monitors.Monitor, now time.Time) time.Time {
	return now.Add(-m.Wait.Duration - m.Lookback.Duration)
}

// FinishedUntil is the end of the newest finished bucket.
func FinishedUntil(m *monitors.Monitor, now time.Time) time.Time {
	return m.Calendar.At(now.Add(-m.Wait.Duration)).Start
}

// FirstSpan is the buckets of a first run: those up to the newest with data. It is empty if there is none.
func FirstSpan(ctx context.Context, source Source, calendar bucket.Calendar, before time.Time) (bucket.Range, error) {
	newest, err := source.Newest(ctx, before)
	if err != nil || newest.IsZero() {
		return bucket.Range{}, err
	}
	return bucketsUpTo(calendar, calendar.At(newest)), nil
}

func bucketsUpTo(calendar bucket.Calendar, last bucket.Range) bucket.Range {
	for range firstRunBuckets - 1 {
		last.Start = calendar.Before(last.Start).Start
	}
	return last
}

// RecentBuckets lists as many of the newest finished buckets as a first run takes.
func RecentBuckets(m *config.Monitor, now time.Time) []bucket.Range {
	span := bucketsUpTo(m.Calendar, m.Calendar.Before(FinishedUntil(m.Monitor, now)))
	return m.Calendar.Between(span.Start, span.End)
}
