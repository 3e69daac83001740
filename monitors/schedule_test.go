package monitors

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func mustSchedule(t rapid.TB, line, zoneName string) Schedule {
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	s, err := parseSchedule(line, zone)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestScheduleTicks(t *testing.T) {
	t.Parallel()
	const layout = "2006-01-02T15:04"
	for _, c := range []struct{ name, line, zone, after, want string }{
		{"a skipped time fires after the gap", "30 2 * * *", "America/New_York", "2026-03-07T12:00", "2026-03-08T07:00 2026-03-09T06:30"},
		{"several skipped times fire once", "*/20 2,3 * * *", "America/New_York", "2026-03-08T06:00", "2026-03-08T07:00 2026-03-08T07:20"},
		{"a repeated time fires once", "30 1 * * *", "America/New_York", "2026-11-01T00:00", "2026-11-01T05:30 2026-11-02T06:30"},
		{"even when asked inside the repeat", "30 1 * * *", "America/New_York", "2026-11-01T06:10", "2026-11-02T06:30"},
		{"a gap at midnight", "@daily", "America/Santiago", "2026-09-05T12:00", "2026-09-06T04:00 2026-09-07T03:00"},
		{"a gap of half an hour", "15 2 * * *", "Australia/Lord_Howe", "2026-10-03T00:00", "2026-10-03T15:30 2026-10-04T15:15"},
		{"UTC keeps its interval", "30 * * * *", "UTC", "2026-11-01T05:00", "2026-11-01T05:30 2026-11-01T06:30"},
		{"@every keeps its interval", "@every 1h", "America/New_York", "2026-11-01T04:10", "2026-11-01T05:00 2026-11-01T06:00 2026-11-01T07:00"},
		{"7 is Sunday", "0 9 * * 6-7", "UTC", "2026-01-01T00:00", "2026-01-03T09:00 2026-01-04T09:00 2026-01-10T09:00"},
		{"any case and spacing", " 0  9 * * MON ", "UTC", "2026-01-01T00:00", "2026-01-05T09:00"},
		{"a leap day", "0 0 29 2 *", "UTC", "2026-01-01T00:00", "2028-02-29T00:00 2032-02-29T00:00"},
	} {
		s := mustSchedule(t, c.line, c.zone)
		tick, _ := time.Parse(layout, c.after)
		for want := range strings.FieldsSeq(c.want) {
			tick = s.Next(tick)
			if tick.Format(layout) != want {
				t.Errorf("%s: fired at %s, want %s", c.name, tick.Format(layout), want)
			}
		}
	}
}

func TestBadSchedules(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"0 0 30 2 *": "never fires", "0 0 31 4,6 *": "never fires", ", * * * *": "never fires",
		"61 * * * *": "not a cron line", "* * * *": "not a cron line", "0 0 * * * *": "not a cron line", "hourly": `"@hourly"`,
		"CRON_TZ=UTC": "timezone", "TZ=Asia/Tokyo 0 9 * * *": "timezone",
		"@every 0s": "at least a second", "@every -1h": "not a length of time", "@every": "not a length of time",
	} {
		if _, err := parseSchedule(line, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

func TestLatestAndNextAreNeighbours(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SampledFrom([]string{"* * * * *", "20 * * * *", "30 1,2 * * *", "@monthly", "0 0 29 2 *", "@every 7m"}).Draw(t, "line")
		s := mustSchedule(t, line, rapid.SampledFrom([]string{"UTC", "America/New_York", "Australia/Lord_Howe"}).Draw(t, "zone"))
		change := rapid.SampledFrom([]int64{1772953200, 1793512800, 1791041400}).Draw(t, "change of clocks")
		now := time.Unix(change+rapid.Int64Range(-7200, 7200).Draw(t, "seconds"), 0)
		latest := s.Latest(now)
		next := s.Next(now)
		if latest.After(now) || !next.After(now) || !s.Next(latest).Equal(next) {
			t.Fatalf("at %v the latest tick is %v and the next %v", now, latest, next)
		}
	})
}

func FuzzParseSchedule(f *testing.F) {
	for _, line := range []string{"20 * * * *", "@every 1d", "TZ=", "*/0 1-7/2 ? JAN 5-7"} {
		f.Add(line)
	}
	now := time.Date(2026, 3, 8, 7, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, line string) {
		if s, err := parseSchedule(line, time.UTC); err == nil && !s.Manual() && !s.Next(now).After(now) {
			t.Fatalf("%q was accepted and does not fire", line)
		}
	})
}
