package monitors

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/trace"
)

// Fields lists the fields of the monitor's units, besides attributes.KEY.
func (m *Monitor) Fields() []string {
	if m.Scope == ScopeSpan {
		return trace.SpanFields
	}
	return slices.Concat(trace.SpanFields, trace.GroupFields)
}

// CheckField respells a field's name in lower case, or reports it if it is
// neither a field of the monitor's units nor one of the extra names.
func (m *Monitor) CheckField(name *string, at Place, extra ...string) bool {
	head, key, dotted := strings.Cut(strings.TrimSpace(*name), ".")
	head = strings.ToLower(head)
	known := slices.Concat(m.Fields(), extra)
	switch {
	case dotted && head+"." == trace.AttributePrefix && key != "":
		*name = trace.AttributePrefix + key
		return checkPath(*name, at)
	case !dotted && slices.Contains(known, head):
		*name = head
		return true
	case slices.Contains(trace.GroupFields, head):
		at.Errorf("a span has no %s; set scope to task, workflow, trace or conversation", head)
	case *name == "":
		at.Errorf("is required")
	default:
		at.Unknown("field", *name, append(known, trace.AttributePrefix+"KEY"))
	}
	return false
}

// checkPath reports a path that nothing could be read at.
func checkPath(spelled string, at Place) bool {
	path, err := trace.ParsePath(spelled)
	switch {
	case err != nil:
		at.Errorf("%q is not a path; %v", spelled, err)
	case len(path) < 2 || strings.HasPrefix(spelled, "["):
		at.Errorf("{{%s}} is not a path; write {{column.key}} for a JSON column, and a plain column without braces", spelled)
	default:
		return true
	}
	return false
}

// IsNumberField tells whether a field holds numbers.
func IsNumberField(name string) bool {
	return strings.HasSuffix(name, "_tokens") && slices.Contains(trace.SpanFields, name) ||
		name == "latency_ms" || slices.Contains(trace.GroupFields, name)
}

// IsTimeField tells whether a field holds instants.
func IsTimeField(name string) bool { return name == "start_time" || name == "end_time" }
