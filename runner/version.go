package runner

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

// Version identifies what an evaluator's results mean: the evaluator, the monitor's
// choice of units, and where the fields that they read come from. Stored results
// carry it, so a release that changes it must migrate them.
func (r *Runner) Version(m *config.Monitor, evaluator string) string {
	parts := unitParts(m)
	fields := unitFields(m)

	filters := make([][]string, len(m.Filters))
	for i, f := range m.Filters {
		filters[i] = append([]string{filterFingerprint(f)}, valueParts(f.Values)...)
		fields = append(fields, f.Field)
		fields = append(fields, namesIn(f.SQL)...)
	}
	slices.SortFunc(filters, slices.Compare) // all must hold, in whatever order
	parts = append(parts, slices.Concat(filters...)...)

	if j := m.PreparedJudge(evaluator); j != nil {
		parts = append(parts, j.Fingerprint())
		fields = append(fields, j.Fields()...)
	} else if c := m.PreparedChecks[evaluator]; c != nil {
		parts = append(parts, c.Fingerprint())
		fields = append(fields, c.Fields()...)
	} else if c := m.Check(evaluator); c != nil {
		parts = append(parts, checkFingerprint(c))
		fields = append(fields, c.Field)
		fields = append(fields, namesIn(c.SQL)...)
	}

	if agent := r.Project.Settings.Agents[m.Agent]; agent != nil {
		parts = append(parts, mappings(agent, storedFields(fields, m.Scope))...)
		if agent.Query != nil {
			parts = append(parts, fmt.Sprintf("query %q", agent.Query))
		}
		if agent.Format != monitors.FormatColumns {
			parts = append(parts, "format "+agent.Format)
		}
	}
	return shortHash(parts...)
}

// versions has each of a monitor's evaluators' versions, in their order.
func (r *Runner) versions(m *config.Monitor) []string {
	var versions []string
	for _, evaluator := range m.Evaluators() {
		versions = append(versions, evaluator+" "+r.Version(m, evaluator))
	}
	return versions
}

func unitParts(m *config.Monitor) []string {
	return []string{m.Agent, m.Scope, m.Bucket, m.Calendar.Zone.String(), m.MaxDuration.String()}
}

// unitFields decide which spans make a unit, and which bucket it is in.
func unitFields(m *config.Monitor) []string {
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

func checkFingerprint(c *monitors.Check) string {
	bounds, _ := json.Marshal([]*float64{c.Min, c.Max})
	return fmt.Sprintf("%q %q %s %q %q %q %t %q %t %q", c.Type, c.Field, bounds, c.Keys, c.Required, c.Forbidden,
		c.CaseSensitive, c.Pattern, c.Match == nil || *c.Match, c.SQL)
}

// namesIn lists the names in a user's SQL, among which are the fields that it reads.
func namesIn(sql monitors.SQL) []string {
	var names []string
	for dialect, text := range sql {
		for _, token := range monitors.Tokenize(text, dialect) {
			if token.Kind == monitors.Word || token.Kind == monitors.Reference {
				names = append(names, token.Name)
			}
		}
	}
	return names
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

func shortHash(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
