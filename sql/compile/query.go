package compile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

const (
	// MaxSegments is how many of a bucket's segments are kept apart.
	MaxSegments = 1000
	// OtherSegment holds the rest.
	OtherSegment = "(other)"
	// NoValue stands for NULL in a segment's label.
	NoValue = "(none)"
	// segmentValueLength is where a segment's value is cut.
	segmentValueLength = 200
)

// Query is a monitor, compiled over its agent's source.
type Query struct {
	// Checks are the monitor's checks that the warehouse computes.
	Checks  []*Check
	source  *Source
	monitor *monitors.Monitor
	// spanFilters hold for one span of a unit, and unitFilters for the unit itself.
	spanFilters, unitFilters []term
	segments                 []segment
	// wanted are the fields that evaluators outside the warehouse read.
	wanted []string
}

type segment struct {
	term
	Name, Column string
}

// New compiles a monitor. Its sample will carry the wanted fields, which may
// include trace.TranscriptFields.
func New(source *Source, m *monitors.Monitor, wanted []string) (*Query, error) {
	var problems monitors.Problems
	at := problems.In(m.File)
	d := source.dialect
	q := &Query{source: source, monitor: m, wanted: distinct(wanted)}
	for i, definition := range m.Filters {
		t := q.filter(definition, at.Key("filters").Index(i))
		if definition.SQL != nil {
			t.description = q.describeFilter(i)
		}
		if m.Scope == monitors.ScopeSpan || slices.ContainsFunc(t.fields, isGroupField) {
			q.unitFilters = append(q.unitFilters, t)
		} else {
			q.spanFilters = append(q.spanFilters, t)
		}
	}
	for i, definition := range m.Segments {
		t := term{SQL: textOf(d, definition.Field), fields: []string{definition.Field}}
		if definition.SQL != nil {
			t = q.userTerm(definition.SQL, at.Key("segments").Index(i))
			t.SQL = cast(d, t.SQL, dialects.Text)
			t.description = q.describeSegment(i)
		}
		t.SQL = fmt.Sprintf("left(%s, %d)", t.SQL, segmentValueLength)
		q.segments = append(q.segments, segment{t, definition.Name, fmt.Sprintf("segment_%d", i)})
	}
	for i := range m.Checks {
		if Computes(d, &m.Checks[i]) {
			q.Checks = append(q.Checks, q.check(&m.Checks[i], i, at.Key("check").Index(i)))
		}
	}
	return q, cmp.Or(problems.Err(), source.checkPaths(q.readFields()))
}

// Source is what the query reads.
func (q *Query) Source() *Source { return q.source }

// Traits are those of the warehouse that the query is written for.
func (q *Query) Traits() dialects.Traits { return q.source.dialect.Traits() }

func isGroupField(field string) bool { return slices.Contains(trace.GroupFields, field) }

func isTranscriptField(field string) bool { return slices.Contains(trace.TranscriptFields, field) }

func fieldsOf(terms []term) []string {
	var fields []string
	for _, t := range terms {
		fields = distinct(fields, t.fields)
	}
	return fields
}

func (q *Query) checksOn(sample bool) []*Check {
	return slices.DeleteFunc(slices.Clone(q.Checks), func(c *Check) bool { return c.OnSample() != sample })
}

func (q *Query) checkFields(sample bool) []string {
	var fields []string
	for _, c := range q.checksOn(sample) {
		fields = distinct(fields, c.term.fields)
	}
	return fields
}

// evaluatedFields are the fields of a unit that the pass over all units reads.
func (q *Query) evaluatedFields() []string {
	terms := slices.Clone(q.unitFilters)
	for _, s := range q.segments {
		terms = append(terms, s.term)
	}
	return distinct(fieldsOf(terms), q.checkFields(false))
}

// transcriptFields are the fields of each span that a transcript is made from.
var transcriptFields = []string{
	"trace_id", "span_id", "parent_span_id", "conversation_id", "name", "kind", "start_time", "end_time",
	"status", "model", "input", "output", "system_prompt", "attributes",
}

func (q *Query) wantsSpans() bool { return slices.ContainsFunc(q.wanted, isTranscriptField) }

func (q *Query) wantedFields() []string {
	return slices.DeleteFunc(slices.Clone(q.wanted), isTranscriptField)
}

// wholeFields are the fields of a sampled unit that are returned uncut.
func (q *Query) wholeFields() []string {
	if q.wantsSpans() {
		return distinct(q.wantedFields(), transcriptFields)
	}
	return q.wantedFields()
}

// watchedFields are all the fields that decide a result.
func (q *Query) watchedFields() []string {
	return distinct(q.evaluatedFields(), fieldsOf(q.spanFilters), q.checkFields(true), q.wholeFields())
}

// Basis changes whenever the same data would give another checksum.
func (q *Query) Basis() string {
	// A guard changes the SQL, and no good row's checksum.
	source := *q.source
	source.faults = nil
	unguarded := *q
	unguarded.source = &source
	parts := []string{q.monitor.Scope, q.monitor.MaxDuration.String(), unguarded.checksummed()}
	if slices.Contains(q.watchedFields(), "context") {
		parts = append(parts, "hashes of retrievers") // and not their text
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// checksummed is what the census adds up of each span, as SQL over the source.
func (q *Query) checksummed() string {
	fields := q.spanFields(q.watchedFields())
	if q.source.recorded() {
		return q.source.recordHash(fields)
	}
	for i, field := range fields {
		fields[i] = q.source.field(field)
	}
	return q.source.dialect.Hash(fields)
}
