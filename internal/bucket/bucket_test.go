package bucket

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	location, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func TestADayLastsAsLongAsItsDate(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		zone, noon string
		hours      float64
	}{
		{"America/New_York", "2026-03-08 12:00", 23},
		{"America/New_York", "2026-11-01 12:00", 25},
		{"America/Santiago", "2026-09-06 12:00", 23}, // its midnight does not exist
		{"America/Santiago", "2026-04-04 12:00", 25},
		{"America/Havana", "2026-11-01 12:00", 25}, // its midnight comes twice
		{"Australia/Lord_Howe", "2026-10-04 12:00", 23.5},
	} {
		noon, _ := ParseTime(c.noon, zone(t, c.zone))
		if day := (Calendar{true, zone(t, c.zone)}).At(noon); day.Length().Hours() != c.hours {
			t.Errorf("%s in %s lasts %v", c.noon, c.zone, day.Length())
		}
	}
}

func TestBucketsTileTime(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	from := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range []string{"UTC", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Chatham"} {
		for _, daily := range []bool{false, true} {
			calendar := Calendar{daily, zone(t, name)}
			buckets := calendar.Between(from, from.AddDate(1, 0, 0))
			for i, b := range buckets[1:] {
				inside := b.Start.Add(time.Duration(random.Int64N(int64(b.Length()))))
				if b.Start != buckets[i].End || calendar.At(inside) != b || calendar.At(b.End.Add(-1)) != b || calendar.Before(inside) != buckets[i] {
					t.Fatalf("%s: %v follows %v, and %v is in %v", name, b, buckets[i], inside, calendar.At(inside))
				}
			}
			if daily && len(buckets) != 365 {
				t.Errorf("%s has %d days", name, len(buckets))
			}
		}
	}
}

func TestTimesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	paris := zone(t, "Europe/Paris")
	want := time.Date(2026, 3, 1, 23, 0, 0, 0, time.UTC)
	for _, text := range []string{"2026-03-02", "2026-03-02 00:00", " 2026-03-02t00:00:00.000", "2026-03-01T23:00:00Z", "2026-03-01 23:00z", "2026-03-02T01:00+0200", "2026-03-01 23:00:00+00"} {
		if got, err := ParseTime(text, paris); err != nil || got != want {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	if _, err := ParseTime("02/03/2026", paris); err == nil {
		t.Error("an ambiguous date was read")
	}
}

func TestMerge(t *testing.T) {
	t.Parallel()
	hours := func(from, to int64) Range { return Range{time.Unix(from*3600, 0), time.Unix(to*3600, 0)} }
	if got := Merge([]Range{hours(5, 6), hours(0, 3), hours(1, 2), hours(3, 4)}); !slices.Equal(got, []Range{hours(0, 4), hours(5, 6)}) {
		t.Errorf("%v", got)
	}
}
