package pages

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
)

const (
	scoresOnPage      = 25
	segmentsSuggested = 100
)

type scoresView struct {
	web.ScoreSearch
	Monitors, Evaluators, Segments, Outcomes []string
	Ranges                                   tabs
	From, To, ExportURL                      string
	Zone                                     *time.Location
	Scores                                   []results.Score
	Pages                                    web.Pager
}

func scoresPage(r *web.Request) error {
	view := scoresView{Outcomes: results.Outcomes}
	for _, m := range r.Project.Monitors {
		view.Monitors = append(view.Monitors, m.Name)
	}
	if view.Monitors == nil {
		return render(r, "scores", "Scores", view)
	}
	q := r.Query()
	firstJudged := slices.IndexFunc(r.Project.Monitors, func(m *config.Monitor) bool { return len(m.Judges) > 0 })
	m, err := r.Monitor(cmp.Or(q.Text("monitor"), view.Monitors[max(0, firstJudged)]))
	if err != nil {
		return err
	}
	search := q.ScoreSearch(m)
	page := q.Page(scoresOnPage)
	if err := q.Err(); err != nil {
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
	err = r.Read(func(ctx context.Context, session *service.Session) (err error) {
		view.Scores, err = search.Read(ctx, session, page)
		if err == nil && len(m.Segments) > 0 {
			view.Segments, err = recentSegments(ctx, session, search)
		}
		return err
	})
	if err != nil {
		return err
	}
	view.ScoreSearch = *search
	view.Ranges = periodTabs(r, search.Window, web.Presets)
	view.Scores, view.Pages = web.Turn(r, page, view.Scores)
	export := *r.URL
	export.Path = "/api/scores.csv"
	view.ExportURL = web.Relink(&export, "monitor", m.Name, "limit", "", "offset", "")
	return render(r, "scores", "Scores", view)
}

func inputTime(instant time.Time, zone *time.Location) string {
	if instant.IsZero() {
		return ""
	}
	return instant.In(zone).Format("2006-01-02T15:04")
}

func recentSegments(ctx context.Context, s *service.Session, search *web.ScoreSearch) ([]string, error) {
	filter := results.MetricFilter{
		Monitors: []string{search.Monitor.Name}, Range: search.Window.Range, Evaluator: search.Monitor.EvaluatorNames()[0],
		BySegment: true, Page: results.Page{Limit: segmentsSuggested},
	}
	filter.Range.Start = bucket.Later(filter.Range.Start, filter.Range.End.Add(-2*web.Day))
	totals, err := s.MetricTotals(ctx, filter, results.Steps{})
	names := make([]string, len(totals))
	for i, total := range totals {
		names[i] = total.Segment
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
