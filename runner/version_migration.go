package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/trace"
)

// renamedVersions gives, for a monitor's first run since format 8, today's version of each series that
// had another then. Versions are worked out from the project's files, which a migration in SQL cannot read.
func (x *run) renamedVersions(position *results.Position) map[results.Series]string {
	renamed := map[results.Series]string{}
	// A dry run may read a schema that has not been migrated at all.
	unmigrated := x.DryRun && position.Project == ""
	if position.EvaluatedDefinition != results.FormerFormat && !unmigrated {
		return renamed
	}
	for _, evaluator := range x.monitor.Evaluators() {
		former := x.formerVersion(x.monitor, evaluator)
		if current := x.Version(x.monitor, evaluator); current != former {
			renamed[results.Series{Evaluator: evaluator, Version: former}] = current
		}
	}
	return renamed
}

func (x *run) migrateVersions(ctx context.Context) error {
	for series, current := range x.plan.renamed {
		if err := x.lease.RenameVersion(ctx, series, current); err != nil {
			return err
		}
	}
	return nil
}

// formerVersion is Version as format 8 had it.
func (r *Runner) formerVersion(m *config.Monitor, evaluator string) string {
	parts := unitParts(m)
	fields := []string{"start_time"}
	for _, f := range m.Filters {
		parts = append(parts, filterFingerprint(f))
		fields = append(fields, f.Field)
		for _, value := range f.Values {
			parts = append(parts, value.Text)
		}
	}
	if j := m.PreparedJudge(evaluator); j != nil {
		parts = append(parts, j.FormerFingerprint())
		fields = append(fields, j.Fields()...)
	} else if c := m.PreparedChecks[evaluator]; c != nil {
		parts = append(parts, c.Fingerprint())
		fields = append(fields, c.Fields()...)
	} else if c := m.Check(evaluator); c != nil {
		parts = append(parts, checkFingerprint(c))
		fields = append(fields, c.Field)
	}
	var stored []string
	for _, field := range fields {
		root, _, _ := strings.Cut(field, ".")
		stored = append(stored, root)
		if slices.Contains(trace.TranscriptFields, field) {
			stored = append(stored, "input", "output")
		}
	}
	if agent := r.Project.Settings.Agents[m.Agent]; agent != nil {
		parts = append(parts, mappings(agent, stored)...)
	}
	return shortHash(parts...)
}
