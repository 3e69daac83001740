package web

import (
	"context"
	"strings"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
)

// ScoreSearch is the parameters that the page, the API and the export share.
type ScoreSearch struct {
	Monitor *config.Monitor
	Window  Window
	Filter  results.ScoreFilter
}

func (s *ScoreSearch) Settle(ctx context.Context, from *service.Session) error {
	err := from.Settle(ctx, &s.Window.Period, s.Monitor.Name)
	s.Filter.Range = s.Window.Range
	return err
}

func (s *ScoreSearch) Read(ctx context.Context, from *service.Session, page results.Page) ([]results.Score, error) {
	if err := s.Settle(ctx, from); err != nil {
		return nil, err
	}
	filter := s.Filter
	filter.Page = OneMore(page)
	return from.Scores(ctx, filter)
}

func (q *Query) ScoreSearch(m *config.Monitor) *ScoreSearch {
	return &ScoreSearch{m, q.MonitorWindow(m), results.ScoreFilter{
		Monitor: m.Name, Evaluator: q.Text("evaluator"), Segment: UnlessWhole(q.Text("segment")), UnitID: q.Text("unit"),
		Outcome: q.Choice("outcome", results.Outcomes...), Min: q.number("min"), Max: q.number("max"),
		Text: strings.TrimSpace(q.Text("text")), WorstFirst: q.Choice("order", "newest", "worst") == "worst",
	}}
}

func UnlessWhole(segment string) string {
	if segment == results.WholeBucket {
		return ""
	}
	return segment
}
