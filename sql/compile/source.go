// Package compile turns a monitor into the SQL of a warehouse, and reads what that SQL returns.
package compile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql"
)

// Connection sends compiled SQL.
type Connection interface {
	Each(ctx context.Context, query string, read func(*sqlx.Rows) error) error
	Describe(ctx context.Context, query string) ([]dialects.Column, error)
}

// Source is where an agent's spans are, and how each field is read from there.
type Source struct {
	Agent *monitors.Agent

	dialect   dialects.Dialect
	templates func() *sql.Templates
	from      string
	// columns are the source's own, by lower-case name; nil until Bind.
	columns map[string]dialects.Column
	// mappedTypes are the types of the agent's column expressions, by field.
	mappedTypes map[string]dialects.Type
	// faults are the mappings that statements so far have failed on, by field.
	faults map[string]*Fault
}

// NewSource prepares an agent's source with no connection. The schema is where loaded spans are.
// Until Bind, every
// field that is not mapped is taken to be a column of the same name.
func NewSource(d dialects.Dialect, schema string, agent *monitors.Agent) (*Source, error) {
	s := &Source{Agent: agent, dialect: d, templates: sync.OnceValue(func() *sql.Templates { return sql.ForMonitors(d) })}
	s.faults = map[string]*Fault{}
	var problems monitors.Problems
	at := problems.In(monitors.SettingsFile).Key("agents").Key(agent.Name)
	reader, readsFiles := d.(dialects.FileReader)
	switch {
	case agent.Loaded():
		s.from = schema + ".spans"
	case agent.Table != nil:
		s.from = s.verbatim(agent.Table, at.Key("table"))
	case agent.Query != nil:
		s.from = "(" + s.verbatim(agent.Query, at.Key("query")) + ") agent_query"
	case readsFiles:
		var err error
		s.from, err = reader.Files(agent.Files)
		if err != nil {
			at.Key("files").Errorf("%v", err)
		}
	default:
		at.Key("files").Errorf("can be read in place only on DuckDB; on %s, use table or query, or `assay load` the files", d.Name())
	}
	for field, expression := range agent.Columns {
		s.verbatim(expression, at.Key("columns").Key(field))
	}
	return s, problems.Err()
}

func (s *Source) verbatim(expression monitors.SQL, at monitors.Place) string {
	requireDialect(expression, s.dialect, at)
	return rewrite(expression, s.dialect, func(reference string) string { return reference })
}

const describedPrefix = "assay_mapped_"

// Bind learns the source's columns, and reports a missing table or column.
func (s *Source) Bind(ctx context.Context, conn Connection) error {
	if s.Agent.Loaded() && len(s.Agent.Columns) == 0 {
		return nil
	}
	// A path's SQL depends on its column's type, so paths wait until that is known.
	mapped := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Agent.Columns)), func(field string) bool {
		return len(references(s.Agent.Columns[field], s.dialect)) > 0
	})
	if err := s.describe(ctx, conn, mapped); err != nil {
		return s.blame(ctx, conn, mapped, err)
	}
	return cmp.Or(s.checkColumns(), s.checkJSONIsReadable())
}

func (s *Source) describe(ctx context.Context, conn Connection, mapped []string) error {
	probe := sourceSelect{From: s.from}
	for _, field := range mapped {
		probe.Columns = append(probe.Columns, s.mapping(field)+" as "+describedPrefix+field)
	}
	columns, err := conn.Describe(ctx, s.render("describe source", probe))
	if err != nil {
		return err
	}
	s.columns = map[string]dialects.Column{}
	s.mappedTypes = map[string]dialects.Type{}
	for _, column := range columns {
		if field, ok := strings.CutPrefix(strings.ToLower(column.Name), describedPrefix); ok {
			s.mappedTypes[field] = column.Type
		} else {
			s.columns[strings.ToLower(column.Name)] = column
		}
	}
	return nil
}

func (s *Source) blame(ctx context.Context, conn Connection, mapped []string, cause error) error {
	if err := s.describe(ctx, conn, nil); err != nil {
		return fmt.Errorf("agents.%s: cannot read %s: %w", s.Agent.Name, s.from, err)
	}
	for _, field := range mapped {
		if err := s.describe(ctx, conn, []string{field}); err != nil {
			return fmt.Errorf("%s: %w", s.Mapping(field), err)
		}
	}
	return cause
}

