package web

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/assay/assay/internal/bucket"
)

func TestAWindowOfDaysKeepsItsLengthAcrossAClockChange(t *testing.T) {
	t.Parallel()
	paris, err := bucket.LoadZone("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	days := bucket.Calendar{Daily: true, Zone: paris}
	for _, end := range []time.Time{time.Date(2026, 4, 1, 0, 0, 0, 0, days.Zone), time.Date(2026, 10, 28, 0, 0, 0, 0, days.Zone)} {
		w := NewWindow("7d", days)
		w.EndAt(end, end)
		if !w.Start.Equal(end.AddDate(0, 0, -7)) {
			t.Errorf("got %v", w)
		}
	}
}

func FuzzQuery(f *testing.F) {
	f.Add("from=2026-03-02+15:00&to=2026-03-03T00:00:00+01:00&range=1Y&limit=5&min=1e3")
	f.Fuzz(func(t *testing.T, text string) {
		q := (&Request{Request: &http.Request{URL: &url.URL{RawQuery: text}}}).Query()
		w := q.Window("7d", UTCHours)
		page := q.Page(10)
		q.number("min")
		if q.Err() == nil {
			w.EndAt(time.Time{}, time.Now())
			if w.Length() <= 0 || page.Limit < 1 || page.Offset < 0 {
				t.Errorf("%q gave %v and %v", text, w, page)
			}
		}
	})
}
