package compile

import (
	"fmt"
	"slices"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/monitors"
)

// spanFields lists the fields of spans that some fields of units are made from.
func (q *Query) spanFields(unitFields []string) []string {
	fields := []string{"trace_id", "span_id", "start_time", "end_time"}
	if q.monitor.Scope == monitors.ScopeSpan {
		return distinct(fields, unitFields)
	}
	if q.monitor.Scope == monitors.ScopeTask || q.monitor.Scope == monitors.ScopeWorkflow {
		fields = append(fields, q.monitor.Scope)
	}
	if slices.Contains(unitFields, "input") || slices.Contains(unitFields, "output") {
		fields = append(fields, "kind")
	}
	if slices.Contains(unitFields, "output") && q.source.Has("parent_span_id") {
		fields = append(fields, "parent_span_id")
	}
	return distinct(fields, slices.DeleteFunc(slices.Clone(unitFields), isGroupField))
}

// aggregate writes a field of a group from its spans, which are called s.
func (q *Query) aggregate(field string) string {
	d := q.source.dialect
	const ended = "coalesce(s.end_time, s.start_time)"
	switch field {
	case "turns":
		if q.monitor.Scope != monitors.ScopeConversation {
			return "1"
		}
		return "count(distinct s.trace_id)"
	case "trace_id":
		if q.monitor.Scope != monitors.ScopeConversation {
			return "min(s.trace_id)"
		}
	case "spans":
		return "count(*)"
	case "start_time":
		return "min(s.start_time)"
	case "end_time":
		return "max(s.end_time)"
	case "duration_ms", "latency_ms":
		return d.Millis("min(s.start_time)", "max("+ended+")")
	case "prompt_tokens", "completion_tokens", "total_tokens":
		return cast(d, "sum(s."+field+")", dialects.Integer)
	case "status":
		return "case when count(case when s.status = 'error' then 1 end) > 0 then 'error' else 'ok' end"
	case "input": // the span that starts first, and of those the outermost
		return spoken(d, "s.input", byTime("s.start_time", false), byTime(ended, true), bySpanID(false))
	case "output": // the span that ends last, and of those the outermost
		return spoken(d, "s.output", byTime(ended, true), byTime("s.start_time", false), q.outermostFirst(), bySpanID(true))
	}
	return d.First("s."+Column(field), []dialects.Order{byTime("s.start_time", true), bySpanID(true)})
}

func byTime(instant string, descending bool) dialects.Order {
	return dialects.Order{By: instant, Type: dialects.Timestamp, Descending: descending}
}

func bySpanID(descending bool) dialects.Order {
	return dialects.Order{By: "s.span_id", Type: dialects.Text, Descending: descending}
}

// outermostFirst orders spans of equal times as a transcript does: roots before others, and then model calls last.
func (q *Query) outermostFirst() dialects.Order {
	depth := "case when s.kind = 'llm' then 1 else 0 end"
	if q.source.Has("parent_span_id") {
		depth += " + case when s.parent_span_id <> '' then 2 else 0 end"
	}
	return dialects.Order{By: depth, Type: dialects.Integer}
}

// spoken picks text that the user or the agent said: never a tool's, and empty
// only if a model's empty text is all there is.
func spoken(d dialects.Dialect, text string, order ...dialects.Order) string {
	said := fmt.Sprintf("case when %[1]s <> '' and coalesce(s.kind, '') not in ('tool', 'retriever') then %[1]s end", text)
	return fmt.Sprintf("coalesce(\n      %s,\n      max(case when s.kind = 'llm' and %s = '' then '' end))", d.First(said, order), text)
}

// spansMatch is the aggregate that applies the filters on spans to a group.
func (q *Query) spansMatch() string {
	if q.monitor.Scope == monitors.ScopeConversation {
		return "count(distinct case when s.span_matches then s.trace_id end) = count(distinct s.trace_id)"
	}
	return "count(case when s.span_matches then 1 end) > 0"
}
