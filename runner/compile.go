package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/monitors/bucket"
	"github.com/assay/assay/runner/project"
	"github.com/assay/assay/runner/store"
	"github.com/assay/assay/sql/compile"
)

// Compile compiles a monitor for a dialect. With a connection, which may be
// nil, it first looks at the source's columns. The sample will also carry the further fields.
func Compile(ctx context.Context, p *project.Project, m *project.Monitor, d dialects.Dialect, conn compile.Connection, further []string) (*compile.Query, error) {
	agent, err := p.Settings.Agent(m.Agent)
	if err != nil {
		return nil, err
	}
	return compileOver(ctx, p, m, agent, d, conn, further)
}

func compileOver(ctx context.Context, p *project.Project, m *project.Monitor, agent *monitors.Agent, d dialects.Dialect, conn compile.Connection, further []string) (*compile.Query, error) {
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

func (r *Runner) compile(ctx context.Context, s *store.Store, m *project.Monitor, further []string) (*compile.Query, error) {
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

// scan sends some of a batch's statements. An error names the user's expression that caused it, if one did.
func scan(ctx context.Context, s *store.Store, batch *compile.Batch, send func(*store.Store) error) error {
	var err error
	if traits := s.Traits(); traits.TransactionalDDL {
		// In a transaction, a pooler keeps the session's settings and temporary table for us.
		err = s.Transact(ctx, func(tx *store.Store) error {
			if traits.ForScans != "" {
				if err := tx.Exec(ctx, traits.ForScans); err != nil {
					return err
				}
			}
			return send(tx)
		})
	} else {
		err = send(s)
	}
	if err != nil {
		return batch.Blame(ctx, s, err)
	}
	return nil
}

// withUnits calls read while the batch's temporary table exists.
func withUnits(ctx context.Context, pinned *store.Store, batch *compile.Batch, read func(*store.Store) error) error {
	return scan(ctx, pinned, batch, func(s *store.Store) error {
		if err := s.ExecAll(ctx, batch.CreateUnits()); err != nil {
			return err
		}
		if err := read(s); err != nil {
			return err
		}
		return s.ExecAll(ctx, batch.DropUnits())
	})
}

func takeCensus(ctx context.Context, s *store.Store, query *compile.Query, counted, watched []bucket.Range) (census map[time.Time]compile.Census, err error) {
	if len(counted) > 0 {
		err = scan(ctx, s, query.Batch(counted), func(s *store.Store) (err error) {
			census, err = query.TakeCensus(ctx, s, counted, watched)
			return err
		})
	}
	return census, err
}
