package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// Compile compiles a monitor for a dialect. With a connection, which may be
// nil, it first looks at the source's columns. The sample will also carry the further fields.
func Compile(ctx context.Context, p *config.Project, m *config.Monitor, d dialects.Dialect, conn compile.Connection, further []string) (*compile.Query, error) {
	agent, err := p.Settings.Agent(m.Agent)
	if err != nil {
		return nil, err
	}
	return compileOver(ctx, p, m, agent, d, conn, further)
}

func compileOver(ctx context.Context, p *config.Project, m *config.Monitor, agent *monitors.Agent, d dialects.Dialect, conn compile.Connection, further []string) (*compile.Query, error) {
	source, err := compile.NewSource(d, p.Settings.Warehouse.Schema, agent)
	if err == nil && conn != nil {
		err = source.Bind(ctx, conn)
	}
	if err != nil {
		return nil, err
	}
	var wanted []string
	for _, j := range m.PreparedJudges {
		wanted = append(wanted, j.Fields()...)
	}
	for _, c := range m.Checks {
		if prepared := m.PreparedChecks[c.Name]; prepared != nil {
			wanted = append(wanted, prepared.Fields()...)
		}
	}
	return compile.New(source, m.Monitor, slices.Concat(wanted, further))
}

func (r *Runner) compile(ctx context.Context, s *store.Store, m *config.Monitor, further []string) (*compile.Query, error) {
	agent, err := r.Project.Settings.Agent(m.Agent)
	if err != nil {
		return nil, err
	}
	if standIn := s.StandIn("spans"); standIn != "" && agent.Loaded() { // in a dry run on a new database
		inPlace := *agent
		inPlace.Query = monitors.SQL{s.Name(): "select * from (" + standIn + ") spans where agent = " + s.String(agent.Name)}
		agent = &inPlace
	}
	return compileOver(ctx, r.Project, m, agent, s.Warehouse, s, further)
}

// Script writes the statements that a run sends for some buckets, ready to paste.
func Script(q *compile.Query, buckets []bucket.Range) string {
	batch := q.Batch(buckets)
	var script strings.Builder
	if settings := q.Traits().ForScans; settings != "" {
		fmt.Fprintf(&script, "begin; %s;\n", settings)
	}
	for _, step := range []struct {
		comment    string
		statements []string
	}{
		{"Which buckets have changed?", []string{q.Census(buckets, buckets)}},
		{"A row a unit, with its bucket, segment and checks.", batch.CreateUnits()},
		{"The statistics of each bucket and segment.", []string{batch.Statistics()}},
		{"The sample, and some failures of each check, with their text.", append([]string{batch.Picks()}, batch.DropUnits()...)},
	} {
		fmt.Fprintf(&script, "\n-- %s\n%s;\n", step.comment, strings.Join(step.statements, ";\n"))
	}
	if q.Traits().ForScans != "" {
		script.WriteString("commit;\n")
	}
	return strings.TrimPrefix(script.String(), "\n")
}
