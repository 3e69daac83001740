package compile

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/monitors"
)

// view is what the templates of sql/monitor see of one statement.
type view struct {
	*Batch
	// Picked is true in the statement that reads the sample's text.
	Picked bool
	// hashed is true in the census, which needs only to see whether a context has changed.
	hashed bool
	// unitFields are the fields of units that the statement reads.
	unitFields []string
	// extraSpanFields are read from spans, and not aggregated.
	extraSpanFields []string
}

func (v view) dialect() dialects.Dialect { return v.query.source.dialect }

func (v view) Scope() string          { return v.query.monitor.Scope }
func (view) MaxSegments() int         { return MaxSegments }
func (view) OtherSegment() string     { return OtherSegment }
func (v view) Segments() []segment    { return v.query.segments }
func (v view) Checks() []*Check       { return v.query.checksOn(false) }
func (v view) SampleChecks() []*Check { return v.query.checksOn(true) }
func (v view) WithSpans() bool        { return v.query.wantsSpans() && v.Scope() != monitors.ScopeSpan }

func (v view) spanFields() []string {
	return distinct(v.query.spanFields(v.unitFields), v.extraSpanFields)
}

func (v view) Reads(field string) bool { return slices.Contains(v.spanFields(), field) }

func (v view) SpanColumns() []string {
	columns := v.spanFields()
	for i, field := range columns {
		columns[i] = Column(field)
	}
	return columns
}

func (v view) UnitID() string {
	switch v.Scope() {
	case monitors.ScopeSpan:
		return "s.trace_id || '/' || s.span_id"
	case monitors.ScopeTrace:
		return "s.trace_id"
	}
	return "s.trace_id || '/' || s." + v.Scope()
}

// Rescanned is set where the spans of groups are read twice, so that only those with copies
// need be sorted. That pays for all the spans of a plain table, and not for a few, or for computed ones.
func (v view) Rescanned() string {
	source := v.query.source
	if plain := source.Agent.Loaded() || source.Agent.Table != nil && !source.recorded(); !plain || v.Picked || v.FillsContext() {
		return ""
	}
	return v.dialect().Traits().Rescanned
}

// SpanKey is the same for a span's copies. Spans that share it by chance are only sorted for nothing.
func (v view) SpanKey() string { return v.dialect().Hash([]string{"trace_id", "span_id"}) }

func (v view) SpanFilter() string {
	if v.Picked {
		return ""
	}
	return inTurn(v.query.spanFilters, "")
}

func (v view) UnitFilter() string {
	filters := slices.Clone(v.query.unitFilters)
	if v.SpanFilter() != "" {
		filters = append(filters, term{SQL: "spans_match"})
	}
	if len(filters) == 0 {
		return "true"
	}
	return "case when " + inTurn(filters, "") + " then true else false end"
}

func (v view) GroupColumns() []string {
	var columns []string
	for _, field := range distinct([]string{"trace_id"}, v.unitFields) {
		columns = append(columns, as(v.query.aggregate(field), Column(field)))
	}
	if v.SpanFilter() != "" {
		columns = append(columns, as(v.query.spansMatch(), "spans_match"))
	}
	return columns
}

func (v view) SegmentLabel() string {
	d := v.dialect()
	var parts []string
	for i, s := range v.query.segments {
		prefix := s.Name + "="
		if i > 0 {
			prefix = ", " + prefix
		}
		parts = append(parts, d.String(prefix), fmt.Sprintf("coalesce(%s, %s)", s.Column, d.String(NoValue)))
	}
	return "case when matched then " + strings.Join(parts, " || ") + " end"
}

// Quota is the size of a bucket's sample.
func (v view) Quota() string {
	limits := fmt.Sprintf("bucket_population, %d", v.Sample.Max)
	if v.Sample.Percent != nil {
		// Whole numbers are multiplied first, so that 7% of 100 is 7 and not a little more.
		const million = 1_000_000
		perMillion := math.Round(*v.Sample.Percent * million / 100)
		limits += fmt.Sprintf(", ceil(%s * %.0f / %d)", cast(v.dialect(), "bucket_population", dialects.Float), perMillion, million)
	}
	return "least(" + limits + ")"
}

// returnedField is a column of the sample, in the row of a unit and of a span.
type returnedField struct{ Column, OfUnit, OfSpan string }

func (v view) Returned() []returnedField {
	d := v.dialect()
	whole := v.query.wholeFields()
	var fields []returnedField
	for _, name := range v.query.returnedFields() {
		f := returnedField{Column: Column(name), OfUnit: Column(name)}
		if name == "attributes" {
			f.OfUnit = textOf(d, name)
		} else if (name == "input" || name == "output") && !slices.Contains(whole, name) {
			f.OfUnit = fmt.Sprintf("left(%s, %d)", name, ExcerptSource)
		}
		f.OfSpan = f.OfUnit
		if !slices.Contains(transcriptFields, name) {
			f.OfSpan = "null"
		}
		if !slices.Contains(v.unitFields, name) {
			f.OfUnit = "null"
		}
		f.OfUnit = as(f.OfUnit, f.Column)
		fields = append(fields, f)
	}
	return fields
}
