package service

import (
	"context"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/doctor"
	"github.com/assay/assay/internal/scaffold"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// DraftAgent looks at an agent's table, and returns the part of assay.toml that reads it.
func (s *Session) DraftAgent(ctx context.Context, table scaffold.AgentTable) (string, error) {
	conn, err := s.sources().Connect(ctx, table.Source)
	if err != nil {
		return "", err
	}
	return table.Draft(ctx, conn)
}

// DraftMonitor fits a first monitor to what an agent's source holds.
func (s *Session) DraftMonitor(ctx context.Context, agent *doctor.Agent) (*scaffold.Monitor, error) {
	drafted := scaffold.NewMonitor(s.Project, agent.Name, &agent.Survey)
	return drafted, drafted.FitErrors(ctx, s.sources())
}

// SampleTranscript is the first of a few units since a time that the monitor's judge can read, or a
// shorter one if that is longer than wanted. It is masked, and "" if there is none.
func (s *Session) SampleTranscript(ctx context.Context, m *config.Monitor, since time.Time, wanted int) (string, error) {
	const tried = 10
	shown := ""
	selection := source.Selection{Range: compile.AllTime, Limit: tried, Fields: []string{"conversation"}}
	selection.Range.Start = since.Add(-monitors.LongestTrace)
	err := s.Units(ctx, m, selection, func(unit *source.Found) error {
		text, readable := unit.Field("conversation")
		if judges := m.PreparedJudges(); len(judges) > 0 {
			_, readable = judges[0].Prompt(unit.Unit)
		}
		if readable && (shown == "" || len(shown) > wanted && len(text) < len(shown)) {
			shown = m.Masker.Mask(text)
		}
		return nil
	})
	return shown, err
}
