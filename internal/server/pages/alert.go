package pages

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"html/template"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

const (
	segmentsOnAlert = 6
)

type alertView struct {
	Alert                     *results.Alert
	Headline, MetricName      string
	Arrow, Observed, Expected string
	Lasted, How               string
	Zone                      *time.Location
	Chart                     *chart
	Scores                    []results.Score
	Segments                  []segmentRow
	Notes                     template.HTML
	ScoresURL, MonitorURL     string
}

var resolutions = map[results.Text]string{
	results.ResolvedByRecovery: "it recovered", results.ResolvedByRevision: "late rows changed the picture",
	results.ResolvedByWorsening: "a further drop took its place",
	results.ResolvedByPerson:    "by a person", results.ResolvedByRetiring: "its condition, version or segment is gone",
}

func alertPage(r *web.Request) error {
	if err := r.Query().Err(); err != nil {
		return err
	}
	var view *alertView
	err := r.Read(func(ctx context.Context, session *service.Session) error {
		detail, err := session.AlertDetail(ctx, r.PathValue("id"))
		if err != nil {
			return err
		}
		m, err := r.Project.Monitor(detail.Monitor)
		if err != nil { // an alert outlives its monitor's file
			m = &config.Monitor{Monitor: &monitors.Monitor{Name: detail.Monitor, Calendar: web.UTCHours}}
		}
		view = newAlertView(detail, m.Calendar)
		notes := notify.Origin{Dir: r.Project.Dir, Settings: r.Project.Settings, Monitor: m.Monitor}.Notes(ctx, detail.Alert.Alert, detail.Evaluator, string(detail.Priority))
		view.Notes = renderMarkdown(notes)
		return view.readContext(ctx, session, m)
	})
	if err != nil {
		return err
	}
	return render(r, "alert", view.Headline, view)
}

func alertRange(a *results.Alert, calendar bucket.Calendar) bucket.Range {
	return bucket.Range{Start: a.FirstBucket, End: calendar.At(a.LastBucket).End}
}

func newAlertView(detail service.AlertDetail, calendar bucket.Calendar) *alertView {
	a := &detail.Alert
	during := alertRange(a, calendar)
	v := &alertView{
		Alert: a, Headline: headline(a), MetricName: capital(alert.MetricName(a.Metric)), Arrow: arrows[a.Direction],
		Observed: formatMetric(a.Metric, a.Observed), Lasted: lasting(during.Length()), Zone: calendar.Zone, Scores: detail.Examples,
		How:       cmp.Or(resolutions[a.Resolution], map[string]string{results.AlertOpen: "not acknowledged yet"}[a.State]),
		ScoresURL: scoresURL(results.ScoreFilter{Monitor: a.Monitor, Evaluator: a.Evaluator, Segment: web.UnlessWhole(a.Segment), Range: during}),
	}
	if a.Kind == results.KindThreshold {
		v.Expected = "the threshold is " + formatMetric(a.Metric, cmp.Or(a.ExpectedLow, a.ExpectedHigh))
	} else if a.ExpectedLow != nil && a.ExpectedHigh != nil {
		v.Expected = fmt.Sprintf("expected %s to %s", formatMetric(a.Metric, a.ExpectedLow), formatMetric(a.Metric, a.ExpectedHigh))
	}
	return v
}

func headline(a *results.Alert) string {
	subject := alert.Subject(a.Metric, a.Evaluator, results.WholeBucket)
	switch {
	case a.Kind == results.KindJudgeDrift:
		return "The judge " + a.Evaluator + " has itself changed"
	case a.Kind == results.KindVariability:
		return subject + " became unsteady"
	case a.Direction == results.Up:
		return subject + " rose"
	}
	return subject + " fell"
}

// readContext reads what came before and after the alert, and how the other segments did meanwhile.
func (v *alertView) readContext(ctx context.Context, s *service.Session, m *config.Monitor) error {
	a := v.Alert
	during := alertRange(v.Alert, m.Calendar)
	margin := web.Day
	if m.Calendar.Daily {
		margin = 7 * web.Day
	}
	h := &history{monitor: m.Monitor, segment: web.UnlessWhole(a.Segment), window: web.Window{Period: service.Period{Calendar: m.Calendar}}}
	h.window.Start = m.Calendar.At(during.Start.Add(-max(3*margin, during.Length()/2))).Start
	h.window.End = during.End.Add(margin)
	onMonitor := func(segment string) string {
		return web.Link("/monitors/"+a.Monitor, "segment", segment, "from", web.Stamp(h.window.Start), "to", web.Stamp(h.window.End))
	}
	if err := h.read(ctx, s, a.Evaluator); err != nil || len(h.points) == 0 {
		v.MonitorURL = monitorURL(a.Monitor)
		return err
	}
	h.window.Start = h.points[0].BucketStart
	h.window.End = h.points[len(h.points)-1].BucketEnd
	v.MonitorURL = onMonitor(h.segment)
	active := h.alerts
	h.alerts = []results.Alert{*a}
	v.Chart = h.chart(a.Evaluator, a.Metric).onScaleOf(m.PreparedJudge(a.Evaluator), a.Metric)
	if len(m.Segments) == 0 {
		return nil
	}
	var err error
	v.Segments, err = readSegments(ctx, s, results.MetricFilter{
		Monitors: []string{a.Monitor}, Range: during, Evaluator: a.Evaluator, Version: a.Version, Page: results.Page{Limit: segmentsOnAlert},
	}, active, onMonitor)
	return err
}

// renderMarkdown relies on goldmark's defaults, which drop raw HTML and script links.
func renderMarkdown(text string) template.HTML {
	var html bytes.Buffer
	_ = goldmark.New(goldmark.WithExtensions(extension.Linkify, extension.Strikethrough)).Convert([]byte(text), &html) // a buffer cannot fail
	return template.HTML(html.String())
}
