package backtest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
)

func TestKindOfSeries(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		point anomaly.Point
		want  anomaly.Measure
	}{
		"scores":                {anomaly.Point{N: 50, Value: 0.81, Stddev: 0.2}, anomaly.Measure{Kind: anomaly.Share, Max: 1}},
		"a rate with no spread": {anomaly.Point{N: 50, Value: 0.82}, anomaly.Measure{Kind: anomaly.Share, Max: 1, AllOrNothing: true}},
		"seconds":               {anomaly.Point{N: 50, Value: 0.8, Stddev: 1.5}, anomaly.Measure{}},
		"single prices":         {anomaly.Point{N: 1, Value: 0.4}, anomaly.Measure{}},
		"words":                 {anomaly.Point{N: 50, Value: 120, Stddev: 30}, anomaly.Measure{}},
	} {
		if got := (&Series{Points: []anomaly.Point{c.point}}).options().Measure; got != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

// Whatever is read has its buckets in order, and can be tested.
func FuzzRead(f *testing.F) {
	extremes := []byte("series,bucket_start,n,mean,stddev\n")
	for day := 1; day <= 28; day++ {
		extremes = fmt.Appendf(extremes, "a,2026-03-%02d,1e%d,-1e%d,1e%d\n", 29-day, day-14, day, 28-day)
	}
	f.Add(string(extremes))
	f.Add(`{"bucket_start": "2026-03-02", "mean": 1}`)
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "series")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		all, err := Read(t.Context(), path)
		if err != nil {
			return
		}
		for _, s := range all {
			for i, p := range s.Points {
				if !(p.N > 0) || i > 0 && !p.Start.After(s.Points[i-1].Start) {
					t.Fatalf("point %d: %+v", i, p)
				}
			}
		}
		Flags(all, time.UTC, 0)
	})
}
