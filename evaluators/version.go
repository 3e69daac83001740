package evaluators

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

// In returns the evaluator with the version that it has in a monitor, over an agent, which is nil if its
// spans are loaded. A version covers the evaluator, the monitor's choice of units, and where the fields
// that they read come from. Stored results carry it, so a release that changes it must migrate them.
func (e Evaluator) In(m *monitors.Monitor, agent *monitors.Agent) *Evaluator {
	parts := unitParts(m)
	fields := append(unitFields(m), e.Fields...)
	filters := make([][]string, len(m.Filters))
	for i, f := range m.Filters {
		filters[i] = append([]string{filterFingerprint(f)}, valueParts(f.Values)...)
		fields = append(fields, f.Field)
		fields = append(fields, f.SQL.Names()...)
	}
	slices.SortFunc(filters, slices.Compare) // all must hold, in whatever order
	parts = append(parts, slices.Concat(filters...)...)
	parts = append(parts, e.fingerprint())
	if agent != nil {
		parts = append(parts, mappings(agent, storedFields(fields, m.Scope))...)
		if agent.Query != nil {
			parts = append(parts, fmt.Sprintf("query %q", agent.Query))
		}
		if agent.Format != monitors.FormatColumns {
			parts = append(parts, "format "+agent.Format)
		}
	}
	e.Version = results.ShortHash(parts...)
	return &e
}

func unitParts(m *monitors.Monitor) []string {
	return []string{m.Agent, m.Scope, m.Bucket, m.Calendar.Zone.String(), m.MaxDuration.String()}
}

// unitFields decide which spans make a unit, and which bucket it is in.
func unitFields(m *monitors.Monitor) []string {
	switch m.Scope {
	case monitors.ScopeSpan:
		return []string{"start_time"}
	case monitors.ScopeTrace:
		return []string{"start_time", "trace_id"}
	case monitors.ScopeConversation:
		return []string{"start_time", "trace_id", "conversation_id"}
	}
	return []string{"start_time", "trace_id", m.Scope}
}

func filterFingerprint(f monitors.Filter) string {
	return fmt.Sprintf("%q %q %q", f.Field, f.Op, f.SQL)
}

func valueParts(values []monitors.Literal) []string {
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = value.Text
		// An attribute is compared with 10 by number, and with "10" by bytes.
		if _, err := strconv.ParseFloat(value.Text, 64); err == nil && !value.IsNumber {
			parts[i] = strconv.Quote(value.Text)
		}
	}
	slices.Sort(parts)
	return parts
}

// madeFrom has the other fields that some are worked out from.
var madeFrom = map[string][]string{
	"latency_ms":   {"end_time"},
	"duration_ms":  {"end_time"},
	"total_tokens": {"prompt_tokens", "completion_tokens"},
	"context":      {"kind", "output"},
}

// storedFields lists the fields of a span that some fields of a unit are read from.
func storedFields(fields []string, scope string) []string {
	var stored []string
	for _, field := range fields {
		root, _, _ := strings.Cut(field, ".")
		stored = append(stored, root)
		stored = append(stored, madeFrom[root]...)
		switch {
		case slices.Contains(trace.TranscriptFields, field):
			stored = append(stored, "input", "output", "system_prompt", "kind", "name", "status", "parent_span_id")
		case scope != monitors.ScopeSpan && (field == "input" || field == "output"):
			stored = append(stored, "kind") // it decides whose text is the unit's
		}
	}
	return stored
}

// mappings lists how some stored fields are mapped, since that decides what they mean.
func mappings(agent *monitors.Agent, stored []string) []string {
	var mapped []string
	for _, field := range stored {
		if expression := agent.Columns[field]; expression != nil {
			mapped = append(mapped, fmt.Sprintf("%s %q", field, expression))
		}
	}
	slices.Sort(mapped)
	return slices.Compact(mapped)
}
