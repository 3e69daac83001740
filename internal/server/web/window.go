package web

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/service"
)

const Day = 24 * time.Hour

var (
	Presets       = []string{"24h", "7d", "30d", "90d", "1y"}
	presetLengths = map[string]time.Duration{"24h": Day, "7d": 7 * Day, "30d": 30 * Day, "90d": 90 * Day, "1y": 365 * Day}
	UTCHours      = bucket.Calendar{Zone: time.UTC}
)

// Window is the period that a request asks for.
type Window struct {
	service.Period
	// Preset is empty if the request gave either end.
	Preset string
}

func NewWindow(preset string, calendar bucket.Calendar) Window {
	return Window{Preset: preset, Period: service.Period{Wanted: presetLengths[preset], Calendar: calendar}}
}

func (q *Query) Window(fallback string, calendar bucket.Calendar) Window {
	w := NewWindow(cmp.Or(q.Choice("range", Presets...), fallback), calendar)
	w.Start = q.Time("from", calendar.Zone)
	w.End = q.Time("to", calendar.Zone)
	if !w.Start.IsZero() || !w.End.IsZero() {
		w.Preset = ""
	}
	if !w.End.IsZero() && !w.Start.Before(w.End) {
		q.Wrong("from", "must be before to")
	}
	return w
}

// MonitorWindow holds enough buckets, by default, to show what is normal.
func (q *Query) MonitorWindow(m *config.Monitor) Window {
	if m.Calendar.Daily {
		return q.Window("30d", m.Calendar)
	}
	return q.Window("7d", m.Calendar)
}

// Pin writes the window's ends into the request's address, so that a link to its next page is not shifted by a new bucket.
func (w Window) Pin(r *Request) {
	r.URL, _ = url.Parse(Relink(r.URL, "range", "", "from", Stamp(w.Start), "to", Stamp(w.End)))
}

func (w Window) String() string {
	const layout = "Jan 2, 15:04"
	start := w.Start.In(w.Calendar.Zone)
	end := w.End.In(w.Calendar.Zone)
	first := start.Format(layout)
	if start.Year() != end.Year() {
		first = start.Format("Jan 2, 2006, 15:04")
	}
	return fmt.Sprintf("%s to %s", first, end.Format("Jan 2, 2006, 15:04 MST"))
}

// OverviewPresets stop at a month, since the overview reads every monitor's buckets.
var OverviewPresets = Presets[:3]

// ReadOverview sums up every monitor over the period that a request asks for.
func ReadOverview(r *Request) (overview *service.Overview, w Window, err error) {
	q := r.Query()
	w = NewWindow(cmp.Or(q.Choice("range", OverviewPresets...), "7d"), UTCHours)
	if err := q.Err(); err != nil {
		return nil, w, err
	}
	err = r.Read(func(ctx context.Context, session *service.Session) (err error) {
		overview, err = session.Overview(ctx, w.Wanted)
		return err
	})
	if err == nil {
		w.Period = overview.Period
	}
	return overview, w, err
}
