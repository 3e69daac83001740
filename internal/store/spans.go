package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/trace"
)

const (
	// copyReach is how far from a batch's times other copies of its spans are looked for.
	copyReach = 24 * time.Hour
	// ListedTraces is the most traces that a statement names, which is more than the
	// Collector sends at once. A larger batch is compared with every span near its times.
	ListedTraces = 10_000
	// repeatedTraces is the most that are named again in each statement that changes rows.
	repeatedTraces = 1000
	// listedRows is the most rows that a statement names.
	listedRows = 20_000
)

var errNothingNew = errors.New("nothing new")

// SaveSpans stores all of the spans or none. Of an agent's two copies of a
// span, the one that ends later is kept, or else the one with more messages
// among its events, or else the newer, if they differ.
func (s *Store) SaveSpans(ctx context.Context, spans iter.Seq2[*trace.Span, error]) (results.Saved, error) {
	batch := &spanBatch{first: time.Now().UnixNano(), agents: map[string]bool{}, traces: map[string]bool{}}
	var saved results.Saved
	err := s.writeSpans(ctx, batch.rows(spans), func(tx *Tx) (err error) {
		if batch.count == 0 {
			return errNothingNew
		}
		saved, err = tx.dropCopies(ctx, batch)
		switch {
		case err != nil:
			return err
		case saved.Stored == 0:
			return errNothingNew
		case batch.recorded:
			return tx.mergeNestedCalls(ctx, batch)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errNothingNew) {
		return results.Saved{}, err
	}
	return saved, nil
}

// writeSpans adds rows to the spans table, and calls settle in the same transaction.
func (s *Store) writeSpans(ctx context.Context, rows iter.Seq2[[]driver.Value, error], settle func(*Tx) error) error {
	if s.Warehouse.StoreTraits().AppendCommits {
		return s.Pinned(ctx, func(pinned *Store) error { return pinned.writeStagedSpans(ctx, rows, settle) })
	}
	// The rows cannot be read twice, so there is no second try.
	return s.transactOnce(ctx, func(tx *Tx) error {
		if err := tx.append(ctx, "spans", spanColumns(), rows); err != nil {
			return err
		}
		return tx.settleSpans(ctx, settle)
	})
}

// writeStagedSpans writes to a table of its own first, since a bulk write may commit.
func (s *Store) writeStagedSpans(ctx context.Context, rows iter.Seq2[[]driver.Value, error], settle func(*Tx) error) error {
	staged := fmt.Sprintf("%sspans_%d", temporaryPrefix, time.Now().UnixNano())
	if _, err := s.exec(ctx, "create staged spans", staged); err != nil {
		return err
	}
	defer s.exec(context.WithoutCancel(ctx), "drop staged spans", staged) //nolint:errcheck // it ends with the session anyway
	if err := s.append(ctx, staged, spanColumns(), rows); err != nil {
		return err
	}
	return s.Transact(ctx, func(tx *Tx) error {
		if _, err := tx.exec(ctx, "insert staged spans", staged); err != nil {
			return err
		}
		return tx.settleSpans(ctx, settle)
	})
}

// settleSpans has the second of two loads at once wait for the first, and so see its rows.
func (tx *Tx) settleSpans(ctx context.Context, settle func(*Tx) error) error {
	if !tx.Warehouse.Traits().SingleProcess {
		if err := tx.lock(ctx); err != nil {
			return err
		}
	}
	return settle(tx)
}

// spanRow names one row of the spans table.
type spanRow struct {
	Arrival   int64     `db:"arrival"`
	StartTime time.Time `db:"start_time"`
}

type chosenSpans struct {
	Near surroundings
	Rows []spanRow
}

func choose(near surroundings, rows []spanRow) chosenSpans {
	near.From = slices.MinFunc(rows, byStart).StartTime
	near.To = slices.MaxFunc(rows, byStart).StartTime
	if len(near.Traces) > repeatedTraces {
		near.Traces = nil
	}
	return chosenSpans{near, rows}
}

func byStart(a, b spanRow) int { return a.StartTime.Compare(b.StartTime) }

// changeSpans sends a template for rows in order of time. They are listed, not
// joined, since a planner knows nothing of rows just written, and joins them in quadratic time.
func (tx *Tx) changeSpans(ctx context.Context, template string, near surroundings, rows []spanRow) error {
	for rows := range slices.Chunk(rows, listedRows) {
		if _, err := tx.exec(ctx, template, choose(near, rows)); err != nil {
			return err
		}
	}
	return nil
}

// spanBatch notes where the spans that pass through it lie.
type spanBatch struct {
	first, count   int64 // of the arrival column
	from, to       time.Time
	agents, traces map[string]bool
	recorded       bool
}

type surroundings struct {
	From, To       time.Time
	Agents, Traces []string
	NoAgent        bool
	First, Last    int64 // the batch's own arrivals
}

func (b *spanBatch) surroundings() surroundings {
	near := surroundings{From: b.from.Add(-copyReach), To: b.to.Add(copyReach), Agents: slices.Sorted(maps.Keys(b.agents)), NoAgent: b.agents[""]}
	near.First = b.first
	near.Last = b.first + b.count - 1
	if len(b.traces) <= ListedTraces {
		near.Traces = slices.Sorted(maps.Keys(b.traces))
	}
	return near
}

func (b *spanBatch) rows(spans iter.Seq2[*trace.Span, error]) iter.Seq2[[]driver.Value, error] {
	return func(yield func([]driver.Value, error) bool) {
		var values []driver.Value
		for span, err := range spans {
			if err != nil {
				yield(nil, err)
				return
			}
			values = appendSpan(values[:0], span)
			values = append(values, digest(values), b.first+b.count)
			b.note(span)
			if !yield(values, nil) {
				return
			}
		}
	}
}

func (b *spanBatch) note(span *trace.Span) {
	if b.count == 0 || span.StartTime.Before(b.from) {
		b.from = span.StartTime
	}
	if b.count == 0 || span.StartTime.After(b.to) {
		b.to = span.StartTime
	}
	b.count++
	b.recorded = b.recorded || span.Recorded
	// Keys are copied, since a span's text may be a slice of a much larger record.
	if !b.agents[span.Agent] {
		b.agents[strings.Clone(span.Agent)] = true
	}
	if id := cmp.Or(span.TraceID, span.SpanID); len(b.traces) <= ListedTraces && !b.traces[id] {
		b.traces[strings.Clone(id)] = true
	}
}
