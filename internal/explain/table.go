package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// Past these limits a value is content or an id, and not a label that units share.
const (
	longestValue = 120
	mostValues   = 500
	mostFields   = 2000
	deepestKey   = 5
)

// The two periods, as indexes.
const (
	before = iota
	during
)

// table gathers, span by span, the values that each unit has.
type table struct {
	scope string
	// bySQL is set if a segment is an expression, which no field stands for.
	bySQL   bool
	hidden  []string
	units   []*unit
	byTrace map[string][]*unit
	fields  map[string]*field
}

type unit struct {
	id string
	// found is set once the source has shown a span of the unit.
	found           bool
	period          int
	weight, outcome float64
	// has tells, for each value in the unit's trace, whether it is on one of the unit's own spans.
	has map[*value]bool
}

type field struct {
	name   string
	values map[string]*value
	// overflowed fields have too many values to be compared.
	overflowed bool
	present    [2]moments
	lastUnit   *unit
}

// value is one value of a field, and the units that have it in each period.
type value struct {
	field *field
	text  string
	units [2]moments
}

func newTable(m *monitors.Monitor, evaluator string) *table {
	t := &table{hidden: outcomeFields(m, evaluator), scope: m.Scope, byTrace: map[string][]*unit{}, fields: map[string]*field{}}
	t.bySQL = slices.ContainsFunc(m.Segments, func(s monitors.Segment) bool { return s.SQL != nil })
	if slices.Contains(t.hidden, "status") {
		t.hidden = append(t.hidden, "failed_tool")
	}
	return t
}

func (t *table) addUnit(row store.ComparedUnit, traceIDs ...string) {
	u := &unit{id: row.UnitID, period: before, weight: row.Weight, outcome: row.Outcome, has: map[*value]bool{}}
	if row.InAlert {
		u.period = during
	}
	if t.bySQL {
		for _, v := range t.appendValue(nil, "segment", row.Segment) {
			u.has[v] = true
		}
	}
	t.units = append(t.units, u)
	for _, id := range traceIDs {
		t.byTrace[id] = append(t.byTrace[id], u)
	}
}

// owns tells whether a span of a unit's trace is part of the unit.
func (t *table) owns(u *unit, span *source.SpanSummary) bool {
	part := span.SpanID
	switch t.scope {
	case monitors.ScopeTrace, monitors.ScopeConversation:
		return true
	case monitors.ScopeTask:
		part = span.Task
	case monitors.ScopeWorkflow:
		part = span.Workflow
	}
	return strings.TrimPrefix(u.id, span.TraceID) == "/"+string(part)
}

func (t *table) addSpan(span *source.SpanSummary) {
	// Shared values also speak for the units beside the span in its trace.
	var shared, private []*value
	shared = t.appendValue(shared, "model", string(span.Model))
	shared = t.appendValue(shared, "workflow", string(span.Workflow))
	shared = t.appendValue(shared, "task", string(span.Task))
	shared = t.appendValue(shared, "system_prompt", string(span.SystemPrompt))
	if span.Kind == trace.KindTool {
		shared = t.appendValue(shared, "tool", string(span.Name))
	} else {
		private = t.appendValue(private, "name", string(span.Name))
	}
	if span.Status == trace.StatusError {
		private = t.appendValue(private, "status", trace.StatusError)
		if span.Kind == trace.KindTool {
			shared = t.appendValue(shared, "failed_tool", string(span.Name))
		}
	}
	if attributes := rawjson.Parse(string(span.Attributes)); attributes.IsObject() {
		shared = t.appendJSON(shared, "attributes", attributes, 0)
	}
	for _, u := range t.byTrace[span.TraceID] {
		own := t.owns(u, span)
		for _, v := range shared {
			u.has[v] = u.has[v] || own
		}
		if own {
			u.found = true
			for _, v := range private {
				u.has[v] = true
			}
		}
	}
}

func (t *table) appendJSON(values []*value, name string, json rawjson.Value, depth int) []*value {
	switch {
	case depth > deepestKey:
	case json.IsObject():
		for key, member := range json.Members() {
			values = t.appendJSON(values, name+"."+key, member, depth+1)
		}
	case json.IsArray():
		for element := range json.Elements() {
			if !element.IsObject() && !element.IsArray() { // a list of tags, and not of messages
				values = t.appendJSON(values, name, element, depth)
			}
		}
	case len(json) <= longestValue:
		values = t.appendValue(values, name, json.Text())
	default:
		t.overflow(name)
	}
	return values
}

func (t *table) field(name string) *field {
	f := t.fields[name]
	if f == nil && len(t.fields) < mostFields {
		f = &field{name: name, values: map[string]*value{}, overflowed: slices.Contains(t.hidden, name)}
		t.fields[name] = f
	}
	return f
}

func (t *table) overflow(name string) {
	if f := t.field(name); f != nil {
		f.overflowed = true
	}
}

func (t *table) appendValue(values []*value, name, text string) []*value {
	if text == "" {
		return values
	}
	f := t.field(name)
	if f == nil || f.overflowed {
		return values
	}
	v := f.values[text]
	if v == nil {
		v = &value{field: f, text: strings.Clone(text)} // a copy, which lets go of the span's JSON
		f.values[v.text] = v
		f.overflowed = len(f.values) == mostValues
	}
	return append(values, v)
}

// tally sums up all units, and those of each value, in a fixed order. A unit
// takes a field from the rest of its trace only if its own spans lack it.
func (t *table) tally() (all [2]moments, values []*value) {
	for _, u := range t.units {
		if !u.found {
			continue
		}
		owned := map[*field]bool{}
		all[u.period].add(u)
		for v, own := range u.has {
			owned[v.field] = owned[v.field] || own
		}
		for v, own := range u.has {
			if !own && owned[v.field] {
				continue
			}
			v.units[u.period].add(u)
			if f := v.field; f.lastUnit != u {
				f.lastUnit = u
				f.present[u.period].add(u)
			}
		}
	}
	for _, f := range t.fields {
		if !f.overflowed {
			absent := [2]moments{all[before].without(f.present[before]), all[during].without(f.present[during])}
			values = append(slices.AppendSeq(values, maps.Values(f.values)), &value{f, compile.NoValue, absent})
		}
	}
	slices.SortFunc(values, func(a, b *value) int {
		return cmp.Or(cmp.Compare(a.field.name, b.field.name), cmp.Compare(a.text, b.text))
	})
	return all, values
}
