package runner

import (
	"context"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/monitors"
)

// Origin is a project's monitor, as the sender of messages.
func Origin(p *config.Project, m *monitors.Monitor) notify.Origin {
	return notify.Origin{Settings: p.Settings, Monitor: m, Dir: p.Dir, Project: place(p), Mask: p.Mask}
}

// Sender sends the project's messages.
func (r *Runner) Sender() notify.Sender {
	agents := map[string]string{}
	for _, m := range r.Project.Monitors {
		agents[m.Name] = m.Agent
	}
	return notify.Sender{Store: r.Store, Settings: r.Project.Settings, Project: place(r.Project), Agents: agents}
}

// Deliver tries to send every message in the outbox. Its error says which stay there, and why.
func (r *Runner) Deliver(ctx context.Context) error {
	if len(r.Project.Settings.Channels) == 0 {
		return nil
	}
	_, err := r.Sender().Deliver(ctx)
	return err
}
