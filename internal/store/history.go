package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
)

// HistoryQuery asks for one metric of one version of an evaluator, for a condition.
type HistoryQuery struct {
	Monitor, Alert, Evaluator, Version, Metric string
	Segments, Anomalous                        bool
	// Ranked asks for the readings' Ranks.
	Ranked bool
	// MinCount and MissingIsZero say which segments the Census counts in a bucket: those with a reading of so many
	// units, or all that have been seen by then.
	MinCount      int
	MissingIsZero bool
	// Context is how far to read before the first bucket to test.
	Context time.Duration
	// PageSize is how many readings of segments are held at once, unless one segment has more.
	PageSize int64
}

// Back is the context, as a move back in time.
func (q HistoryQuery) Back() time.Duration { return -q.Context }

// Reading is a metric in one bucket.
type Reading struct {
	Start         time.Time
	Value, Stddev float64
	// N is the effective sample size, Weight the units it stands for, and Count the units evaluated.
	N, Weight float64
	Count     int64
	Ranks     *Ranks
}

// Ranks are the order statistics that a bucket stores.
type Ranks struct{ Min, P50, P95, Max float64 }

// History is the answer to a HistoryQuery.
type History struct {
	// Published lists the starts of the published buckets, empty ones too, oldest first.
	Published []time.Time
	// Readings holds each segment's buckets that have the metric, oldest first.
	Readings map[string][]Reading
	// Learnt is like Readings, for the sample of the past that was taken when the version was new.
	Learnt map[string][]Reading
	// States holds the states other than normal in expectations, by segment and Unix time.
	States map[string]map[int64]string
	// BucketTested and SegmentsTested are the newest buckets that have expectations.
	BucketTested, SegmentsTested time.Time
	// Written is the newest with any under the condition's name, whatever it then tested.
	Written time.Time

	// Census is the number of segments in each bucket, by Unix time. An anomaly condition
	// gets it in place of the segments' Readings, when those are left for EachPage.
	Census map[int64]int

	// paged is set if the segments were left out, and pages then reads them.
	paged bool
	pages historyPages
}

// TestedUntil is the newest bucket in which a segment's like had expectations.
func (h *History) TestedUntil(segment string) time.Time {
	if segment == WholeBucket {
		return h.BucketTested
	}
	return h.SegmentsTested
}

// Histories answers one monitor's queries in one statement. They start at the
// context of from, or of the newest bucket if from is zero or later.
func (s *Store) Histories(ctx context.Context, from time.Time, queries []HistoryQuery) ([]*History, error) {
	if len(queries) == 0 {
		return nil, nil
	}
	ranked := slices.ContainsFunc(queries, func(q HistoryQuery) bool { return q.Ranked })
	histories, err := s.readHistories(ctx, len(queries), ranked, "history", struct {
		Monitor  string
		From     time.Time
		Queries  []HistoryQuery
		Ranked   bool
		MaxEnded int
	}{queries[0].Monitor, from, queries, ranked, maxPageSegments})
	for i, h := range histories {
		h.pages = s.historyPages(ctx, from, queries[i])
		if h.paged && queries[i].MissingIsZero {
			h.accumulateCensus()
		}
	}
	return histories, err
}

// accumulateCensus turns the number of segments first seen in each bucket into the number seen by then.
func (h *History) accumulateCensus() {
	seen := 0
	for _, start := range h.Published {
		seen += h.Census[start.Unix()]
		h.Census[start.Unix()] = seen
	}
}

func (s *Store) readHistories(ctx context.Context, count int, ranked bool, template string, data any) ([]*History, error) {
	query, err := s.templates.Render(template, data)
	if err != nil {
		return nil, err
	}
	histories := make([]*History, count)
	for i := range histories {
		histories[i] = &History{
			Readings: map[string][]Reading{}, Learnt: map[string][]Reading{},
			States: map[string]map[int64]string{}, Census: map[int64]int{},
		}
	}
	var (
		index   int64
		segment string
		state   Text
		value   sql.NullFloat64
		r       Reading
		ranks   Ranks
	)
	columns := []any{&index, &segment, &r.Start, &state, &value, &r.Stddev, &r.N, &r.Weight, &r.Count}
	if ranked {
		columns = append(columns, &ranks.Min, &ranks.P50, &ranks.P95, &ranks.Max)
	}
	err = s.Each(ctx, query, func(rows *sqlx.Rows) error {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		switch r.Start, r.Value = r.Start.UTC(), value.Float64; state {
		case "":
			if ranked {
				r.Ranks = new(ranks)
			}
			histories[index].addReading(segment, r, value.Valid)
		case "learnt":
			if value.Valid && r.N > 0 {
				histories[index].Learnt[segment] = append(histories[index].Learnt[segment], r)
			}
		case "paged":
			histories[index].paged = true
		case "census":
			histories[index].Census[r.Start.Unix()] = int(r.Count)
		default:
			histories[index].addState(segment, r.Start, string(state))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the history of metrics: %w", err)
	}
	for _, h := range histories {
		slices.SortFunc(h.Published, time.Time.Compare)
		for _, readings := range h.Readings {
			slices.SortFunc(readings, oldestFirst)
		}
		for segment, readings := range h.Learnt {
			slices.SortFunc(readings, oldestFirst)
			h.Learnt[segment] = slices.CompactFunc(readings, func(a, b Reading) bool { return a.Start.Equal(b.Start) })
		}
	}
	return histories, nil
}

func oldestFirst(a, b Reading) int { return a.Start.Compare(b.Start) }

func (h *History) addReading(segment string, r Reading, hasValue bool) {
	if segment == WholeBucket {
		h.Published = append(h.Published, r.Start)
	}
	if hasValue && r.N > 0 {
		h.Readings[segment] = append(h.Readings[segment], r)
	}
}

func (h *History) addState(segment string, start time.Time, state string) {
	if start.After(h.Written) {
		h.Written = start
	}
	switch {
	case state == "written":
	case state == "tested" && segment == WholeBucket:
		h.BucketTested = start
	case state == "tested":
		h.SegmentsTested = start
	case h.States[segment] == nil:
		h.States[segment] = map[int64]string{start.Unix(): state}
	default:
		h.States[segment][start.Unix()] = state
	}
}

// Figure gives one of the metrics that conditions can test, by its name; nil if the bucket has none.
func (m *Metric) Figure(name string) *float64 {
	switch {
	case name == "population":
		return new(float64(m.Population))
	case name == "error_rate" && m.Scored+m.Errors > 0:
		return new(float64(m.Errors) / float64(m.Scored+m.Errors))
	}
	return map[string]*float64{
		"mean": m.Mean, "min": m.MinValue, "max": m.MaxValue, "stddev": m.Stddev, "p50": m.P50, "p95": m.P95, "pass_rate": m.PassRate,
	}[name]
}
