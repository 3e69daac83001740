package config

import (
	"fmt"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// Place tells a project from others on the same schema.
func (p *Project) Place() string {
	if p.Environment == "" {
		return p.Dir
	}
	return fmt.Sprintf("%s (--env %s)", p.Dir, p.Environment)
}

// OwnerOf says which project a monitor is of, and what it reads there.
func (p *Project) OwnerOf(m *monitors.Monitor) results.Owner {
	owner := results.Owner{Project: results.Text(p.Place()), Agent: results.Text(m.Agent), Source: "loaded"}
	agent := p.Settings.Agents[m.Agent]
	if agent == nil || agent.Loaded() {
		return owner
	}
	parts := []string{fmt.Sprint(agent.Table), fmt.Sprint(agent.Query), agent.Files}
	if agent.Source != "" {
		parts = append(parts, agent.Source)
	}
	owner.Source = results.Text(results.ShortHash(parts...))
	return owner
}
