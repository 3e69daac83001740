package server

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
)

const (
	alertsOnPage = 25
	mostBars     = 100
)

var arrows = map[string]string{results.Down: "↓", results.Up: "↑"}

func (q *query) alertQuery() service.AlertQuery {
	return service.AlertQuery{Monitor: q.text("monitor"), State: q.choice("state", service.AlertStates...)}
}

// alertSpans joins the buckets of the chosen alerts, as far as they are within a range.
func alertSpans(alerts []results.Alert, calendar bucket.Calendar, within bucket.Range, chosen func(results.Alert) bool) []bucket.Range {
	var spans []bucket.Range
	for _, a := range alerts {
		span := bucket.Range{Start: bucket.Later(a.FirstBucket, within.Start), End: bucket.Earlier(calendar.At(a.LastBucket).End, within.End)}
		if chosen(a) && span.Length() > 0 {
			spans = append(spans, span)
		}
	}
	return bucket.Merge(spans)
}

type alertsView struct {
	Monitor        string
	Window         window
	Ranges, States tabs
	Frequency      *chart
	Alerts         []results.Alert
	Pages          pager
}

func (*server) alertsPage(r *request) error {
	q := r.query()
	filter := q.alertQuery()
	w := q.window("30d", utcHours)
	page := q.page(alertsOnPage)
	if err := q.err(); err != nil {
		return err
	}
	view := alertsView{Monitor: filter.Monitor, States: tabs{Name: "State"}}
	for _, state := range []string{"", service.UnresolvedAlerts, results.AlertResolved} {
		view.States.Links = append(view.States.Links, tab{capital(cmp.Or(state, "all")), relink(r.URL, "state", state, "offset", ""), state == q.values.Get("state")})
	}
	err := r.read(func(ctx context.Context, session *service.Session) error {
		statuses, err := session.Status(ctx, session.Now())
		if err != nil {
			return err
		}
		w.settle(publishedUntil(statuses))
		filter.Since = w.Start
		filter.Until = w.End
		filter.Page = oneMore(page)
		return together(func() (err error) {
			view.Alerts, err = session.Alerts(ctx, filter)
			return err
		}, func() (err error) {
			view.Frequency, err = readFrequency(ctx, session, filter.Monitor, w)
			return err
		})
	})
	if err != nil {
		return err
	}
	view.Window = w
	view.Ranges = w.tabs(r, presets)
	view.Alerts, view.Pages = turn(r, page, view.Alerts)
	return r.render("alerts", "Alerts", view)
}

// readFrequency counts alerts by when their trouble began, since a backfill opens them all at once.
func readFrequency(ctx context.Context, s *service.Session, monitor string, w window) (*chart, error) {
	width := time.Hour
	name := "hour"
	if w.Length() > mostBars*time.Hour {
		width = day
		name = "day"
	}
	if w.Length() > mostBars*day {
		weeks := 1 + w.Length()/(mostBars*7*day)
		width = weeks * 7 * day
		name = plural(7*int(weeks), "day")
	}
	w.Start = w.Start.Truncate(width)
	counts, err := s.AlertFrequency(ctx, monitor, w.Range, width)
	c := newChart("Alerts that began, by "+name, w, width, link("/alerts", "monitor", monitor))
	c.Bars = true
	for start := w.Start; start.Before(w.End); start = start.Add(width) {
		var began float64
		if i := slices.IndexFunc(counts, func(c results.AlertCount) bool { return c.Start.Equal(start) }); i >= 0 {
			began = float64(counts[i].Alerts)
		}
		c.add(point{start: start, end: start.Add(width), value: &began})
		c.To = start.Add(width).Unix()
	}
	return c, err
}

// alertAction changes the alert that a request names.
type alertAction func(*server, *request) (results.Alert, error)

func (*server) acknowledge(r *request) (a results.Alert, err error) {
	err = r.read(func(ctx context.Context, session *service.Session) (err error) {
		a, err = session.Acknowledge(ctx, r.PathValue("id"))
		return err
	})
	return a, err
}

func (s *server) resolve(r *request) (a results.Alert, err error) {
	err = r.read(func(ctx context.Context, session *service.Session) (err error) {
		a, err = session.Resolve(ctx, r.PathValue("id"))
		return err
	})
	if err == nil {
		s.Scheduler.Deliver()
	}
	return a, err
}

// pressAlert acts, and goes back to the page that had the button.
func pressAlert(act alertAction) func(*server, *request) error {
	return func(s *server, r *request) error {
		a, err := act(s, r)
		if err != nil {
			return err
		}
		return r.redirectBack(alertURL(a.AlertID))
	}
}
