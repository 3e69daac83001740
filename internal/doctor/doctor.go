// Package doctor tries everything that a project relies on, and says what is wrong and how to mend it.
package doctor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/langfuse"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// The values of Finding.Status.
const (
	StatusOK      = "ok"
	StatusWarning = "warning"
	StatusFailed  = "failed"
)

// probeTime is how long the warehouse, a model or a channel has to answer.
const probeTime = 45 * time.Second

// Finding is the outcome of one trial. It holds no secret.
type Finding struct {
	Kind    string `json:"kind"` // warehouse, grants, agent, source, monitor, model, channel or langfuse
	Subject string `json:"subject"`
	Status  string `json:"status"`
	Detail  string `json:"detail"`
	Advice  string `json:"advice,omitempty"`
	// Filled is, for an agent, the share of its newest spans that have each field.
	Filled map[string]float64 `json:"filled,omitempty"`
}

func outcome(kind, subject, success string, err error) Finding {
	if err != nil {
		return Finding{Kind: kind, Subject: subject, Status: StatusFailed, Detail: err.Error()}
	}
	return Finding{Kind: kind, Subject: subject, Status: StatusOK, Detail: success}
}

// Connected is a project whose warehouse has opened.
type Connected struct {
	Store   *store.Store
	Sources source.Set
	// TryModel makes one small call to a model.
	TryModel func(ctx context.Context, name string) error
}

// Examine tries the warehouse, its grants, each source, agent, monitor, model and channel.
// Connect calls its function if the warehouse opens, and otherwise says why not.
func Examine(ctx context.Context, p *config.Project, connect func(func(Connected) error) error) []Finding {
	_, dialect, _ := p.Warehouse()
	var findings []Finding
	err := connect(func(c Connected) (err error) {
		findings, err = c.examine(ctx)
		return err
	})
	if err != nil {
		findings = append(findings, outcome("warehouse", dialect, "", err))
	}
	findings = append(findings, muteMonitors(p)...)
	for _, name := range slices.Sorted(maps.Keys(p.Broken)) {
		findings = append(findings, outcome("monitor", name, "", p.Broken[name]))
	}
	findings = append(findings, probeEach(ctx, "channel", slices.Sorted(maps.Keys(p.Settings.Channels)), func(ctx context.Context, name string) (string, error) {
		return notify.Probe(ctx, p.Settings, name)
	})...)
	if p.Settings.Langfuse != (monitors.Langfuse{}) || slices.ContainsFunc(p.Monitors, func(m *config.Monitor) bool { return len(m.Export) > 0 }) {
		findings = append(findings, probeEach(ctx, "langfuse", []string{"api"}, func(ctx context.Context, _ string) (string, error) {
			return "took the keys", langfuse.Probe(ctx, p.Settings)
		})...)
	}
	for i := range findings {
		findings[i].Detail = p.Mask(findings[i].Detail)
		findings[i].Advice = p.Mask(findings[i].Advice)
	}
	return findings
}

// examine tries all that needs the warehouse.
func (c Connected) examine(ctx context.Context) ([]Finding, error) {
	if _, err := c.ping(ctx, ""); err != nil {
		return nil, err
	}
	p := c.Sources.Project
	findings := []Finding{
		outcome("warehouse", c.Store.Warehouse.Name(), "connected; the schema "+c.Store.Schema+" is up to date", nil),
		outcome("grants", c.Store.Schema, "can read and write Assay's tables, and make temporary ones", c.Store.TryWrites(ctx)),
	}
	findings = append(findings, probeEach(ctx, "source", slices.Sorted(maps.Keys(p.Settings.Sources)), c.ping)...)
	agents, err := c.Agents(ctx)
	for _, agent := range agents {
		findings = append(findings, c.examineAgent(ctx, agent)...)
	}
	findings = append(findings, probeEach(ctx, "model", slices.Sorted(maps.Keys(p.Settings.Models)), func(ctx context.Context, name string) (string, error) {
		return p.Settings.Models[name].Model + " answered", c.TryModel(ctx, name)
	})...)
	return findings, err
}

// examineAgent also examines the agent's monitors.
func (c Connected) examineAgent(ctx context.Context, agent *Agent) []Finding {
	findings := []Finding{agent.finding()}
	if agent.Error != "" || agent.Spans == 0 {
		return findings
	}
	slow := agent.speed(ctx)
	findings = slices.Concat(findings, agent.unknownStatuses(ctx), agent.unreadableValues(ctx), slow)
	for _, m := range c.Sources.Project.Monitors {
		if m.Agent != agent.Name {
			continue
		}
		findings = append(findings, examineMonitor(ctx, c.Sources, m, agent))
		if slow == nil {
			findings = append(findings, agent.reach(m)...)
		}
	}
	return findings
}

// ping sends a statement to a source, or with "" to the warehouse, since a connection may have been opened long before.
func (c Connected) ping(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	conn, err := c.Sources.Connect(ctx, name)
	if err == nil {
		err = compile.ScanRow(ctx, conn, "select 1", new(int))
	}
	if err != nil {
		return "", err
	}
	return "connected to " + conn.Dialect().Name() + ", only to read", conn.CheckCaughtUp(ctx, time.Now().Add(-probeTime))
}

func probeEach(ctx context.Context, kind string, names []string, probe func(context.Context, string) (string, error)) []Finding {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	findings := make([]Finding, len(names))
	var probes sync.WaitGroup
	for i, name := range names {
		probes.Go(func() {
			success, err := probe(ctx, name)
			findings[i] = outcome(kind, name, success, err)
		})
	}
	probes.Wait()
	return findings
}
