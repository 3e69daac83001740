package notify

import (
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

// OriginOf is a project's monitor, as the sender of messages.
func OriginOf(p *config.Project, m *monitors.Monitor) Origin {
	return Origin{Settings: p.Settings, Monitor: m, Dir: p.Dir, Project: p.Place(), Mask: p.Mask}
}

// SenderOf sends a project's messages. The store must not be pinned.
func SenderOf(p *config.Project, s *store.Store) Sender {
	agents := map[string]string{}
	for _, m := range p.Monitors {
		agents[m.Name] = m.Agent
	}
	return Sender{Store: s, Settings: p.Settings, Project: p.Place(), Agents: agents}
}
