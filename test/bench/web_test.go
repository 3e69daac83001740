//go:build bench

package bench

import (
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
)

const pagesMonitor = `
agent = "support"
learn = false
segments = ["model"]
[[judge]]
name = "completion"
template = "task_completion"
[[check]]
name = "words"
type = "words"
max = 200
[[alert]]
name = "drop"
evaluator = "completion"
op = "anomalous"
`

// yearOfResults fills the result tables in the order that runs would: hour by hour, every monitor in turn.
// A bucket has 2 evaluators, 3 segments and 6 sampled units.
const yearOfResults = `
create temporary table hours as
select h, n, 'm' || n as monitor, START + h * interval '1 hour' as t, START + (h + 1) * interval '1 hour' as u,
  3.9 + ((h * 7919 + n * 104729) % 1009) / cast(2000 as FLOAT) as level
from generate_series(0, HOURS - 1) a(h), generate_series(0, 49) b(n) order by h, n;

insert into assay.metrics (monitor, evaluator, bucket_start, day, COLUMNS)
select monitor, e, t, left(cast(t as text), 10), FIGURES from hours, EVALUATORS order by h, n;

insert into assay.segment_metrics (monitor, evaluator, bucket_start, segment, COLUMNS)
select monitor, e, t, 'model=model-' || s, FIGURES from hours, EVALUATORS, generate_series(0, 2) c(s) order by h, n;

insert into assay.scores (monitor, evaluator, bucket_start, unit_id, version, segment, unit_time, trace_id, span_id, status,
  value, score, passed, weight, reasoning, input, output, model, cost_usd, run_id, scored_at)
select monitor, e, t, id || '/s', 'v1', 'model=model-' || (i % 3), t + i * interval '1 minute', id, 's', 'ok',
  case e when 'words' then 40 * v + i else v end, (v - 1) / 4.0, v > 2, 10, 'The agent dealt with the request, as in case ' || id,
  'Where is my order ' || id || '?', 'Order ' || id || ' left our warehouse yesterday and should reach you within three working days.',
  'a-model', 0.0001, 'r' || h || '-' || n, u
from (
  select h, n, monitor, t, u, i, md5(h || '-' || i) as id, least(5, 1 + (h * 31 + n * 17 + i * 7) % 23) as v
  from hours, generate_series(0, 5) c(i) order by h, n
) units, EVALUATORS;

insert into assay.spans (trace_id, span_id, agent, kind, model, start_time, input, output)
select md5(h || '-' || i), 's', 'support', 'llm', 'model-' || (i % 3), t + i * interval '1 minute', 'Where is my order?', 'It left yesterday.'
from hours, generate_series(0, 59) c(i) where n = 0 order by h;

insert into assay.expectations (monitor, alert, evaluator, version, metric, segment, bucket_start, state, observed, expected, expected_low, expected_high)
select monitor, 'drop', 'completion', 'v1', 'mean', case s when 3 then '*' else 'model=model-' || s end, t, 'normal', level, 4.15, 3.8, 4.5
from hours, generate_series(0, 3) c(s) order by h, n;

insert into assay.runs (run_id, monitor, started_at, finished_at, as_of, status, buckets, in_window, matched, sampled, scored,
  not_applicable, errors, judge_calls, cache_hits, cost_usd)
select 'r' || h || '-' || n, monitor, u, u, u, 'ok', 1, 60, 60, 6, 66, 0, 0, 6, 0, 0.0006 from hours order by h, n;

insert into assay.buckets (monitor, bucket_start, bucket_end, state, source_rows) select monitor, t, u, 'done', 60 from hours order by h, n;

insert into assay.leases (monitor, revision, taken_at, followed_until, published_until) select monitor, 1, u, u, u from hours where h = HOURS - 1;

insert into assay.alerts (alert_id, monitor, alert, evaluator, version, metric, segment, kind, direction, state,
  first_bucket, last_bucket, observed, expected_low, expected_high, summary, notified, opened_at)
select 'a' || (HOURS - 1 - h) || '-' || n, monitor, 'drop', 'completion', 'v1', 'mean', '*', 'shift', 'down',
  case when h = HOURS - 1 then 'open' else 'resolved' end, t - interval '12 hours', t, 3.1, 3.8, 4.5, 'The mean of completion fell.', true, u
from hours where (HOURS - 1 - h + n * 7) % 168 = 0;

insert into assay.labels (monitor, evaluator, unit_id, labeler, value, labeled_at, at_random)
select monitor, 'completion', md5(h || '-0') || '/s', 'ada', 1 + h % 5, u, true from hours where n = 0 and h % 17 = 0;

vacuum analyze`

// longProject has 50 monitors, m0 to m49, with results for some hours up to now. It returns the first hour.
func longProject(b *testing.B, backend testutil.Backend, hours int) (workspace, time.Time) {
	w := newWorkspace(b, backend)
	start := time.Now().UTC().Truncate(time.Hour).Add(-time.Duration(hours) * time.Hour)
	w.write("assay.toml", judgetest.New(b).Settings("default"))
	for n := range 50 {
		w.write(fmt.Sprintf("monitors/m%d.toml", n), pagesMonitor)
	}
	w.withStore(backend, func(s *store.Store) { w.check(fillResults(b.Context(), s, start, hours)) })
	return w, start
}

