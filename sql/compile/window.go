package compile

import (
	"fmt"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql"
)

// The part of a view that says which stretch of time each scan reads.

func (v view) MaxDuration() time.Duration { return v.query.monitor.MaxDuration.Duration }
func (v view) ReadBack() time.Duration    { return -v.MaxDuration() }
func (view) TurnLength() time.Duration    { return monitors.LongestTrace }
func (view) TurnBack() time.Duration      { return -monitors.LongestTrace }

// Margin is about how far beyond a batch's buckets its statements read.
func (q *Query) Margin() time.Duration {
	if q.monitor.Scope == monitors.ScopeSpan {
		return 0
	}
	return q.monitor.MaxDuration.Duration
}

// around reads fields of the spans that start in or near the buckets.
func (v view) around(before, after time.Duration, fields ...string) string {
	return v.query.source.Select(fields, widened(v.Buckets, before, after))
}

func widened(ranges []bucket.Range, before, after time.Duration) []bucket.Range {
	ranges = bucket.Merge(ranges)
	for i, r := range ranges {
		ranges[i] = bucket.Range{Start: r.Start.Add(-before), End: r.End.Add(after)}
	}
	return ranges
}

// reach is how far before and after a unit's time its spans can start.
func (v view) reach() (before, after time.Duration) {
	switch v.Scope() {
	case monitors.ScopeSpan:
		return 0, 0
	case monitors.ScopeConversation:
		return v.atMostToEarliest(v.MaxDuration() + v.TurnLength()), v.TurnLength()
	}
	return 0, v.MaxDuration()
}

// atMostToEarliest shortens a reach back in time. Most conversations are far
// shorter than max_duration, and reading a week for each hour would be most of a run.
func (v view) atMostToEarliest(reach time.Duration) time.Duration {
	if v.Earliest.IsZero() {
		return reach
	}
	// The last stretch of buckets has the furthest to reach.
	ranges := bucket.Merge(v.Buckets)
	return min(reach, max(0, ranges[len(ranges)-1].Start.Sub(v.Earliest)))
}

func (v view) Spans() string {
	before, after := v.reach()
	traces := ""
	switch {
	case !v.Picked:
	case v.Scope() == monitors.ScopeConversation:
		traces = "conversation_traces"
	default:
		traces = "picked_units"
	}
	return v.query.source.selectOfTraces(traces, v.spanFields(), widened(v.Buckets, before, after))
}

func (v view) SpanIDs() string {
	before, after := v.reach()
	return v.around(before, after, "trace_id", "span_id")
}

func (v view) Starts() string { return v.around(0, 0, "start_time") }

func (v view) GroupStarts() string {
	fields := []string{"trace_id", "start_time"}
	if v.Scope() != monitors.ScopeTrace {
		fields = append(fields, v.Scope())
	}
	return v.around(v.MaxDuration(), 0, fields...)
}

func (v view) RecentTurns() string {
	return v.around(v.TurnLength(), v.MaxDuration()+v.TurnLength(), "trace_id", "conversation_id", "start_time")
}

func (v view) EarlierTurns() string {
	return v.around(v.atMostToEarliest(v.MaxDuration()), v.TurnLength(), "trace_id", "conversation_id", "start_time")
}

func (v view) Retrievers() string {
	before, after := v.reach()
	fields := []string{"trace_id", "span_id", "kind", "start_time", "end_time", "output"}
	return v.query.source.selectOfTraces("bare_copies", fields, widened(v.Buckets, before+v.TurnLength(), after))
}

func (v view) InBuckets(instant string) string { return sql.Within(v.dialect(), instant, v.Buckets) }

// BucketOf rounds an instant in the buckets down to the start of its own. Each
// stretch of buckets of one length is one call, so only a change of the clocks adds one.
func (v view) BucketOf(instant string) string {
	d := v.dialect()
	first := v.Buckets[0]
	if len(v.Buckets) == 1 {
		return d.Time(first.Start)
	}
	var cases strings.Builder
	for _, b := range v.Buckets[1:] {
		if b.Length() != first.Length() || b.Start.Sub(first.Start)%first.Length() != 0 {
			fmt.Fprintf(&cases, "when %s < %s then %s\n      ", instant, d.Time(b.Start), d.Bin(instant, first.Length(), first.Start))
			first = b
		}
	}
	if cases.Len() == 0 {
		return d.Bin(instant, first.Length(), first.Start)
	}
	return "case " + cases.String() + "else " + d.Bin(instant, first.Length(), first.Start) + " end"
}
