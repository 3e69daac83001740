package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/results"
)

// Histories answers one monitor's queries in one statement. They start at the
// context of from, or of the newest bucket if from is zero or later.
func (s *Store) Histories(ctx context.Context, from time.Time, queries []results.HistoryQuery) ([]*results.History, error) {
	if len(queries) == 0 {
		return nil, nil
	}
	histories, err := s.readHistories(ctx, from, queries, "history", struct {
		Monitor  string
		From     time.Time
		Queries  []results.HistoryQuery
		Ranked   bool
		MaxEnded int
	}{queries[0].Monitor, from, queries, anyRanked(queries), maxPageSegments})
	for i, h := range histories {
		if h.Pages != nil && queries[i].MissingIsZero {
			accumulateCensus(h)
		}
	}
	return histories, err
}

func anyRanked(queries []results.HistoryQuery) bool {
	return slices.ContainsFunc(queries, func(q results.HistoryQuery) bool { return q.Ranked })
}

// accumulateCensus turns the number of segments first seen in each bucket into the number seen by then.
func accumulateCensus(h *results.History) {
	seen := 0
	for _, start := range h.Published {
		seen += h.Census[start.Unix()]
		h.Census[start.Unix()] = seen
	}
}

func (s *Store) readHistories(ctx context.Context, from time.Time, queries []results.HistoryQuery, template string, data any) ([]*results.History, error) {
	ranked := anyRanked(queries)
	histories := make([]*results.History, len(queries))
	for i := range histories {
		histories[i] = &results.History{
			Readings: map[string][]results.Reading{}, Learnt: map[string][]results.Reading{},
			States: map[string]map[int64]string{}, Census: map[int64]int{},
		}
	}
	var (
		index   int64
		segment string
		state   results.Text
		value   sql.NullFloat64
		r       results.Reading
		ranks   results.Ranks
	)
	columns := []any{&index, &segment, &r.Start, &state, &value, &r.Stddev, &r.N, &r.Weight, &r.Count}
	if ranked {
		columns = append(columns, &ranks.Min, &ranks.P50, &ranks.P95, &ranks.Max)
	}
	err := s.each(ctx, template, data, func(rows *sqlx.Rows) error {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		r.Start = r.Start.UTC()
		r.Value = value.Float64
		switch state {
		case "":
			if ranked {
				r.Ranks = new(ranks)
			}
			addReading(histories[index], segment, r, value.Valid)
		case "learnt":
			if value.Valid && r.N > 0 {
				histories[index].Learnt[segment] = append(histories[index].Learnt[segment], r)
			}
		case "paged":
			histories[index].Pages = historyPages{ctx, s, queries[index], from, histories[index]}
		case "census":
			histories[index].Census[r.Start.Unix()] = int(r.Count)
		default:
			addState(histories[index], segment, r.Start, string(state))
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
			h.Learnt[segment] = slices.CompactFunc(readings, func(a, b results.Reading) bool { return a.Start.Equal(b.Start) })
		}
	}
	return histories, nil
}

func oldestFirst(a, b results.Reading) int { return a.Start.Compare(b.Start) }

func addReading(h *results.History, segment string, r results.Reading, hasValue bool) {
	if segment == results.WholeBucket {
		h.Published = append(h.Published, r.Start)
	}
	if hasValue && r.N > 0 {
		h.Readings[segment] = append(h.Readings[segment], r)
	}
}

func addState(h *results.History, segment string, start time.Time, state string) {
	if start.After(h.Written) {
		h.Written = start
	}
	switch {
	case state == "written":
	case state == "tested" && segment == results.WholeBucket:
		h.BucketEvaluated = start
	case state == "tested":
		h.SegmentsEvaluated = start
	case h.States[segment] == nil:
		h.States[segment] = map[int64]string{start.Unix(): state}
	default:
		h.States[segment][start.Unix()] = state
	}
}
