package conformance

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil"
)

// Buckets of unequal sizes and weights, added up in SQL or in Go, must describe their units as one sample.
func TestTotalsDescribeTheUnitsOfTheirBuckets(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		random := rand.New(rand.NewPCG(7, 1))
		start := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
		var all []stats.Observation
		var rows []string
		for hour := range 40 {
			units := make([]stats.Observation, hour%6)
			for i := range units {
				units[i] = stats.Observation{Value: random.NormFloat64() + float64(hour%3), Weight: 1 + 30*random.Float64()}
			}
			summary := stats.Summarize(units)
			mean := "null"
			at := s.Warehouse.Time(start.Add(time.Duration(hour) * time.Hour))
			all = append(all, units...)
			if len(units) > 0 {
				mean = fmt.Sprintf("%.12f", summary.Mean)
			}
			rows = append(rows, fmt.Sprintf("'m', 'e', 'v', '', %[1]s, %[1]s, 0, 0, 0, 0, 0, %[2]d, %[3]s, %[3]s, %[3]s, %.12[4]f, %.12f, %.12f, %.12f",
				at, len(units), mean, summary.Stddev, summary.N, summary.Weight, summary.Weight*summary.Mean))
		}
		err := s.Database().Exec(t.Context(), "insert into "+s.Schema+`.metrics (monitor, evaluator, version, day, bucket_start, bucket_end, population, not_applicable,
			errors, passed_sum, cost_usd, scored, mean, min_value, max_value, stddev, effective_n, weight, value_sum) select `+strings.Join(rows, " union all select "))
		if err != nil {
			t.Fatal(err)
		}
		filter := results.MetricFilter{Monitors: []string{"m"}, Range: bucket.Range{Start: start, End: start.AddDate(0, 0, 2)}}
		totals, err := s.MetricTotals(t.Context(), filter, results.Steps{})
		buckets, readErr := s.BrowseMetrics(t.Context(), filter)
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		for where, m := range map[string]results.Metric{"SQL": totals[0].Metric, "Go": results.Pooled(buckets)} {
			got := stats.Summary{Weight: m.Weight, N: m.EffectiveN, Mean: *m.Mean, Stddev: *m.Stddev}
			if diff := cmp.Diff(stats.Summarize(all), got, cmpopts.EquateApprox(1e-8, 0)); diff != "" || m.Scored != int64(len(all)) {
				t.Errorf("in %s, %d scored of %d:\n%s", where, m.Scored, len(all), diff)
			}
		}
	})
}
