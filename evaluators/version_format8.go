package evaluators

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

// VersionInFormat8 is the version that format 8 stored the evaluator's results under.
func (e *Evaluator) VersionInFormat8(m *monitors.Monitor, agent *monitors.Agent) string {
	parts := unitParts(m)
	fields := []string{"start_time"}
	for _, f := range m.Filters {
		parts = append(parts, filterFingerprint(f))
		fields = append(fields, f.Field)
		for _, value := range f.Values {
			parts = append(parts, value.Text)
		}
	}
	switch {
	case e.Judge != nil:
		parts = append(parts, e.Judge.FormerFingerprint())
		fields = append(fields, e.Fields...)
	case e.InGo != nil:
		parts = append(parts, e.fingerprint())
		fields = append(fields, e.Fields...)
	default:
		parts = append(parts, e.fingerprint())
		fields = append(fields, e.Check.Field)
	}
	var stored []string
	for _, field := range fields {
		root, _, _ := strings.Cut(field, ".")
		stored = append(stored, root)
		if slices.Contains(trace.TranscriptFields, field) {
			stored = append(stored, "input", "output")
		}
	}
	if agent != nil {
		parts = append(parts, mappings(agent, stored)...)
	}
	return results.ShortHash(parts...)
}