func (s *Source) checkColumns() error {
	known := slices.Sorted(maps.Keys(s.columns))
	if s.Agent.Format == monitors.FormatSnowflakeEvents && !slices.Contains(known, "record_type") {
		return fmt.Errorf("agents.%s: %s is not an event table, since it has no column record_type; its columns are %s", s.Agent.Name, s.from, strings.Join(known, ", "))
	}
	for _, field := range slices.Sorted(maps.Keys(s.Agent.Columns)) {
		for _, path := range references(s.Agent.Columns[field], s.dialect) {
			column, _ := splitColumn(path)
			if !slices.Contains(known, strings.ToLower(column)) {
				return fmt.Errorf("%s: %s has no column %s; %s", s.Mapping(field), s.from, column, monitors.Suggest(column, known))
			}
		}
	}
	for _, field := range []string{"span_id", "start_time", "attributes"} {
		if !s.Has(field) && (field != "attributes" || s.recorded()) {
			return fmt.Errorf("agents.%[1]s: %[2]s has no column %[3]s; map one under [agents.%[1]s.columns], as in %[3]s = \"…\"; its columns are %[4]s",
				s.Agent.Name, s.from, field, strings.Join(known, ", "))
		}
	}
	for _, field := range []string{"start_time", "end_time"} {
		if value, _ := s.raw(field); !s.countsNanoseconds(field) && (value.Type == dialects.Integer || value.Type == dialects.Float) {
			return fmt.Errorf("%s is a number, whose unit Assay cannot know; convert it to a time, as in to_timestamp(… / 1000)", s.Mapping(field))
		}
	}
	return nil
}

// Dialect is what the source's SQL is written in.
func (s *Source) Dialect() dialects.Dialect { return s.dialect }

// Has tells whether the source has anything for a stored field.
func (s *Source) Has(field string) bool {
	_, ok := s.raw(field)
	return ok || s.byConvention(field)
}

// Mapping says, for a message, where a field comes from.
func (s *Source) Mapping(field string) string {
	stored, _, _ := strings.Cut(field, ".")
	place := fmt.Sprintf("agents.%s.columns.%s", s.Agent.Name, stored)
	switch expression := s.Agent.Columns[stored]; {
	case expression != nil:
		return fmt.Sprintf("%s = %q", place, expression.For(s.dialect.Name()))
	case s.byConvention(stored):
		return fmt.Sprintf("what the trace conventions find for %s in the attributes of %s (%s can map it)", stored, s.from, place)
	case s.Has(stored):
		return fmt.Sprintf("the column %s of %s (%s can map another)", stored, s.from, place)
	}
	return fmt.Sprintf("%s, which is not set, and %s has no column %s", place, s.from, stored)
}

type sourceSelect struct {
	Columns    []string
	From       string
	Conditions []string
}

// Select writes a query for some fields, each under its Column, of every copy
// of every span that starts in the ranges. No ranges means all time.
func (s *Source) Select(fields []string, ranges []bucket.Range) string {
	return s.selectOfTraces("", fields, ranges)
}

// selectOfTraces is Select for only the traces that a CTE lists, if one is named.
// The test goes straight onto the source, so that no field is worked out for other spans.
func (s *Source) selectOfTraces(listed string, fields []string, ranges []bucket.Range) string {
	var ofTraces []string
	if listed != "" {
		ofTraces = append(ofTraces, s.field("trace_id")+" in (select trace_id from "+listed+")")
	}
	if s.recorded() {
		return s.selectRecorded(ofTraces, fields, ranges)
	}
	query := sourceSelect{From: s.from, Conditions: append(s.conditions(ranges), ofTraces...)}
	for _, field := range fields {
		query.Columns = append(query.Columns, as(s.field(field), Column(field)))
	}
	return s.render("source", query)
}

func (s *Source) conditions(ranges []bucket.Range) []string {
	own := "agent = " + s.dialect.String(s.Agent.Name)
	if !s.Agent.Loaded() {
		id, _ := s.raw("span_id")
		own = s.text(id) + " is not null"
	}
	conditions := append([]string{own}, s.timeConditions(ranges)...)
	if s.recorded() && s.Agent.Format == monitors.FormatSnowflakeEvents {
		kind, _ := s.column("record_type")
		conditions = append(conditions, kind.SQL+" = 'SPAN'")
	}
	return conditions
}

func (s *Source) timeConditions(ranges []bucket.Range) []string {
	// A time compared as it is stored can use an index, and prunes partitions.
	stored, _ := s.raw("start_time")
	start := stored.SQL
	if stored.Type != dialects.Timestamp {
		start = s.field("start_time")
	}
	conditions := []string{cmp.Or(sql.Within(s.dialect, start, ranges), start+" is not null")}
	if stored.Type == dialects.Integer && s.countsNanoseconds("start_time") && len(ranges) > 0 {
		merged := bucket.Merge(ranges)
		conditions = append(conditions, fmt.Sprintf("%s between %d and %d", stored.SQL, nanoseconds(merged[0].Start), nanoseconds(merged[len(merged)-1].End)))
	}
	return conditions
}

// render panics on an error, which only a fault in an embedded template can cause.
func (s *Source) render(template string, data any) string {
	statement, err := s.templates().Render(template, data)
	if err != nil {
		panic(err)
	}
	return statement
}

// fieldType is the type of a field's Column.
func fieldType(field string) dialects.Type {
	switch {
	case field == "attributes":
		return dialects.JSON
	case monitors.IsTimeField(field):
		return dialects.Timestamp
	case strings.HasPrefix(field, trace.AttributePrefix) || !monitors.IsNumberField(field):
		return dialects.Text
	case strings.HasSuffix(field, "_ms"):
		return dialects.Float
	}
	return dialects.Integer
}
