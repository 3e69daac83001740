package server

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
)

const (
	scoresOnPage      = 25
	segmentsSuggested = 100
)

// scoreSearch is the parameters that the page, the API and the export share.
type scoreSearch struct {
	Monitor *config.Monitor
	Window  window
	Filter  results.ScoreFilter
}

func (q *query) scoreSearch(m *config.Monitor) *scoreSearch {
	return &scoreSearch{m, q.monitorWindow(m), results.ScoreFilter{
		Monitor: m.Name, Evaluator: q.text("evaluator"), Segment: unlessWhole(q.text("segment")), UnitID: q.text("unit"),
		Outcome: q.choice("outcome", results.Outcomes...), Min: q.number("min"), Max: q.number("max"),
		Text: strings.TrimSpace(q.text("text")), WorstFirst: q.choice("order", "newest", "worst") == "worst",
	}}
}

func (s *scoreSearch) settle(ctx context.Context, from *service.Session) error {
	err := s.Window.settleOn(ctx, from, s.Monitor.Name)
	s.Filter.Range = s.Window.Range
	return err
}

func (s *scoreSearch) read(ctx context.Context, from *service.Session, page results.Page) ([]results.Score, error) {
	if err := s.settle(ctx, from); err != nil {
		return nil, err
	}
	filter := s.Filter
	filter.Page = oneMore(page)
	return from.Scores(ctx, filter)
}

type scoresView struct {
	scoreSearch
	Monitors, Evaluators, Segments, Outcomes []string
	Ranges                                   tabs
	From, To, ExportURL                      string
	Zone                                     *time.Location
	Scores                                   []results.Score
	Pages                                    pager
}

func (*server) scoresPage(r *request) error {
	view := scoresView{Outcomes: results.Outcomes}
	for _, m := range r.project.Monitors {
		view.Monitors = append(view.Monitors, m.Name)
	}
	if view.Monitors == nil {
		return r.render("scores", "Scores", view)
	}
	q := r.query()
	firstJudged := slices.IndexFunc(r.project.Monitors, func(m *config.Monitor) bool { return len(m.Judges) > 0 })
	m, err := r.monitor(cmp.Or(q.text("monitor"), view.Monitors[max(0, firstJudged)]))
	if err != nil {
		return err
	}
	search := q.scoreSearch(m)
	page := q.page(scoresOnPage)
	if err := q.err(); err != nil {
		return err
	}
	view.Zone = m.Calendar.Zone
	view.Evaluators = m.EvaluatorNames()
	// An evaluator that was removed still has its scores.
	if chosen := search.Filter.Evaluator; chosen != "" && !slices.Contains(view.Evaluators, chosen) {
		view.Evaluators = append(view.Evaluators, chosen)
	}
	view.From = inputTime(search.Window.Start, view.Zone)
	view.To = inputTime(search.Window.End, view.Zone)
	err = r.read(func(ctx context.Context, session *service.Session) (err error) {
		view.Scores, err = search.read(ctx, session, page)
		if err == nil && len(m.Segments) > 0 {
			view.Segments, err = recentSegments(ctx, session, search)
		}
		return err
	})
	if err != nil {
		return err
	}
	view.scoreSearch = *search
	view.Ranges = search.Window.tabs(r, presets)
	view.Scores, view.Pages = turn(r, page, view.Scores)
	export := *r.URL
	export.Path = "/api/scores.csv"
	view.ExportURL = relink(&export, "monitor", m.Name, "limit", "", "offset", "")
	return r.render("scores", "Scores", view)
}

func inputTime(instant time.Time, zone *time.Location) string {
	if instant.IsZero() {
		return ""
	}
	return instant.In(zone).Format("2006-01-02T15:04")
}

func recentSegments(ctx context.Context, s *service.Session, search *scoreSearch) ([]string, error) {
	filter := results.MetricFilter{
		Monitors: []string{search.Monitor.Name}, Range: search.Window.Range, Evaluator: search.Monitor.EvaluatorNames()[0],
		BySegment: true, Page: results.Page{Limit: segmentsSuggested},
	}
	filter.Range.Start = bucket.Later(filter.Range.Start, filter.Range.End.Add(-2*day))
	totals, err := s.MetricTotals(ctx, filter, results.Steps{})
	names := make([]string, len(totals))
	for i, total := range totals {
		names[i] = total.Segment
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
