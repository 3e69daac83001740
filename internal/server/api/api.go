// Package api is the JSON API of `assay serve`. Its description is openapi.json.
package api

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"time"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
)

const rowsInAnswer = 100

// Routes lists the API. A test holds openapi.json to it.
var Routes = []web.Route{
	{Pattern: "GET /api/openapi.json", Handle: describeAPI},
	{Pattern: "GET /api/status", Handle: getStatus},
	{Pattern: "GET /api/monitors", Handle: listMonitors},
	{Pattern: "GET /api/monitors/{name}", Handle: getMonitor},
	{Pattern: "POST /api/monitors/{name}/run", Handle: startRun},
	{Pattern: "GET /api/monitors/{name}/progress", Handle: getProgress},
	{Pattern: "GET /api/runs", Handle: listRuns},
	{Pattern: "GET /api/runs/{id}", Handle: getRun},
	{Pattern: "GET /api/metrics", Handle: listMetrics},
	{Pattern: "GET /api/scores", Handle: listScores},
	{Pattern: "GET /api/scores.csv", Handle: exportScores},
	{Pattern: "GET /api/alerts", Handle: listAlerts},
	{Pattern: "GET /api/alerts/{id}", Handle: getAlert},
	{Pattern: "POST /api/alerts/{id}/acknowledge", Handle: answerAlert(web.Acknowledge)},
	{Pattern: "POST /api/alerts/{id}/resolve", Handle: answerAlert(web.Resolve)},
}

// answer checks the parameters, reads, and sends what was read.
func answer[Value any](r *web.Request, q *web.Query, read func(context.Context, *service.Session) (Value, error)) error {
	if err := q.Err(); err != nil {
		return err
	}
	var value Value
	err := r.Read(func(ctx context.Context, session *service.Session) (err error) {
		value, err = read(ctx, session)
		return err
	})
	if err != nil {
		return err
	}
	return r.JSON(http.StatusOK, value)
}

// answerPage is answer for a list, which read must ask for with oneMore.
func answerPage[Row any](r *web.Request, q *web.Query, read func(context.Context, *service.Session, results.Page) ([]Row, error)) error {
	page := q.Page(rowsInAnswer)
	return answer(r, q, func(ctx context.Context, session *service.Session) ([]Row, error) {
		rows, err := read(ctx, session, page)
		rows, pages := web.Turn(r, page, rows)
		if pages.Next != "" {
			r.Writer.Header().Set("Link", fmt.Sprintf(`<%s>; rel="next"`, pages.Next))
		}
		return rows, err
	})
}

//go:embed openapi.json
var description []byte

func describeAPI(r *web.Request) error {
	return r.Send(http.StatusOK, "application/json", description)
}

func getStatus(r *web.Request) error {
	q := r.Query()
	var named []string
	if monitor := q.Text("monitor"); monitor != "" {
		named = append(named, monitor)
	}
	return answer(r, q, func(ctx context.Context, session *service.Session) ([]service.StatusDetail, error) {
		return session.StatusDetails(ctx, named, session.Now())
	})
}

func listMonitors(r *web.Request) error {
	o, _, err := web.ReadOverview(r)
	if err != nil {
		return err
	}
	return r.JSON(http.StatusOK, o.Monitors)
}

func getMonitor(r *web.Request) error {
	m, err := r.Monitor(r.PathValue("name"))
	if err != nil {
		return err
	}
	type detail struct {
		service.MonitorStatus
		Definition string `json:"definition"`
	}
	return answer(r, r.Query(), func(ctx context.Context, session *service.Session) (detail, error) {
		status, err := session.StatusOf(ctx, m.Name)
		return detail{status, m.Definition}, err
	})
}

func startRun(r *web.Request) error {
	runID, joined, err := r.StartRun()
	if err != nil {
		return err
	}
	r.Writer.Header().Set("Location", "/api/runs/"+runID)
	return r.JSON(http.StatusAccepted, struct {
		RunID          string `json:"run_id"`
		AlreadyRunning bool   `json:"already_running"`
	}{runID, joined})
}

func getProgress(r *web.Request) error {
	m, err := r.Monitor(r.PathValue("name"))
	if err = cmp.Or(err, r.Query().Err()); err != nil {
		return err
	}
	return r.JSON(http.StatusOK, r.ProgressOf(m.Name))
}

func listRuns(r *web.Request) error {
	q := r.Query()
	monitor := q.Text("monitor")
	return answerPage(r, q, func(ctx context.Context, s *service.Session, page results.Page) ([]results.Run, error) {
		return s.Runs(ctx, results.RunFilter{Monitor: monitor, Page: web.OneMore(page)})
	})
}

func getRun(r *web.Request) error {
	id := r.PathValue("id")
	// A run has no row while it waits for its turn, nor ever if the warehouse was down.
	for _, m := range r.Project.Monitors {
		activity, _ := r.Scheduler.Progress(m.Name)
		switch {
		case activity.RunID == id:
			return r.JSON(http.StatusOK, results.Run{RunID: id, Monitor: m.Name, StartedAt: activity.Since, AsOf: activity.Since, Status: results.RunRunning})
		case activity.Last != nil && activity.Last.RunID == id:
			return r.JSON(http.StatusOK, activity.Last.Run)
		}
	}
	return answer(r, r.Query(), func(ctx context.Context, session *service.Session) (results.Run, error) {
		return session.RunByID(ctx, id)
	})
}

func listMetrics(r *web.Request) error {
	q := r.Query()
	m, err := r.RequiredMonitor(q)
	if err != nil {
		return err
	}
	w := q.MonitorWindow(m)
	filter := results.MetricFilter{
		Monitors: []string{m.Name}, Evaluator: q.Text("evaluator"), Segment: web.UnlessWhole(q.Text("segment")), BySegment: q.Choice("by", "segment") != "",
	}
	return answerPage(r, q, func(ctx context.Context, s *service.Session, page results.Page) ([]results.SegmentMetric, error) {
		if err := s.Settle(ctx, &w.Period, m.Name); err != nil {
			return nil, err
		}
		w.Pin(r)
		filter.Range = w.Range
		filter.Page = web.OneMore(page)
		return s.Metrics(ctx, filter)
	})
}

func listScores(r *web.Request) error {
	q := r.Query()
	m, err := r.RequiredMonitor(q)
	if err != nil {
		return err
	}
	search := q.ScoreSearch(m)
	return answerPage(r, q, func(ctx context.Context, s *service.Session, page results.Page) ([]results.Score, error) {
		scores, err := search.Read(ctx, s, page)
		search.Window.Pin(r)
		return scores, err
	})
}

func listAlerts(r *web.Request) error {
	q := r.Query()
	filter := q.AlertQuery()
	filter.Since = q.Time("from", time.UTC)
	filter.Until = q.Time("to", time.UTC)
	return answerPage(r, q, func(ctx context.Context, s *service.Session, page results.Page) ([]results.Alert, error) {
		filter.Page = web.OneMore(page)
		return s.Alerts(ctx, filter)
	})
}

func getAlert(r *web.Request) error {
	return answer(r, r.Query(), func(ctx context.Context, session *service.Session) (service.AlertDetail, error) {
		return session.AlertDetail(ctx, r.PathValue("id"))
	})
}

func answerAlert(act web.AlertAction) func(*web.Request) error {
	return func(r *web.Request) error {
		if err := r.Query().Err(); err != nil {
			return err
		}
		a, err := act(r)
		if err != nil {
			return err
		}
		return r.JSON(http.StatusOK, a)
	}
}
