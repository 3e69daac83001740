//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
)

const fourChecks = `
agent = "bench"
segments = ["model", "attributes.region"]
check = [
  { name = "words", type = "words", max = 85 },
  { name = "length", type = "length", max = 550 },
  { name = "json", type = "json_valid" },
  { name = "calm", type = "keywords", forbidden = ["sorry"] },
]
`

var unitIDs = map[string]string{"span": "trace_id || '/' || span_id", "trace": "trace_id", "conversation": "conversation_id"}

// answers are the units, and the passes of each of the four checks.
type answers [5]int64

// BenchmarkBackfill times a week's backfill beside hand-written SQL for the same
// answers, and then an ordinary hourly run. SCALE=10 gives the large sizes.
func BenchmarkBackfill(b *testing.B) {
	eachWarehouse(b, func(b *testing.B, backend testutil.Backend) {
		w := newWorkspace(b, backend)
		w.withStore(backend, func(s *store.Store) {
			w.makeTraffic(s, scaled(map[string]int{"duckdb": 1_000_000, "postgres": 300_000}[backend.Name]), week)
		})
		for _, scope := range []string{"span", "trace", "conversation"} {
			b.Run(scope, func(b *testing.B) { workspace{b, w.Options}.backfillBesideSQL(backend, scope) })
		}
	})
}

func (w workspace) backfillBesideSQL(backend testutil.Backend, scope string) {
	stamp := func(t time.Time) string { return t.Format(time.RFC3339) }
	definition := fmt.Sprintf("scope = %q\nwait = '1h'%s", scope, fourChecks)
	w.write("monitors/"+scope+".toml", definition)
	var byHand time.Duration
	var want answers
	w.withStore(backend, func(s *store.Store) {
		begin := cmp.Or(s.Warehouse.Traits().BeginScan, "begin") // with the same memory as Assay asks for
		w.check(s.Database().Transact(w.b.Context(), begin, func(tx *database.Tx) error {
			byHand = timed(func() { want = w.byHand(tx, scope) })
			return nil
		}))
	})
	backfill := w.assay("run", scope, "--from", stamp(weekStart), "--to", stamp(weekStart.Add(week)), "--now", stamp(weekStart.Add(2*week)))
	w.withStore(backend, func(s *store.Store) {
		if got := w.published(s, scope); got != want {
			w.b.Fatalf("Assay counted %v, and the hand-written SQL %v", got, want)
		}
		w.check(s.Database().Exec(w.b.Context(), "delete from assay.buckets"))
		w.check(s.Database().Exec(w.b.Context(), "delete from assay.leases"))
	})
	w.assay("run", scope, "--now", stamp(weekStart.Add(week-time.Hour)))
	hourly := w.assay("run", scope, "--now", stamp(weekStart.Add(week)))
	w.write("monitors/"+scope+".toml", "lookback = '2h'\nmax_duration = '2h'\n"+definition)
	brief := w.assay("run", scope, "--now", stamp(weekStart.Add(week+time.Hour)))

	w.b.ReportMetric(0, "ns/op")
	w.b.ReportMetric(backfill.wall.Seconds()/byHand.Seconds(), "x-hand-written")
	w.b.ReportMetric(backfill.wall.Seconds(), "backfill-s")
	w.b.ReportMetric(backfill.peakMB, "backfill-MB")
	w.b.ReportMetric(hourly.wall.Seconds(), "hourly-s")
	w.b.ReportMetric(brief.wall.Seconds(), "hourly-with-2h-reach-s")
}

func (w workspace) byHand(s *database.Tx, scope string) (total answers) {
	data := struct{ Window, ID string }{
		fmt.Sprintf("agent = 'bench' and start_time >= %s and start_time < %s", s.Engine.Time(weekStart), s.Engine.Time(weekStart.Add(week))), unitIDs[scope],
	}
	file := s.Engine.Name() + ".sql"
	units := w.render(file, scope, data)
	w.check(s.Each(w.b.Context(), units+w.render(file, "checks", data), func(rows *sqlx.Rows) error {
		values, err := rows.SliceScan()
		for i := range total {
			total[i] += values[i].(int64)
		}
		return err
	}))
	w.check(s.Each(w.b.Context(), units+w.render(file, "sample", data), func(rows *sqlx.Rows) error {
		_, err := rows.SliceScan()
		return err
	}))
	for i := range total {
		total[i] /= 2 // each unit is in a row for its bucket, and one for its segment
	}
	return total
}

func (w workspace) published(s *store.Store, monitor string) (total answers) {
	sums := []string{"cast(sum(population) / 4 as bigint)"}
	for _, check := range []string{"words", "length", "json", "calm"} {
		sums = append(sums, "cast(sum(passed_sum) filter (where evaluator = '"+check+"') as bigint)")
	}
	w.check(s.Database().Each(w.b.Context(), "select "+strings.Join(sums, ", ")+" from assay.metrics where monitor = '"+monitor+"'", func(rows *sqlx.Rows) error {
		return rows.Scan(&total[0], &total[1], &total[2], &total[3], &total[4])
	}))
	return total
}
