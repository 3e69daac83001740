package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/trace"
)

// callsAtOnce is how many calls one statement fills in.
const callsAtOnce = 500

// callRow is a stored span, as far as the nesting of model calls needs it.
type callRow struct {
	spanRow
	agent, traceID, spanID, parentID, kind string
	filled                                 int64 // a bit for each of trace.InheritedFields

	isOuter bool
	holds   int // how many innermost calls
}

type inheritance struct{ outer, inner spanRow }

// nesting is what to change, so that each model call is one span.
type nesting struct {
	outer []spanRow
	// rounds holds first what passes from the nearest outer spans, then from the next.
	rounds [trace.NestedCallReach][]inheritance
}

// mergeNestedCalls applies trace.NestedCallReach to the traces that a batch
// touched. It works on what is stored, since a trace arrives in any number of batches.
func (tx *Tx) mergeNestedCalls(ctx context.Context, batch *spanBatch) error {
	near := batch.surroundings()
	found, err := tx.findNesting(ctx, near)
	if err != nil {
		return err
	}
	for _, round := range found.rounds {
		slices.SortFunc(round, func(a, b inheritance) int { return byStart(a.inner, b.inner) })
		for pairs := range slices.Chunk(round, callsAtOnce) {
			var outer, inner []spanRow
			for _, pair := range pairs {
				outer = append(outer, pair.outer)
				inner = append(inner, pair.inner)
			}
			if _, err := tx.exec(ctx, "inherit from outer calls", struct {
				Fields       []string
				Outer, Inner chosenSpans
			}{trace.InheritedFields, choose(near, outer), choose(near, inner)}); err != nil {
				return err
			}
		}
	}
	slices.SortFunc(found.outer, byStart)
	return tx.changeSpans(ctx, "demote outer calls", near, found.outer)
}

func (tx *Tx) findNesting(ctx context.Context, near surroundings) (*nesting, error) {
	var bits []int
	for i := range trace.InheritedFields {
		bits = append(bits, 1<<i)
	}
	request := struct {
		Near   surroundings
		Fields []string
		Bits   []int
	}{near, trace.InheritedFields, bits}
	found := new(nesting)
	var spans []*callRow
	err := tx.each(ctx, "possibly nested calls", request, func(rows *sqlx.Rows) error {
		row := new(callRow)
		if err := rows.Scan(&row.agent, &row.traceID, &row.spanID, &row.parentID, &row.kind, &row.Arrival, &row.StartTime, &row.filled); err != nil {
			return err
		}
		if len(spans) > 0 && (row.traceID != spans[0].traceID || row.agent != spans[0].agent) {
			found.add(spans)
			spans = spans[:0]
		}
		spans = append(spans, row)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("look for nested model calls: %w", err)
	}
	found.add(spans)
	return found, nil
}

// add looks through one trace.
func (n *nesting) add(spans []*callRow) {
	byID := make(map[string][]*callRow, len(spans))
	var calls []*callRow
	for _, span := range spans {
		byID[span.spanID] = append(byID[span.spanID], span)
		if span.kind == trace.KindLLM {
			calls = append(calls, span)
		}
	}
	around := func(call *callRow) (outer []*callRow) {
		span := call
		for range trace.NestedCallReach {
			span = nearest(byID[span.parentID], span.StartTime)
			if span == nil || span == call {
				break
			}
			if span.kind == trace.KindLLM && !slices.Contains(outer, span) {
				outer = append(outer, span)
			}
		}
		return outer
	}
	for _, call := range calls {
		for _, outer := range around(call) {
			outer.isOuter = true
		}
	}
	for _, call := range calls {
		if call.isOuter {
			n.outer = append(n.outer, call.spanRow)
			continue
		}
		for _, outer := range around(call) {
			outer.holds++
		}
	}
	for _, call := range calls {
		for round, outer := range around(call) {
			if !call.isOuter && outer.holds == 1 && outer.filled&^call.filled != 0 {
				call.filled |= outer.filled
				n.rounds[round] = append(n.rounds[round], inheritance{outer.spanRow, call.spanRow})
			}
		}
	}
}

// nearest chooses among spans that share an id, as those of two exports may. It is nil for none.
func nearest(spans []*callRow, to time.Time) *callRow {
	if len(spans) == 0 {
		return nil
	}
	return slices.MinFunc(spans, func(a, b *callRow) int {
		return cmp.Compare(a.StartTime.Sub(to).Abs(), b.StartTime.Sub(to).Abs())
	})
}
