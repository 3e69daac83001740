package server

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

const day = 24 * time.Hour

var (
	presets       = []string{"24h", "7d", "30d", "90d", "1y"}
	presetLengths = map[string]time.Duration{"24h": day, "7d": 7 * day, "30d": 30 * day, "90d": 90 * day, "1y": 365 * day}
	utcHours      = bucket.Calendar{Zone: time.UTC}
)

// window is the period that a page shows. Unless told where, it ends with the
// newest results, so that a backfill or a stalled monitor does not look empty.
type window struct {
	bucket.Range
	// Preset is empty if the request gave either end.
	Preset   string
	length   time.Duration
	calendar bucket.Calendar
}

func newWindow(preset string, calendar bucket.Calendar) window {
	return window{Preset: preset, length: presetLengths[preset], calendar: calendar}
}

func (q *query) window(fallback string, calendar bucket.Calendar) window {
	w := newWindow(cmp.Or(q.choice("range", presets...), fallback), calendar)
	w.Start = q.time("from", calendar.Zone)
	w.End = q.time("to", calendar.Zone)
	if !w.Start.IsZero() || !w.End.IsZero() {
		w.Preset = ""
	}
	if !w.End.IsZero() && !w.Start.Before(w.End) {
		q.wrong("from", "must be before to")
	}
	return w
}

// monitorWindow holds enough buckets, by default, to show what is normal.
func (q *query) monitorWindow(m *config.Monitor) window {
	if m.Calendar.Daily {
		return q.window("30d", m.Calendar)
	}
	return q.window("7d", m.Calendar)
}

// settle fills in the ends that were not given, from where the results end, which may be zero.
func (w *window) settle(newest time.Time) {
	if w.End.IsZero() {
		w.End = newest
		if !newest.After(w.Start) {
			w.End = w.calendar.At(bucket.Later(time.Now(), w.Start)).End
		}
	}
	if w.Start.IsZero() {
		// The slack keeps a change of the clocks from adding a day.
		slack := time.Duration(0)
		if w.calendar.Daily {
			slack = 2 * time.Hour
		}
		w.Start = w.calendar.At(w.End.Add(slack - w.length)).Start
	}
}

// settleOn ends the window with some monitors' newest bucket. If it would then show
// nothing but empty buckets, it ends with their newest units.
func (w *window) settleOn(ctx context.Context, s *service.Session, monitors ...string) error {
	if !w.End.IsZero() {
		w.settle(time.Time{})
		return nil
	}
	length := w.length
	if !w.Start.IsZero() {
		length = 0
	}
	newest, err := s.NewestBucket(ctx, monitors, length)
	if err != nil || newest == nil {
		w.settle(time.Time{})
		return err
	}
	w.settle(w.calendar.At(*newest).End)
	return err
}

// pin writes the window's ends into the request's address, so that a link to its next page is not shifted by a new bucket.
func (w window) pin(r *request) {
	r.URL, _ = url.Parse(relink(r.URL, "range", "", "from", stamp(w.Start), "to", stamp(w.End)))
}

func (w window) String() string {
	const layout = "Jan 2, 15:04"
	start := w.Start.In(w.calendar.Zone)
	end := w.End.In(w.calendar.Zone)
	first := start.Format(layout)
	if start.Year() != end.Year() {
		first = start.Format("Jan 2, 2006, 15:04")
	}
	return fmt.Sprintf("%s to %s", first, end.Format("Jan 2, 2006, 15:04 MST"))
}

// tabs is a row of links, of which one may be the current.
type tabs struct {
	Name  string
	Links []tab
}

type tab struct {
	Text, URL string
	Current   bool
}

func (w window) tabs(r *request, offered []string) tabs {
	t := tabs{Name: "Period"}
	for _, preset := range offered {
		t.Links = append(t.Links, tab{preset, relink(r.URL, "range", preset, "from", "", "to", "", "offset", "", "run", ""), preset == w.Preset})
	}
	return t
}
