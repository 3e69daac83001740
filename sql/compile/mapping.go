package compile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace"
)

// value is SQL over a source, and its type.
type value struct {
	SQL  string
	Type dialects.Type
}

// raw is a field as the source holds it, and NULL for the values that it is known to fail on.
func (s *Source) raw(field string) (value, bool) {
	found, ok := s.unguarded(field)
	if fault := s.faults[field]; fault != nil && len(fault.values) > 0 {
		found.SQL = fmt.Sprintf("(case when %s then %s end)", fault.chosen(fault.key, nil), found.SQL)
	}
	return found, ok
}

// unguarded finds a field as the source holds it: mapped, or in a column of its name.
func (s *Source) unguarded(field string) (value, bool) {
	if expression := s.Agent.Columns[field]; expression != nil {
		mapped := value{s.mapping(field), s.mappedTypes[field]}
		switch hasPaths := len(references(expression, s.dialect)) > 0; {
		case hasPaths && fieldType(field) == dialects.JSON: // a path gives text, which has to be parsed again
			mapped = value{cast(s.dialect, mapped.SQL, dialects.Text), dialects.Text}
		case !hasPaths && s.columns == nil:
			mapped.Type = fieldType(field)
		}
		return mapped, true
	}
	if s.recorded() {
		return s.recordedPart(field)
	}
	if s.columns == nil {
		return value{field, fieldType(field)}, s.Agent.Loaded() || slices.Contains(trace.StoredFields, field)
	}
	return s.column(field)
}

// column finds a column of the source in any letter case.
func (s *Source) column(name string) (value, bool) {
	if s.columns == nil {
		return value{name, dialects.JSON}, true
	}
	column, ok := s.columns[strings.ToLower(name)]
	return value{s.dialect.Ident(column.Name), column.Type}, ok
}

// mapping is a field's expression in assay.toml, with its paths filled in.
func (s *Source) mapping(field string) string {
	return operand(rewrite(s.Agent.Columns[field], s.dialect, func(path string) string {
		name, key := splitColumn(path)
		column, _ := s.column(name)
		return s.lookUp(s.json(column), key)
	}))
}

// field writes a field of a span as SQL over the source, of the field's type.
func (s *Source) field(field string) string {
	if key, ok := strings.CutPrefix(field, trace.AttributePrefix); ok {
		if resource, ok := s.recordedPart(resourcePart); ok && s.recorded() {
			return "coalesce(" + s.lookUp(s.field("attributes"), key) + ", " + s.lookUp(s.json(resource), key) + ")"
		}
		return s.lookUp(s.field("attributes"), key)
	}
	found, ok := s.raw(field)
	fallback := s.fallback(field, ok)
	switch {
	case ok && fallback != "":
		return "coalesce(" + s.convert(field, found) + ", " + fallback + ")"
	case ok:
		return s.convert(field, found)
	case fallback != "":
		return fallback
	}
	return cast(s.dialect, "null", fieldType(field))
}

// fallback is what a field is where the source gives nothing.
func (s *Source) fallback(field string, mapped bool) string {
	switch {
	case field == "trace_id" && !s.Agent.Loaded():
		return s.field("span_id")
	case field == "agent" && !mapped:
		return s.dialect.String(s.Agent.Name)
	case field == "status" && s.recorded():
		return s.dialect.String(trace.StatusOK)
	case field == "latency_ms":
		return s.dialect.Millis(s.field("start_time"), s.field("end_time"))
	case field == "total_tokens":
		return sumOfKnown(s.field("prompt_tokens"), s.field("completion_tokens"))
	}
	return ""
}

func (s *Source) convert(field string, found value) string {
	d := s.dialect
	want := fieldType(field)
	switch {
	case s.Agent.Loaded() && s.Agent.Columns[field] == nil:
		return found.SQL
	case want == dialects.JSON && !s.HasAttributePaths():
		return s.text(found)
	case want == dialects.JSON:
		return s.json(found)
	case want == dialects.Timestamp && found.Type == dialects.Timestamp:
		return d.ToTime(found.SQL, found.Type)
	case want == dialects.Timestamp && s.countsNanoseconds(field):
		return s.dialect.FromNanoseconds("nullif(" + cast(d, found.SQL, dialects.Integer) + ", 0)")
	case want == dialects.Timestamp:
		return s.parseTime(field, s.text(found))
	case want != dialects.Text && (found.Type == dialects.Integer || found.Type == dialects.Float):
		return cast(d, found.SQL, want)
	case want != dialects.Text:
		return cast(d, d.Number(s.text(found)), want)
	case field == "status":
		return s.status(found)
	case field == "kind":
		return "lower(" + s.text(found) + ")"
	case slices.Contains([]string{"trace_id", "parent_span_id", "conversation_id", "task", "workflow"}, field):
		return "nullif(" + s.text(found) + ", '')" // or all spans with an empty id would be one unit
	}
	return s.text(found)
}

// clearTime matches the times that cannot be read two ways: the year has four digits, and comes first or after a month's name.
const clearTime = `^\s*[0-9]{4}[-/.]|^\s*[0-9]{8}T|[A-Za-z]{3}[-0-9 ,]*[- ][0-9]{4}`

// parseTime has the warehouse refuse any other text. Left to guess, one takes 26-03-02 for the
// year 26, another 03/02/2026 for March, and a third 202603021500 for a count of milliseconds.
func (s *Source) parseTime(field, text string) string {
	d := s.dialect
	advice := d.String(" is not a clear time; write it like 2026-03-02T15:00:00Z, or convert it in the mapping")
	// LIKE finds the usual spelling at a fraction of a pattern's cost.
	isClear := fmt.Sprintf("%s like '____-__-%%' or %s", text, d.Matches(text, mustParsePattern(clearTime)))
	if s.faults[field] != nil { // the refusal has been seen, and the fault tells of it
		return d.ToTime(fmt.Sprintf("case when %s then %s end", isClear, text), dialects.Text)
	}
	checked := fmt.Sprintf("case when %s then %s else nullif(%[2]s, '') || %s end", isClear, text, advice)
	return d.ToTime(checked, dialects.Text)
}

func (s *Source) text(found value) string {
	// pandas writes a missing text as NaN, which DuckDB reads from a file as a number. A quoted "NaN" is text.
	if s.Agent.Files != "" && (found.Type == dialects.JSON || found.Type == dialects.Float) {
		found.SQL = fmt.Sprintf("case when lower(%s) not in ('nan', 'inf', '-inf', 'infinity', '-infinity') then %s end", cast(s.dialect, found.SQL, dialects.Text), found.SQL)
	}
	if found.Type == dialects.JSON {
		return s.dialect.JSONText(found.SQL, nil)
	}
	return cast(s.dialect, found.SQL, dialects.Text)
}

func (s *Source) json(found value) string {
	if found.Type == dialects.JSON {
		return found.SQL
	}
	return s.dialect.ToJSON(found.SQL, found.Type)
}
