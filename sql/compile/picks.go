package compile

import (
	"slices"
	"time"

	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

// Pick is a unit of the sample, or an example of a failed check.
type Pick struct {
	ID     string
	Fields map[string]string
	// SpanFields holds the fields of each span, if a transcript is wanted.
	SpanFields        []map[string]string
	BucketStart, Time time.Time
	Segment           string
	// Draw counts from 1 in each bucket, and is 0 for an example. The units up
	// to any draw are a stratified sample of that size.
	Draw                       int
	Stratum, StratumPopulation int64
	// Checks holds the result of each check that the warehouse computes, by name.
	Checks map[string]CheckResult
}

// CheckResult is one check of one unit.
type CheckResult struct {
	Applicable, Passed bool
	Value              float64
	// Example is true for one of the failures that are kept besides the sample.
	Example bool
	// Error says why the warehouse could not compute the check. It may quote the unit.
	Error string
}

// pickReader puts the rows of a unit and of its spans together.
type pickReader struct {
	query  *Query
	checks []*Check
	fields []string
	use    func(*Pick) error
	// current is the unit whose spans may be still to come.
	current *Pick
}

func (b *Batch) newPickReader(use func(*Pick) error) *pickReader {
	q := b.query
	return &pickReader{query: q, checks: slices.Concat(q.checksOn(false), q.checksOn(true)), fields: q.returnedFields(), use: use}
}

// pickRow is one row of the sample: a unit, or one of its spans.
type pickRow struct {
	Pick
	isSpan  int
	results []CheckResult
}

func (r *pickReader) newRow() (*pickRow, scanTargets) {
	row := &pickRow{results: make([]CheckResult, len(r.checks))}
	row.Fields = make(map[string]string, len(r.fields))
	targets := scanTargets{&row.BucketStart, &row.ID, &row.Time, &row.Segment, &row.Stratum, &row.StratumPopulation, &row.Draw, &row.isSpan}
	for i, check := range r.checks {
		result := &row.results[i]
		value := whenSet(func(value float64) {
			result.Applicable = true
			result.Value = value
		})
		targets = append(targets, value, nullAsZero(&result.Passed), &result.Example)
		if check.fault != nil {
			targets = append(targets, whenSet(func(number int) { result.Error = check.fault.reason(number) }))
		}
	}
	for _, field := range r.fields {
		targets = append(targets, intoField(row.Fields, field))
	}
	return row, targets
}

func (r *pickReader) width() int {
	_, targets := r.newRow()
	return len(targets)
}

func (r *pickReader) read(scan func(scanTargets) error) error {
	row, targets := r.newRow()
	if err := scan(targets); err != nil {
		return err
	}
	if row.isSpan == 1 {
		r.current.SpanFields = append(r.current.SpanFields, row.Fields)
		return nil
	}
	if err := r.flush(); err != nil {
		return err
	}
	p := &row.Pick
	p.BucketStart = p.BucketStart.UTC()
	p.Time = p.Time.UTC()
	p.Checks = make(map[string]CheckResult, len(r.checks))
	for i, check := range r.checks {
		p.Checks[check.Name] = row.results[i]
	}
	if r.query.wantsSpans() && r.query.monitor.Scope == monitors.ScopeSpan {
		p.SpanFields = append(p.SpanFields, p.Fields)
	}
	r.current = p
	return nil
}

// flush passes on the unit in hand.
func (r *pickReader) flush() error {
	if r.current == nil {
		return nil
	}
	return r.use(r.current)
}

// Unit is the pick as evaluators read it.
func (p *Pick) Unit() *trace.Unit {
	unit := &trace.Unit{ID: p.ID, Fields: p.Fields}
	for _, fields := range p.SpanFields {
		unit.Spans = append(unit.Spans, spanOf(fields))
	}
	return unit
}

func spanOf(fields map[string]string) trace.Span {
	text := func(name string) *string {
		if value, ok := fields[name]; ok {
			return &value
		}
		return nil
	}
	instant := func(name string) time.Time {
		parsed, _ := time.Parse(time.RFC3339Nano, fields[name]) // zero when NULL
		return parsed
	}
	return trace.Span{
		TraceID: fields["trace_id"], SpanID: fields["span_id"], ParentSpanID: fields["parent_span_id"],
		ConversationID: fields["conversation_id"], Name: fields["name"], Kind: fields["kind"],
		StartTime: instant("start_time"), EndTime: instant("end_time"), Status: fields["status"], Model: fields["model"],
		Input: text("input"), Output: text("output"), SystemPrompt: text("system_prompt"), Attributes: fields["attributes"],
	}
}
