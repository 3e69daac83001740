package compile

import (
	"context"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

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

// ReadPicks passes on the picked units, newest bucket first and then by draw.
func (b *Batch) ReadPicks(ctx context.Context, conn Connection, use func(*Pick) error) error {
	checks := slices.Concat(b.query.checksOn(false), b.query.checksOn(true))
	fields := b.query.returnedFields()
	var current *Pick
	flush := func() error {
		if current == nil {
			return nil
		}
		return use(current)
	}
	err := conn.Each(ctx, b.Picks(), func(rows *sqlx.Rows) error {
		row, isSpan, err := b.scanPick(rows, checks, fields)
		switch {
		case err != nil:
			return err
		case isSpan:
			current.SpanFields = append(current.SpanFields, row.Fields)
			return nil
		case b.query.wantsSpans() && b.query.monitor.Scope == monitors.ScopeSpan:
			row.SpanFields = append(row.SpanFields, row.Fields)
		}
		err = flush()
		current = row
		return err
	})
	if err != nil {
		return err
	}
	return flush()
}

func (b *Batch) scanPick(rows *sqlx.Rows, checks []*Check, fields []string) (p *Pick, isSpan bool, err error) {
	p = &Pick{Fields: make(map[string]string, len(fields)), Checks: make(map[string]CheckResult, len(checks))}
	var part int
	results := make([]CheckResult, len(checks))
	targets := scanTargets{&p.BucketStart, &p.ID, &p.Time, &p.Segment, &p.Stratum, &p.StratumPopulation, &p.Draw, &part}
	for i := range results {
		value := whenSet(func(value float64) {
			results[i].Applicable = true
			results[i].Value = value
		})
		targets = append(targets, value, nullAsZero(&results[i].Passed), &results[i].Example)
		if fault := checks[i].fault; fault != nil {
			targets = append(targets, whenSet(func(number int) { results[i].Error = fault.reason(number) }))
		}
	}
	for _, field := range fields {
		targets = append(targets, intoField(p.Fields, field))
	}
	if err := rows.Scan(targets...); err != nil {
		return nil, false, err
	}
	p.BucketStart = p.BucketStart.UTC()
	p.Time = p.Time.UTC()
	for i, result := range results {
		p.Checks[checks[i].Name] = result
	}
	return p, part == 1, nil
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
