package pages

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
)

const (
	alertsOnPage = 25
	mostBars     = 100
)

var arrows = map[string]string{results.Down: "↓", results.Up: "↑"}

type alertsView struct {
	Monitor        string
	Window         web.Window
	Ranges, States tabs
	Frequency      *chart
	Alerts         []results.Alert
	Pages          web.Pager
}

func alertsPage(r *web.Request) error {
	q := r.Query()
	filter := q.AlertQuery()
	w := q.Window("30d", web.UTCHours)
	page := q.Page(alertsOnPage)
	if err := q.Err(); err != nil {
		return err
	}
	view := alertsView{Monitor: filter.Monitor, States: tabs{Name: "State"}}
	for _, state := range []string{"", service.UnresolvedAlerts, results.AlertResolved} {
		view.States.Links = append(view.States.Links, tab{capital(cmp.Or(state, "all")), web.Relink(r.URL, "state", state, "offset", ""), state == q.Values.Get("state")})
	}
	err := r.Read(func(ctx context.Context, session *service.Session) error {
		if _, err := session.SettleOnAll(ctx, &w.Period); err != nil {
			return err
		}
		filter.Since = w.Start
		filter.Until = w.End
		filter.Page = web.OneMore(page)
		return web.Together(func() (err error) {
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
	view.Ranges = periodTabs(r, w, web.Presets)
	view.Alerts, view.Pages = web.Turn(r, page, view.Alerts)
	return render(r, "alerts", "Alerts", view)
}

// readFrequency counts alerts by when their trouble began, since a backfill opens them all at once.
func readFrequency(ctx context.Context, s *service.Session, monitor string, w web.Window) (*chart, error) {
	width := time.Hour
	name := "hour"
	if w.Length() > mostBars*time.Hour {
		width = web.Day
		name = "day"
	}
	if w.Length() > mostBars*web.Day {
		weeks := 1 + w.Length()/(mostBars*7*web.Day)
		width = weeks * 7 * web.Day
		name = web.Plural(7*int(weeks), "day")
	}
	w.Start = w.Start.Truncate(width)
	counts, err := s.AlertFrequency(ctx, monitor, w.Range, width)
	c := newChart("Alerts that began, by "+name, w, width, web.Link("/alerts", "monitor", monitor))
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

// pressAlert acts, and goes back to the page that had the button.
func pressAlert(act web.AlertAction) func(*web.Request) error {
	return func(r *web.Request) error {
		a, err := act(r)
		if err != nil {
			return err
		}
		return r.RedirectBack(AlertURL(a.AlertID))
	}
}
