package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
)

const rowsInAnswer = 100

var apiRoutes = []route{
	{"GET /api/openapi.json", (*server).describeAPI},
	{"GET /api/status", (*server).getStatus},
	{"GET /api/monitors", (*server).listMonitors},
	{"GET /api/monitors/{name}", (*server).getMonitor},
	{"POST /api/monitors/{name}/run", (*server).startRun},
	{"GET /api/monitors/{name}/progress", (*server).getProgress},
	{"GET /api/runs", (*server).listRuns},
	{"GET /api/runs/{id}", (*server).getRun},
	{"GET /api/metrics", (*server).listMetrics},
	{"GET /api/scores", (*server).listScores},
	{"GET /api/scores.csv", (*server).exportScores},
	{"GET /api/alerts", (*server).listAlerts},
	{"GET /api/alerts/{id}", (*server).getAlert},
	{"POST /api/alerts/{id}/acknowledge", answerAlert((*server).acknowledge)},
	{"POST /api/alerts/{id}/resolve", answerAlert((*server).resolve)},
}

// answer checks the parameters, reads, and sends what was read.
func answer[Value any](r *request, q *query, read func(context.Context, *service.Session) (Value, error)) error {
	if err := q.err(); err != nil {
		return err
	}
	var value Value
	err := r.read(func(ctx context.Context, session *service.Session) (err error) {
		value, err = read(ctx, session)
		return err
	})
	if err != nil {
		return err
	}
	return r.json(http.StatusOK, value)
}

// answerPage is answer for a list, which read must ask for with oneMore.
func answerPage[Row any](r *request, q *query, read func(context.Context, *service.Session, results.Page) ([]Row, error)) error {
	page := q.page(rowsInAnswer)
	return answer(r, q, func(ctx context.Context, session *service.Session) ([]Row, error) {
		rows, err := read(ctx, session, page)
		rows, pages := turn(r, page, rows)
		if pages.Next != "" {
			r.w.Header().Set("Link", fmt.Sprintf(`<%s>; rel="next"`, pages.Next))
		}
		return rows, err
	})
}

func (*server) describeAPI(r *request) error {
	http.ServeFileFS(r.w, r.Request, files, "openapi.json")
	return nil
}

func (*server) getStatus(r *request) error {
	q := r.query()
	var named []string
	if monitor := q.text("monitor"); monitor != "" {
		named = append(named, monitor)
	}
	return answer(r, q, func(ctx context.Context, session *service.Session) ([]service.StatusDetail, error) {
		return session.StatusDetails(ctx, named, session.Now())
	})
}

func (*server) listMonitors(r *request) error {
	o, err := readOverview(r)
	if err != nil {
		return err
	}
	return r.json(http.StatusOK, o.Monitors)
}

func (*server) getMonitor(r *request) error {
	m, err := r.monitor(r.PathValue("name"))
	if err != nil {
		return err
	}
	type detail struct {
		service.MonitorStatus
		Definition string `json:"definition"`
	}
	return answer(r, r.query(), func(ctx context.Context, session *service.Session) (detail, error) {
		status, err := session.StatusOf(ctx, m.Name)
		return detail{status, m.Definition}, err
	})
}

func (s *server) startRun(r *request) error {
	runID, joined, err := s.start(r)
	if err != nil {
		return err
	}
	r.w.Header().Set("Location", "/api/runs/"+runID)
	return r.json(http.StatusAccepted, struct {
		RunID          string `json:"run_id"`
		AlreadyRunning bool   `json:"already_running"`
	}{runID, joined})
}

func (s *server) getProgress(r *request) error {
	m, err := r.monitor(r.PathValue("name"))
	if err = cmp.Or(err, r.query().err()); err != nil {
		return err
	}
	return r.json(http.StatusOK, s.progress(m.Name))
}

func (*server) listRuns(r *request) error {
	q := r.query()
	monitor := q.text("monitor")
	return answerPage(r, q, func(ctx context.Context, s *service.Session, page results.Page) ([]results.Run, error) {
		return s.Runs(ctx, results.RunFilter{Monitor: monitor, Page: oneMore(page)})
	})
}

func (s *server) getRun(r *request) error {
	id := r.PathValue("id")
	// A run has no row while it waits for its turn, nor ever if the warehouse was down.
	for _, m := range r.project.Monitors {
		activity, _ := s.Scheduler.Progress(m.Name)
		switch {
		case activity.RunID == id:
			return r.json(http.StatusOK, results.Run{RunID: id, Monitor: m.Name, StartedAt: activity.Since, AsOf: activity.Since, Status: results.RunRunning})
		case activity.Last != nil && activity.Last.RunID == id:
			return r.json(http.StatusOK, activity.Last.Run)
		}
	}
	return answer(r, r.query(), func(ctx context.Context, session *service.Session) (results.Run, error) {
		return session.RunByID(ctx, id)
	})
}

func (*server) listMetrics(r *request) error {
	q := r.query()
	m, err := r.requiredMonitor(q)
	if err != nil {
		return err
	}
	w := q.monitorWindow(m)
	filter := results.MetricFilter{
		Monitors: []string{m.Name}, Evaluator: q.text("evaluator"), Segment: unlessWhole(q.text("segment")), BySegment: q.choice("by", "segment") != "",
	}
	return answerPage(r, q, func(ctx context.Context, s *service.Session, page results.Page) ([]results.SegmentMetric, error) {
		if err := w.settleOn(ctx, s, m.Name); err != nil {
			return nil, err
		}
		w.pin(r)
		filter.Range = w.Range
		filter.Page = oneMore(page)
		return s.Metrics(ctx, filter)
	})
}

func (*server) listScores(r *request) error {
	q := r.query()
	m, err := r.requiredMonitor(q)
	if err != nil {
		return err
	}
	search := q.scoreSearch(m)
	return answerPage(r, q, func(ctx context.Context, s *service.Session, page results.Page) ([]results.Score, error) {
		scores, err := search.read(ctx, s, page)
		search.Window.pin(r)
		return scores, err
	})
}

func (*server) listAlerts(r *request) error {
	q := r.query()
	filter := q.alertQuery()
	filter.Since = q.time("from", time.UTC)
	filter.Until = q.time("to", time.UTC)
	return answerPage(r, q, func(ctx context.Context, s *service.Session, page results.Page) ([]results.Alert, error) {
		filter.Page = oneMore(page)
		return s.Alerts(ctx, filter)
	})
}

func (*server) getAlert(r *request) error {
	return answer(r, r.query(), func(ctx context.Context, session *service.Session) (service.AlertDetail, error) {
		return session.AlertDetail(ctx, r.PathValue("id"))
	})
}

func answerAlert(act alertAction) func(*server, *request) error {
	return func(s *server, r *request) error {
		if err := r.query().err(); err != nil {
			return err
		}
		a, err := act(s, r)
		if err != nil {
			return err
		}
		return r.json(http.StatusOK, a)
	}
}
