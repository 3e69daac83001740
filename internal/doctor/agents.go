package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/sql/compile"
)

// Agent is what an agent's source holds, or why it cannot be read.
type Agent struct {
	Name   string `json:"agent"`
	Source string `json:"source"`
	compile.Survey
	Fields []string `json:"fields"`
	Scopes []string `json:"scopes"`
	Error  string   `json:"error,omitempty"`

	source *source.Spans
}

// Agents surveys the agents that are in assay.toml, have loaded spans, or are named by a monitor.
func (c Connected) Agents(ctx context.Context) ([]*Agent, error) {
	p := c.Sources.Project
	names, err := c.Store.LoadedAgents(ctx)
	if err != nil {
		return nil, err
	}
	names = slices.AppendSeq(names, maps.Keys(p.Settings.Agents))
	for _, m := range p.Monitors {
		names = append(names, m.Agent)
	}
	slices.Sort(names)
	agents := []*Agent{}
	for _, name := range slices.Compact(names) {
		agent, err := Survey(ctx, c.Sources, name)
		if err != nil {
			agent.Error = p.Mask(err.Error())
		}
		agents = append(agents, agent)
	}
	return agents, ctx.Err()
}

// Survey looks at one agent, with the attributes that its monitors read. The agent is never nil.
func Survey(ctx context.Context, sources source.Set, name string) (*Agent, error) {
	p := sources.Project
	agent := &Agent{Name: name, Source: p.Settings.Scrub(describe(p, name)), Fields: []string{}, Scopes: []string{}}
	var err error
	agent.source, err = sources.Spans(ctx, name)
	if err != nil {
		return agent, err
	}
	var attributes []string
	for _, m := range p.Monitors {
		if m.Agent != name {
			continue
		}
		for field := range readersByField(m, agent.source.Dialect().Name()) {
			if strings.HasPrefix(field, trace.AttributePrefix) {
				attributes = append(attributes, field)
			}
		}
	}
	survey, err := agent.source.Survey(ctx, agent.source.Conn, attributes...)
	if err != nil {
		return agent, err
	}
	agent.Survey = *survey
	agent.Fields = survey.Fields()
	agent.Scopes = survey.Scopes()
	return agent, nil
}

// describe says where an agent's spans are.
func describe(p *config.Project, name string) string {
	agent, _ := p.Settings.Agent(name)
	_, dialect, _ := p.Warehouse()
	where := ""
	if own := p.Settings.Sources[agent.Source]; own != nil {
		dialect = own.Dialect()
		where = " in " + agent.Source
	}
	switch {
	case agent.Loaded():
		return "loaded"
	case agent.Query != nil:
		return "a query" + where
	}
	return cmp.Or(agent.Files, agent.Table.For(dialect)) + where
}

func (a *Agent) finding() Finding {
	f := Finding{Kind: "agent", Subject: a.Name, Status: StatusOK, Filled: a.Filled}
	switch {
	case a.Error != "":
		f.Status = StatusFailed
		f.Detail = a.Error
	case a.Spans == 0:
		f.Status = StatusWarning
		f.Detail = "has no spans (" + a.Source + ")"
		if a.source.Agent.Loaded() {
			f.Advice = "check the name, or load some: assay load PATH --agent " + a.Name
		}
	default:
		f.Detail = fmt.Sprintf("%s (%s), the last at %s. Of the newest %d, %s", prose.Count(a.Spans, "span"), a.Source, a.Last.Format(time.RFC3339), a.Surveyed, a.shares())
		if a.Filled["input"]+a.Filled["output"] == 0 {
			f.Status = StatusWarning
			f.Advice = "no span has an input or an output; map them, or have the instrumentation record content"
		}
	}
	return f
}

// unknownStatuses warns of the values in a source that Assay takes neither for ok nor for error.
func (a *Agent) unknownStatuses(ctx context.Context) []Finding {
	unknown, err := a.source.UnknownStatuses(ctx, a.source.Conn, a.Range())
	if err != nil {
		return []Finding{outcome("agent", a.Name, "", err)}
	}
	if len(unknown) == 0 {
		return nil
	}
	const longest = 40
	for i, spelled := range unknown {
		unknown[i] = strconv.Quote(prose.Clip(spelled, longest))
	}
	return []Finding{{
		Kind: "agent", Subject: a.Name, Status: StatusWarning,
		Detail: "has statuses that are neither ok nor error, and so never count as errors: " + strings.Join(unknown, ", "),
		Advice: fmt.Sprintf(`map them in agents.%s.columns.status, as in "case when … then 'error' else 'ok' end"`, a.Name),
	}}
}

// shares says which fields all, some and none of the surveyed spans have.
func (a *Agent) shares() string {
	having := map[string][]string{}
	for _, field := range trace.StoredFields {
		switch share := a.Filled[field]; share {
		case 1:
			having["all"] = append(having["all"], field)
		case 0:
			having["none"] = append(having["none"], field)
		default:
			having["some"] = append(having["some"], fmt.Sprintf("%s (%.0f%%)", field, min(max(100*share, 1), 99)))
		}
	}
	var parts []string
	for _, who := range []string{"all", "some", "none"} {
		if having[who] != nil {
			parts = append(parts, who+" have "+strings.Join(having[who], ", "))
		}
	}
	return strings.Join(parts, "; ")
}
