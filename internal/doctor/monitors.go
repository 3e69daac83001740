package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/trace"
)

func examineMonitor(ctx context.Context, sources source.Set, m *config.Monitor, agent *Agent) Finding {
	reader, err := sources.Reader(ctx, m)
	if err == nil {
		err = reader.Bind(ctx)
	}
	f := outcome("monitor", m.Name, "its agent has every field that it reads", err)
	readers := readersByField(m, agent.source.Dialect().Name())
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(readers)), func(field string) bool {
		return agent.Filled[field] > 0 || field == "context" && agent.Filled["kind"] > 0 // which retrievers can give
	})
	switch {
	case err != nil:
	case !slices.Contains(agent.Scopes, m.Scope):
		f.Status = StatusWarning
		f.Detail = fmt.Sprintf("none of the newest spans is in a %s", m.Scope)
		f.Advice = "map its id, or set scope to one of " + strings.Join(agent.Scopes, ", ")
	case len(missing) > 0:
		var named []string
		for _, field := range missing {
			named = append(named, field+" (read by "+strings.Join(readers[field], ", ")+")")
		}
		f.Status = StatusWarning
		f.Detail = "none of the newest spans has " + strings.Join(named, " or ")
		f.Advice = "see " + agent.source.Mapping(missing[0])
	case reader.SampleOnlyNote() != "":
		f.Status = StatusWarning
		f.Detail = reader.SampleOnlyNote()
		f.Advice = `upgrade that server to check every unit, or set on = "sample"`
	}
	return f
}

// readersByField gives, for each field of spans that a monitor names, the parts of it that do.
func readersByField(m *config.Monitor, dialect string) map[string][]string {
	readers := map[string][]string{}
	note := func(reader string, fields []string) {
		for _, field := range fields {
			ofSpans := slices.Contains(trace.SpanFields, field) || strings.HasPrefix(field, trace.AttributePrefix)
			if ofSpans && !slices.Contains(readers[field], reader) {
				readers[field] = append(readers[field], reader)
			}
		}
	}
	for _, e := range m.Evaluators {
		switch {
		case e.Judge != nil:
			note("the judge "+e.Name, e.Fields)
		case e.Check.SQL != nil:
			note("the check "+e.Name, m.FieldsIn(e.Check.SQL, dialect))
		default:
			note("the check "+e.Name, e.Fields)
		}
	}
	for i, segment := range m.Segments {
		note(fmt.Sprintf("segments[%d]", i), append(m.FieldsIn(segment.SQL, dialect), segment.Field))
	}
	for i, filter := range m.Filters {
		if filter.Op != "is_null" {
			note(fmt.Sprintf("filters[%d]", i), append(m.FieldsIn(filter.SQL, dialect), filter.Field))
		}
	}
	return readers
}

// muteMonitors warns of each scheduled monitor that tells nobody.
func muteMonitors(p *config.Project) []Finding {
	var findings []Finding
	for _, m := range p.Monitors {
		for _, mute := range m.Mute(p.Settings) {
			findings = append(findings, Finding{Kind: "monitor", Subject: m.Name, Status: StatusWarning, Detail: mute.Reason, Advice: mute.Advice})
		}
	}
	return findings
}
