package compile

import (
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace"
)

// Working the conventions out costs many times what reading a span does, so the
// census of such a source hashes what they are worked out from instead.

// recordHash hashes all of a row that some fields, of it or of its trace's other spans, could come from.
func (s *Source) recordHash(fields []string) string {
	if slices.Contains(fields, "context") {
		fields = append(slices.Clip(fields), "output")
	}
	var values []string
	for _, field := range distinct(fields, []string{"parent_span_id", "name", "kind"}) {
		if field != "attributes" && !strings.HasPrefix(field, trace.AttributePrefix) {
			values = append(values, cast(s.dialect, s.field(field), fieldType(field))) // Postgres cannot hash a bare literal
		}
	}
	attributes, _ := s.raw("attributes")
	documents := []value{attributes}
	for _, part := range []string{eventsPart, resourcePart} {
		if found, ok := s.recordedPart(part); ok {
			documents = append(documents, found)
		}
	}
	for _, document := range documents {
		if document.Type != dialects.JSON { // nor every type
			document.SQL = cast(s.dialect, document.SQL, dialects.Text)
		}
		values = append(values, document.SQL)
	}
	return s.dialect.Hash(values)
}

// Records is set in the census of a source whose fields the conventions give. It
// selects the rows near the units' spans, each with a hash.
func (v view) Records() string {
	source := v.query.source
	if !source.recorded() {
		return ""
	}
	before, after := v.reach()
	return source.render("source", sourceSelect{
		From: source.from, Conditions: source.conditions(widened(v.Buckets, before+v.TurnLength(), after+longestCall)),
		Columns: []string{as(source.field("trace_id"), "trace_id"), as(source.field("start_time"), "start_time"), as(v.query.checksummed(), "span_hash")},
	})
}

func (view) LongestCall() time.Duration { return longestCall }
