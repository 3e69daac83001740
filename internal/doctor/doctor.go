// Package doctor tries everything that a project relies on, and says what is wrong and how to mend it.
package doctor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/ingest"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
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

// Examine tries the warehouse, its grants, each agent, monitor, model and
// channel. It makes one small call to each model, and tells no channel anything.
// With lends a runner for the project, or fails to connect.
func Examine(ctx context.Context, p *config.Project, with func(context.Context, func(*runner.Runner) error) error) []Finding {
	_, dialect, _ := p.Warehouse()
	var findings []Finding
	err := with(ctx, func(r *runner.Runner) error {
		s := r.Store
		if err := ping(ctx, s); err != nil {
			return err
		}
		findings = append(findings,
			outcome("warehouse", dialect, "connected; the schema "+s.Schema+" is up to date", nil),
			outcome("grants", s.Schema, "can read and write Assay's tables, and make temporary ones", s.TryWrites(ctx)))
		agents, err := Agents(ctx, p, s)
		for _, agent := range agents {
			slow := agent.speed(ctx, s)
			findings = slices.Concat(findings, []Finding{agent.finding()}, agent.unknownStatuses(ctx, s), agent.unreadableValues(ctx, s), slow)
			for _, m := range p.Monitors {
				if m.Agent == agent.Name && agent.Error == "" && agent.Spans > 0 {
					findings = append(findings, examineMonitor(ctx, p, s, m, agent))
					if slow == nil {
						findings = append(findings, agent.reach(m)...)
					}
				}
			}
		}
		findings = append(findings, probeEach(ctx, "model", slices.Sorted(maps.Keys(p.Settings.Models)), func(ctx context.Context, name string) (string, error) {
			return p.Settings.Models[name].Model + " answered", r.Scoring.Try(ctx, s, p.Settings, name)
		})...)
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
			return "took the keys", ingest.ProbeLangfuse(ctx, p.Settings)
		})...)
	}
	for i := range findings {
		findings[i].Detail, findings[i].Advice = p.Mask(findings[i].Detail), p.Mask(findings[i].Advice)
	}
	return findings
}

// ping sends a statement, since a store that is lent may have been opened long before.
func ping(ctx context.Context, s *store.Store) error {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	return s.Exec(ctx, "select 1")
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