func fillResults(ctx context.Context, s *store.Store, start time.Time, hours int) error {
	script := strings.NewReplacer(
		"START", s.Warehouse.Time(start), "HOURS", fmt.Sprint(hours), "FLOAT", s.Warehouse.Type(dialects.Float), "assay.", s.Schema+".",
		"EVALUATORS", "(values ('completion'), ('words')) evaluators(e)",
		"COLUMNS", `version, bucket_end, population, scored, not_applicable, errors, mean, stddev, min_value, max_value, p50, p95,
			mean_score, pass_rate, ci_low, ci_high, effective_n, weight, value_sum, passed_sum, cost_usd`,
		"FIGURES", `'v1', u, 60, 6, 0, 0, level, 0.9, 1, case e when 'words' then 205 else 5 end, 4, 5,
			(level - 1) / 4, level / 5, level - 0.4, level + 0.4, 6, 60, 60 * level, 12 * level, 0.0006`,
	).Replace(yearOfResults)
	return s.Pinned(ctx, func(s *store.Store) error {
		for statement := range strings.SplitSeq(script, ";\n") {
			if err := s.Database().Exec(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}

// servePages starts `assay serve`, and returns a function that sends one request and reads its answer.
func servePages(w workspace) func(method, path, form string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.check(err)
	address := listener.Addr().String()
	w.check(listener.Close())
	server := w.command("serve", "--listen", address)
	w.check(server.Start())
	w.b.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil || time.Now().After(deadline) {
			w.check(err)
			conn.Close()
			break
		}
	}
	return func(method, path, form string) string {
		request, err := http.NewRequestWithContext(w.b.Context(), method, "http://"+address+path, strings.NewReader(form))
		w.check(err)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.AddCookie(&http.Cookie{Name: "assay_labeler", Value: "ada"})
		response, err := http.DefaultClient.Do(request)
		w.check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		w.check(err)
		if response.StatusCode/100 != 2 || strings.Contains(string(body), "stored excerpts") {
			w.b.Fatalf("%s: %s\n%.3000s", path, response.Status, body)
		}
		return string(body)
	}
}

func inMilliseconds(took time.Duration) float64 { return float64(took.Milliseconds()) }

// BenchmarkPages times every page and API call over 50 monitors, a year of hourly
// buckets and 5,256,000 scores. Each figure is the median of five requests. Run it
// with -v to see them all.
func BenchmarkPages(b *testing.B) {
	eachWarehouse(b, func(b *testing.B, backend testutil.Backend) {
		w, start := longProject(b, backend, max(48, scaled(365*24)))
		request := servePages(w)
		send := func(method, path, form string) time.Duration { return timed(func() { request(method, path, form) }) }
		firstUnit := fmt.Sprintf("%x/s", md5.Sum([]byte("0-0")))
		unit := url.Values{"judge": {"m0/completion"}, "unit": {firstUnit}, "bucket": {start.Format(time.RFC3339)}, "value": {"4"}}
		requests := [][3]string{{"POST", "/label", unit.Encode()}, {"POST", "/api/alerts/a0-0/acknowledge"}}
		for _, path := range []string{
			"/", "/?range=30d", "/monitors/m0", "/monitors/m1?range=30d", "/monitors/m2?range=1y", "/monitors/m3?range=1y&segment=model%3Dmodel-1",
			"/scores?monitor=m4", "/scores?monitor=m5&range=1y&order=worst", "/scores?monitor=m6&range=1y&outcome=error",
			"/scores?monitor=m7&range=1y&evaluator=completion&segment=model%3Dmodel-1&max=2&offset=1000",
			"/unit?monitor=m0&bucket=" + start.Format(time.RFC3339) + "&id=" + firstUnit,
			"/alerts", "/alerts?range=1y", "/alerts/a0-0", "/label", "/try", "/connections", "/metrics", "/healthz",
			"/api/monitors", "/api/monitors/m8", "/api/runs", "/api/runs?monitor=m9", "/api/runs/r7-7", "/api/alerts", "/api/alerts/a0-0",
			"/api/metrics?monitor=m10&range=1y&by=segment&limit=1000", "/api/scores?monitor=m11&range=1y&limit=1000", "/api/scores.csv?monitor=m12",
		} {
			requests = append(requests, [3]string{"GET", path})
		}
		var medians, firsts []time.Duration
		for _, r := range requests {
			var times []time.Duration
			for range 5 {
				times = append(times, send(r[0], r[1], r[2]))
			}
			firsts = append(firsts, times[0])
			medians = append(medians, slices.Sorted(slices.Values(times))[2])
			b.Logf("%4d ms, first %4d ms  %s %s", medians[len(medians)-1].Milliseconds(), times[0].Milliseconds(), r[0], r[1])
		}
		b.ReportMetric(inMilliseconds(slices.Sorted(slices.Values(medians))[len(medians)/2]), "typical-ms")
		b.ReportMetric(inMilliseconds(slices.Max(medians)), "slowest-ms")
		b.ReportMetric(inMilliseconds(slices.Max(firsts)), "slowest-first-ms")
		b.ReportMetric(inMilliseconds(send("GET", "/scores?monitor=m13&range=1y&text=refund", "")), "year-text-search-ms")
		// By now an idle server has let a DuckDB file go, and must open it again.
		time.Sleep(4 * time.Second)
		b.ReportMetric(inMilliseconds(send("GET", "/monitors/m14", "")), "after-idle-ms")
		b.ReportMetric(0, "ns/op")
	})
}
