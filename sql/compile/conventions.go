package compile

import (
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rule"
	"github.com/assay/assay/sql"
)

// longestCall is how far apart two records of one model call can start.
const longestCall = 15 * time.Minute

// recordedSelect is a query for spans whose fields the conventions give.
type recordedSelect struct {
	Base   sourceSelect
	Stages [][]string
	Fields []string // over the last stage

	// With Merges, nested records of one model call are made one, as SaveSpans does.
	Merges    bool
	Reach     []int    // 1, 2, … trace.NestedCallReach
	Inherited []string // columns
	Final     []string
	Within    string
}

// byConvention tells whether the conventions give a field of this source.
func (s *Source) byConvention(field string) bool {
	return s.recorded() && s.Agent.Columns[field] == nil && trace.ConventionRules().Fields[field].Node != nil
}

func (s *Source) selectRecorded(ofTraces, fields []string, ranges []bucket.Range) string {
	needed := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return field == "total_tokens" })
	if len(needed) < len(fields) {
		needed = distinct(needed, []string{"prompt_tokens", "completion_tokens"})
	}
	if !slices.ContainsFunc(needed, s.byConvention) {
		needed = fields
	}
	query := recordedSelect{}
	for _, field := range trace.InheritedFields {
		if slices.Contains(needed, field) && s.byConvention(field) {
			query.Inherited = append(query.Inherited, field)
		}
	}
	query.Merges = query.Inherited != nil || !slices.Equal(needed, fields) || slices.Contains(needed, "kind") && s.byConvention("kind")
	if query.Merges {
		needed = distinct(needed, []string{"trace_id", "span_id", "parent_span_id", "start_time", "kind"})
		query.Within = sql.Within(s.dialect, "s.start_time", ranges)
		ranges = widened(ranges, longestCall, longestCall)
		for up := range trace.NestedCallReach {
			query.Reach = append(query.Reach, up+1)
		}
		for _, field := range fields {
			query.Final = append(query.Final, s.merged(field, query.Inherited)+" as "+Column(field))
		}
	}
	query.Base = sourceSelect{From: s.from, Conditions: append(s.conditions(ranges), ofTraces...)}
	s.writeRules(&query, needed)
	return s.render("recorded source", query)
}

// writeRules selects what the table has for each field, and lets the conventions fill in the rest.
func (s *Source) writeRules(query *recordedSelect, fields []string) {
	d := s.dialect
	rules := trace.ConventionRules()
	w := newRuleWriter(d, map[*rule.Node]string{rules.Attributes.Node: "span_attributes", rules.Events.Node: "span_events", rules.Name.Node: "name"})
	for _, field := range fields {
		_, own := s.raw(field)
		if own || !s.byConvention(field) || field == "name" {
			query.Base.Columns = append(query.Base.Columns, as(s.field(field), Column(field)))
		}
		if !s.byConvention(field) {
			query.Fields = append(query.Fields, Column(field))
			continue
		}
		found := w.write(rules.Fields[field].Node)
		if fieldType(field) == dialects.Integer {
			found = w.write(rule.Named(field+"_text", rules.Fields[field]).Node)
			found = cast(d, fmt.Sprintf("case when %[1]s >= 0 and %[1]s < %.0[2]f then %[1]s end", d.Number(found), trace.MaxTokens), dialects.Integer)
		}
		if own && field != "name" {
			found = "coalesce(" + field + ", " + found + ")"
		}
		query.Fields = append(query.Fields, found+" as "+field)
	}
	query.Stages = w.stages
	if w.stages != nil {
		events := cast(d, "null", dialects.JSON)
		if found, ok := s.recordedPart(eventsPart); ok {
			events = s.json(found)
		}
		query.Base.Columns = append(query.Base.Columns, s.field("attributes")+" as span_attributes", events+" as span_events")
	}
}

// merged is a field of the span s, which o says is an outer record of a call, or i gives what it inherits.
func (s *Source) merged(field string, inherited []string) string {
	switch {
	case field == "kind" && s.byConvention(field):
		return "case when o.span_id is null then s.kind else 'chain' end"
	case field == "total_tokens":
		return sumOfKnown(s.merged("prompt_tokens", inherited), s.merged("completion_tokens", inherited))
	case !slices.Contains(inherited, field):
		return "s." + Column(field)
	case field == "model" || fieldType(field) == dialects.Integer:
		return fmt.Sprintf("case when o.span_id is null then coalesce(s.%[1]s, i.%[1]s) end", field)
	}
	return fmt.Sprintf("coalesce(s.%[1]s, i.%[1]s)", field)
}

func sumOfKnown(a, b string) string {
	return fmt.Sprintf("coalesce(%[1]s + %[2]s, %[1]s, %[2]s)", a, b)
}

// Inward lists the stages as they are written, the last first.
func (q recordedSelect) Inward() [][]string {
	stages := slices.Clone(q.Stages)
	slices.Reverse(stages)
	return stages
}

// Nearest orders the outer spans that a call inherits from.
func (recordedSelect) Nearest() []dialects.Order {
	return []dialects.Order{{By: "h.distance", Type: dialects.Integer}}
}
