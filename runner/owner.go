package runner

import (
	"fmt"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// place tells a project from others on the same schema.
func place(p *config.Project) string {
	if p.Environment == "" {
		return p.Dir
	}
	return fmt.Sprintf("%s (--env %s)", p.Dir, p.Environment)
}

// OwnerOf says which project a monitor is of, and what it reads there.
func OwnerOf(p *config.Project, m *monitors.Monitor) results.Owner {
	owner := results.Owner{Project: results.Text(place(p)), Agent: results.Text(m.Agent), Source: "loaded"}
	if agent := p.Settings.Agents[m.Agent]; agent != nil && !agent.Loaded() {
		owner.Source = results.Text(shortHash(fmt.Sprint(agent.Table), fmt.Sprint(agent.Query), agent.Files))
	}
	return owner
}

// heldByRival tells whether the results stored under a monitor's name are another project's.
func heldByRival(owner results.Owner, standing results.Standing) bool {
	return standing.PublishedUntil != nil && standing.Rivals(owner, standing.OnThisHost)
}
