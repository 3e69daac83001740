package conformance

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

// dashboardSQL returns the block of SQL under a heading of docs/dashboards.md.
func dashboardSQL(t *testing.T, heading, schema string) string {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "dashboards.md"))
	block := regexp.MustCompile("(?s)# " + heading + "\n.*?```sql\n(.*?)```").FindSubmatch(page)
	if err != nil || block == nil {
		t.Fatalf("no SQL under %q: %v", heading, err)
	}
	return regexp.MustCompile(`\bassay\b`).ReplaceAllString(string(block[1]), schema)
}

// fillDashboards writes a busy hour and a quiet one, whose rates must not count alike, and a new version.
func fillDashboards(t *testing.T, s *store.Store) {
	monday := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	at := func(days int) string { return s.Warehouse.Time(monday.AddDate(0, 0, days)) }
	recent := func(days int) string { return s.Warehouse.Time(time.Now().AddDate(0, 0, -days)) }
	const figures = "version, population, scored, weight, value_sum, passed_sum, not_applicable, errors, effective_n, cost_usd"
	for table, rows := range map[string][]string{
		"metrics (monitor, evaluator, bucket_start, bucket_end, day, " + figures + ")": {
			fmt.Sprintf("'m', 'e', %[1]s, %[1]s, '%[2]s', 'v1', 900, 90, 900, 4050, 810, 0, 0, 90, 0", at(0), "2026-03-02"),
			fmt.Sprintf("'m', 'e', %[1]s, %[1]s, '%[2]s', 'v1', 100, 10, 100, 150, 10, 0, 0, 10, 0", at(6), "2026-03-08"),
			fmt.Sprintf("'m', 'e', %[1]s, %[1]s, '%[2]s', 'v1', 0, 0, 0, 0, 0, 0, 0, 0, 0", at(7), "2026-03-09"),
			fmt.Sprintf("'m', 'e', %[1]s, %[1]s, '%[2]s', 'v2', 50, 50, 50, 150, 25, 0, 0, 50, 0", at(8), "2026-03-10"),
		},
		"segment_metrics (monitor, evaluator, bucket_start, bucket_end, segment, " + figures + ")": {
			fmt.Sprintf("'m', 'e', %[1]s, %[1]s, 'model=a', 'v1', 300, 30, 300, 0, 270, 0, 0, 30, 0", recent(1)),
			fmt.Sprintf("'m', 'e', %[1]s, %[1]s, 'model=b', 'v1', 180, 20, 180, 0, 90, 0, 0, 20, 0", recent(1)),
			fmt.Sprintf("'m', 'e', %[1]s, %[1]s, 'model=b', 'v1', 20, 20, 20, 0, 20, 0, 0, 20, 0", recent(2)),
			fmt.Sprintf("'m', 'e', %[1]s, %[1]s, 'model=thin', 'v1', 2, 2, 2, 0, 0, 0, 0, 2, 0", recent(1)),
			fmt.Sprintf("'m', 'e', %[1]s, %[1]s, 'model=old', 'v1', 99, 99, 99, 0, 0, 0, 0, 99, 0", recent(9)),
		},
		"runs (run_id, monitor, started_at, as_of, status, judge_calls, cache_hits, cost_usd, buckets, in_window, matched, sampled, scored, not_applicable, errors)": {
			fmt.Sprintf("'r1', 'm', %[1]s, %[1]s, 'ok', 100, 0, 0.25, 0, 0, 0, 0, 0, 0, 0", at(0)),
			fmt.Sprintf("'r2', 'm', %[1]s, %[1]s, 'failed', 50, 7, 0.125, 0, 0, 0, 0, 0, 0, 0", s.Warehouse.Time(monday.Add(23*time.Hour))),
			fmt.Sprintf("'r3', 'm', %[1]s, %[1]s, 'ok', 0, 9, 0, 0, 0, 0, 0, 0, 0, 0", at(1)),
		},
	} {
		if err := s.Database().Exec(t.Context(), "insert into "+s.Schema+"."+table+" select "+strings.Join(rows, " union all select ")); err != nil {
			t.Fatal(err)
		}
	}
	sunday := monday.AddDate(0, 0, 6)
	first := results.Alert{AlertID: "1", Monitor: "m", Alert: "low", Evaluator: "e", Version: "v1", Segment: "*", State: results.AlertOpen, FirstBucket: sunday, LastBucket: sunday, OpenedAt: time.Now()}
	second := first
	second.AlertID = "2"
	second.Segment = "model=b"
	second.State = results.AlertResolved
	second.AcknowledgedAt = &sunday
	second.ResolvedAt = &sunday
	save := func(tx *store.Tx) error { return tx.SaveAlerts(t.Context(), []results.Alert{first, second}, nil) }
	if err := s.Transact(t.Context(), save); err != nil {
		t.Fatal(err)
	}
}

