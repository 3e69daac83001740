package service

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/sql/compile"
)

// Compile writes the statements that a run would send for some buckets, ready to paste. It
// looks at the columns of an agent that is read in place, unless it is given a dialect to write for.
func (s *Service) Compile(ctx context.Context, p *config.Project, m *config.Monitor, buckets []bucket.Range, dialect string) (string, error) {
	agent, err := p.Settings.Agent(m.Agent)
	if err != nil {
		return "", err
	}
	if dialect == "" && !agent.Loaded() {
		var text string
		err := s.Reading(ctx, p, func(session *Session) (err error) {
			text, err = session.Compile(ctx, m, buckets)
			return err
		})
		return text, err
	}
	if dialect == "" {
		_, dialect, err = p.Warehouse()
		if err != nil {
			return "", err
		}
	}
	schema := p.Settings.Warehouse.Schema
	if agent.Source != "" {
		schema = ""
	}
	spans, err := compile.NewSource(s.Drivers[dialect].Dialect(schema), schema, agent)
	if err != nil {
		return "", err
	}
	query, err := source.Compile(spans, m)
	if err != nil {
		return "", err
	}
	return p.Mask(script(query, buckets)), nil
}

// Compile writes the statements that a run would send for some buckets, ready to paste.
func (s *Session) Compile(ctx context.Context, m *config.Monitor, buckets []bucket.Range) (string, error) {
	reader, err := s.sources().Reader(ctx, m)
	if err != nil {
		return "", err
	}
	if err := reader.Bind(ctx); err != nil {
		return "", err
	}
	text := script(reader.Query, buckets)
	if note := reader.SampleOnlyNote(); note != "" {
		text = "-- Note: " + prose.OneLine(note) + ".\n" + text
	}
	return s.Project.Mask(text), nil
}

func script(q *compile.Query, buckets []bucket.Range) string {
	text := fmt.Sprintf("-- Which buckets have changed?\n%s;\n\n%s;\n", q.Census(buckets, buckets), q.Batch(buckets).SQL(true))
	if begin := q.Traits().BeginScan; begin != "" {
		return begin + ";\n\n" + text + "commit;\n"
	}
	return text
}
