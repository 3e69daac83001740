package pages

import (
	"context"
	"slices"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

const (
	runsOnPage     = 8
	segmentsOnPage = 20
)

type monitorView struct {
	Monitor  *config.Monitor
	Status   monitorStatus
	Problems monitors.Problems
	Progress web.Progress
	// Finished is the run that the Run button started, once it is over.
	Finished *results.Run
	Active   []results.Alert

	Window                  web.Window
	Ranges                  tabs
	ByDay                   bool
	DetailNote              string
	Segment, AllSegmentsURL string
	Evaluators              []*evaluatorView

	SegmentTabs  tabs
	Segments     []segmentRow
	MoreSegments bool
	Runs         []results.Run
	RunPages     web.Pager

	Definition, SQL string
}

func monitorPage(r *web.Request) error {
	m, err := r.Monitor(r.PathValue("name"))
	if err != nil {
		return err
	}
	q := r.Query()
	h := &history{monitor: m.Monitor, window: q.MonitorWindow(m), segment: web.UnlessWhole(q.Text("segment"))}
	ranked := q.Choice("evaluator", m.EvaluatorNames()...)
	runID := q.Text("run")
	runs := q.Page(runsOnPage)
	if err := q.Err(); err != nil {
		return err
	}
	// Asked before the runs are read, so that a run which ends in between is still waited for.
	view := &monitorView{Monitor: m, Progress: r.ProgressOf(m.Name), Problems: r.Project.Broken[m.Name], Definition: m.Definition}
	err = r.Read(func(ctx context.Context, session *service.Session) error {
		return web.Together(func() error {
			status, err := session.StatusOf(ctx, m.Name)
			view.Status = newMonitorStatus(status, session.Now())
			view.SQL = monitorSQL(ctx, session, m)
			return err
		}, func() (err error) {
			view.Runs, err = session.Runs(ctx, results.RunFilter{Monitor: m.Name, Page: web.OneMore(runs)})
			return err
		}, func() error {
			return view.readResults(ctx, r, session, h, ranked)
		})
	})
	if err != nil {
		return err
	}
	view.Runs, view.RunPages = web.Turn(r, runs, view.Runs)
	if i := slices.IndexFunc(view.Runs, func(run results.Run) bool { return run.RunID == runID && run.Status != results.RunRunning }); i >= 0 {
		view.Finished = &view.Runs[i]
	}
	view.Window = h.window
	view.Ranges = periodTabs(r, h.window, web.Presets)
	view.ByDay = h.byDay()
	if h.detail().Range != h.window.Range {
		view.DetailNote = ", in the newest " + lasting(longestDetail)
	}
	view.Segment = h.segment
	view.AllSegmentsURL = web.Relink(r.URL, "segment", "")
	return render(r, "monitor", m.Name, view)
}

// readResults ranks the segments by one evaluator: by default, the first that is alerting.
func (v *monitorView) readResults(ctx context.Context, r *web.Request, s *service.Session, h *history, ranked string) error {
	if err := s.Settle(ctx, &h.window.Period, v.Monitor.Name); err != nil {
		return err
	}
	if err := h.read(ctx, s, ""); err != nil {
		return err
	}
	v.Active = slices.DeleteFunc(slices.Clone(h.alerts), func(a results.Alert) bool { return !a.Active() })
	for _, name := range v.Monitor.EvaluatorNames() {
		if evaluator := newEvaluatorView(r.Project.Settings, v.Monitor, h, name); evaluator != nil {
			v.Evaluators = append(v.Evaluators, evaluator)
		}
	}
	alerting := func(e *evaluatorView) bool {
		return slices.ContainsFunc(v.Active, func(a results.Alert) bool { return a.Evaluator == e.Name })
	}
	slices.SortStableFunc(v.Evaluators, func(a, b *evaluatorView) int { return firstIf(alerting(a), alerting(b)) })
	v.Active = v.Active[:min(len(v.Active), alertsOnOverview)]
	return web.Together(func() error { return readDistributions(ctx, s, h, v.Evaluators) }, func() (err error) {
		if len(v.Evaluators) == 0 || len(v.Monitor.Segments) == 0 {
			return nil
		}
		chosen := v.Evaluators[max(0, slices.IndexFunc(v.Evaluators, func(e *evaluatorView) bool { return e.Name == ranked }))]
		v.SegmentTabs.Name = "Evaluator"
		for _, e := range v.Evaluators {
			v.SegmentTabs.Links = append(v.SegmentTabs.Links, tab{e.Name, web.Relink(r.URL, "evaluator", e.Name) + "#segments", e == chosen})
		}
		filter := results.MetricFilter{
			Monitors: []string{v.Monitor.Name}, Range: h.detail().Range, Evaluator: chosen.Name, Version: chosen.version,
			Page: results.Page{Limit: segmentsOnPage + 1},
		}
		v.Segments, err = readSegments(ctx, s, filter, h.alerts, func(segment string) string { return web.Relink(r.URL, "segment", segment, "run", "") })
		if err != nil {
			return err
		}
		v.MoreSegments = len(v.Segments) > segmentsOnPage
		v.Segments = v.Segments[:min(len(v.Segments), segmentsOnPage)]
		return h.drawSegments(ctx, s, filter, v.Segments)
	})
}

func pressRun(r *web.Request) error {
	runID, _, err := r.StartRun()
	if err != nil {
		return err
	}
	return r.Redirect(web.Link("/monitors/"+r.PathValue("name"), "run", runID))
}