func rowsAsText(t *testing.T, s *store.Store, query string) (lines []string) {
	t.Helper()
	err := s.Database().Each(t.Context(), query, func(rows *sqlx.Rows) error {
		values, err := rows.SliceScan()
		for i, value := range values {
			if date, is := value.(time.Time); is {
				values[i] = date.Format(time.DateOnly)
			}
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(values...)))
		return err
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, query)
	}
	return lines
}

// becomeReader makes the documented role, under a name that no other test has, and takes it.
func becomeReader(t *testing.T, s *store.Store) (leave func()) {
	role := "reader_" + strings.ToLower(rand.Text()[:10])
	run := func(script string) {
		for statement := range strings.SplitSeq(script, ";") {
			if err := s.Database().Exec(t.Context(), strings.ReplaceAll(statement, "assay_reader", role)); err != nil {
				t.Fatal(err)
			}
		}
	}
	run(dashboardSQL(t, "A read-only role", s.Schema) + "set role assay_reader")
	for _, forbidden := range []string{"delete from %s.metrics", "select input from %s.scores", "select input from %s.spans"} {
		if err := s.Database().Exec(t.Context(), fmt.Sprintf(forbidden, s.Schema)); err == nil || !strings.Contains(err.Error(), "permission denied") {
			t.Errorf("%s: got %v, want it denied", forbidden, err)
		}
	}
	return func() { run("reset role; drop owned by assay_reader; drop role assay_reader") }
}

func TestDashboardQueries(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		fillDashboards(t, s)
		err := s.Pinned(t.Context(), func(s *store.Store) error {
			if backend.Name == "postgres" {
				defer becomeReader(t, s)()
			}
			for heading, want := range map[string][]string{
				"Weekly roll-up": {"m e v1 2026-03-02 1000 4.2 0.82 2", "m e v1 2026-03-09 0 <nil> <nil> 0", "m e v2 2026-03-09 50 3 0.5 0"},
				"Worst segments": {"m e v1 model=b 40 0.55 90", "m e v1 model=a 30 0.9 30"},
				"Spend":          {"2026-03-02 m 150 7 0.375", "2026-03-03 m 0 9 0"},
				"Alert history":  {"2026-03-02 m low 2 1 1"},
			} {
				if diff := cmp.Diff(want, rowsAsText(t, s, dashboardSQL(t, heading, s.Schema))); diff != "" {
					t.Errorf("%s (-want +got):\n%s", heading, diff)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestEveryResultTableAndColumnHasAComment(t *testing.T) {
	t.Parallel()
	const results = "('scores', 'metrics', 'segment_metrics', 'daily_summary', 'alerts', 'expectations', 'runs', 'monitors', 'labels')"
	catalogs := map[string]string{
		"duckdb": `select table_name as relation, column_name as name, comment from duckdb_columns() where schema_name = 'assay'
			union all select table_name, '', comment from duckdb_tables() union all select view_name, '', comment from duckdb_views() where not internal`,
		"postgres": `select relname as relation, cast(attname as text) as name, col_description(oid, attnum) as comment
			from pg_class join pg_attribute on attrelid = oid where attnum > 0 and relnamespace = 'assay'::regnamespace
			union all select relname, '', obj_description(oid, 'pg_class') from pg_class where relnamespace = 'assay'::regnamespace`,
	}
	for _, backend := range []testutil.Backend{testutil.DuckDB, testutil.Postgres} {
		t.Run(backend.Name, func(t *testing.T) {
			s := backend.Store(t)
			from := " from (" + catalogs[backend.Name] + ") c where relation in " + results
			if found := rowsAsText(t, s, "select count(distinct relation)"+from); found[0] != "9" {
				t.Errorf("found %s of the 9 result tables", found)
			}
			if bare := rowsAsText(t, s, "select relation, name"+from+" and coalesce(comment, '') = ''"); bare != nil {
				t.Errorf("these have no comment in sql/migrations: %q", bare)
			}
		})
	}
}
