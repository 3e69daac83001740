package ingest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/outbound"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
)

func line(id, output string) string {
	return fmt.Sprintf(`{"span_id":%q,"start_time":"2026-03-02T10:00:00Z","output":%q}`+"\n", id, output)
}

func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestABrokenFileLoadsNothingAndStopsNoOther(t *testing.T) {
	t.Parallel()
	var large strings.Builder
	for i := 0; large.Len() < 2*smallFile+1<<20; i++ {
		large.WriteString(line(fmt.Sprint("large", i), strings.Repeat("x", 100_000)))
	}
	dir := folder(t, map[string]string{
		"a.jsonl": line("a", "A"), "b.jsonl": line("b", "B") + `{"span_id":`, "c.jsonl": large.String() + "oops", "d/e.JSON": line("e", "E"),
		"notes.md": "# Notes", ".git/config": "[core]",
	})
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		summary, err := newLoader(s, "a").Load(t.Context(), []string{dir, filepath.Join(dir, "absent.csv")})
		check(t, err)
		failures := strings.ReplaceAll(fmt.Sprint(summary.Failed), dir+"/", "")
		for _, want := range []string{"b.jsonl line 2: the file is cut off", fmt.Sprintf("c.jsonl line %d: broken JSON", strings.Count(large.String(), "\n")+1), "absent.csv no such file"} {
			if !strings.Contains(failures, want) {
				t.Errorf("%s lacks %q", failures, want)
			}
		}
		if got := fmt.Sprint(summary.Files, summary.Ignored, summary.Saved, len(summary.Failed)); got != "2 1 {2 2 0 0} 3" {
			t.Errorf("files, ignored, saved and failed are %s", got)
		}
		expect(t, s, "select span_id from SPANS order by 1", "a", "e")
	})
}

func TestAwkwardTextStaysText(t *testing.T) {
	t.Parallel()
	dir := folder(t, map[string]string{"a.jsonl": `{"span_id":18446744073709551615,"start_time":1772445600123456789,"end_time":1772445601123456789,"completion_tokens":3,"input":"",` +
		`"output":"it's \"?\" \\ 100% \u0000 🙂 \ud83d {\"a\":","attributes":{"k":"<\u0000\ud83d>"}}`})
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		mustLoad(t, newLoader(s, "it's"), dir)
		expect(t, s, "select agent, trace_id, start_time, latency_ms, total_tokens, input, output, context, "+s.Warehouse.JSONText("attributes", []string{"k"})+" from SPANS",
			"it's|18446744073709551615|2026-03-02T10:00:00.123456Z|1000|3||it's \"?\" \\ 100% \uFFFD 🙂 \uFFFD {\"a\":|<nil>|<\uFFFD\uFFFD>")
	})
}

func TestLoadingTwiceChangesNothingButACorrectionCounts(t *testing.T) {
	t.Parallel()
	first := folder(t, map[string]string{"a.jsonl": line("a", "A") + line("b", "B") + line("a", "A")})
	corrected := folder(t, map[string]string{"a.jsonl": line("a", "A2") + line("b", "B")})
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		stored := func(agent, dir string) int64 { return mustLoad(t, newLoader(s, agent), dir).Stored }
		if got := stored("a", first); got != 2 {
			t.Errorf("stored %d, want 2", got)
		}
		before := table(t, s, "select * from SPANS order by span_id")
		if got := stored("a", first); got != 0 {
			t.Errorf("stored %d again", got)
		}
		expect(t, s, "select * from SPANS order by span_id", before...)
		if changed, other := stored("a", corrected), stored("b", first); changed != 1 || other != 2 {
			t.Errorf("stored %d of a correction and %d for another agent", changed, other)
		}
		expect(t, s, "select agent, output from SPANS order by 1, 2", "a|A2", "a|B", "b|A", "b|B")
	})
}

func TestTheCopyThatEndsLastIsKeptHoweverTheyArrive(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	s := testutil.DuckDB.StoreAt(t, dialects.Options{URL: "duckdb::memory:", Schema: "assay"})
	agent := 0
	rapid.Check(t, func(r *rapid.T) {
		agent++
		latest := map[string]int{}
		for range rapid.IntRange(1, 3).Draw(r, "batches") {
			var batch []*trace.Span
			for _, n := range rapid.SliceOfN(rapid.IntRange(0, 11), 1, 5).Draw(r, "copies") {
				span := &trace.Span{Agent: fmt.Sprint(agent), TraceID: fmt.Sprint(n % 2), SpanID: fmt.Sprint(n / 2 % 2), StartTime: time.Unix(1e9, 0), Name: fmt.Sprint(n / 4)}
				if n/4 > 0 { // or it is the record of a start
					span.EndTime = span.StartTime.Add(time.Duration(n/4) * time.Second)
				}
				batch = append(batch, span)
				latest[span.TraceID+span.SpanID] = max(latest[span.TraceID+span.SpanID], n/4)
			}
			_, err := s.SaveSpans(t.Context(), each(batch))
			check(t, err)
		}
		var want []string
		for _, id := range []string{"00", "01", "10", "11"} {
			if end, found := latest[id]; found {
				want = append(want, fmt.Sprint(id, "|", end))
			}
		}
		if got := table(t, s, fmt.Sprintf("select trace_id || span_id, name from SPANS where agent = '%d' order by 1", agent)); fmt.Sprint(got) != fmt.Sprint(want) {
			r.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestLoadsAtOnceLeaveOneCopy(t *testing.T) {
	t.Parallel()
	dir := folder(t, map[string]string{"a.jsonl": line("a", "A") + line("b", "B")})
	s := testutil.Postgres.Store(t)
	var loads sync.WaitGroup
	for range 6 {
		loads.Go(func() {
			if _, err := newLoader(s, "a").Load(t.Context(), []string{dir}); err != nil {
				t.Error(err)
			}
		})
	}
	loads.Wait()
	expect(t, s, "select span_id from SPANS order by 1", "a", "b")
}

func TestAWebSource(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "" || r.Referer() != "" {
			t.Errorf("another host was sent %v", r.Header)
		}
		fmt.Fprint(w, line("b", "B"))
	}))
	defer elsewhere.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-Key") != "k":
			w.WriteHeader(http.StatusUnauthorized)
		case calls.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "999")
			fmt.Fprint(w, line("c", "C"))
		case r.URL.Query().Has("page"):
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		default:
			w.Header().Set("Link", `</?page=9>; rel="last", </?page=2>; rel="next"`)
			fmt.Fprint(w, `{"results":[`+line("a", "A")+`]}`)
		}
	}))
	defer server.Close()
	s := testutil.DuckDB.Store(t)
	loader := newLoader(s, "a")
	summary, err := loader.Load(t.Context(), []string{server.URL + "/?token=hunter2"})
	if want := "[{" + server.URL + "/ the server answered 401 Unauthorized; check the key}]"; err != nil || fmt.Sprint(summary.Failed) != want {
		t.Errorf("got %v, %v; want %s", summary.Failed, err, want)
	}
	loader.Header, _ = outbound.ParseHeader([]string{"x-key: k"})
	summary, err = loader.Load(t.Context(), []string{server.URL, server.URL + "/cut"})
	if err != nil || !strings.Contains(fmt.Sprint(summary.Failed), "cut off") {
		t.Errorf("got %v, %v", summary.Failed, err)
	}
	expect(t, s, "select span_id from SPANS order by 1", "a", "b")
}

// Postgres cannot index so long an id, and would fail every file of the load.
func TestAnIDThatTheConventionsGiveIsHeldToItsLimit(t *testing.T) {
	t.Parallel()
	long := strings.Replace(flatSpan, `"prompt":`, `"session.id":"`+strings.Repeat("x", maxName+1)+`","prompt":`, 1)
	summary, err := newLoader(testutil.DuckDB.Store(t), "a").Load(t.Context(), []string{folder(t, map[string]string{"a.json": long, "b.json": line("s", "A")})})
	if err != nil || summary.Stored != 1 || !strings.Contains(fmt.Sprint(summary.Failed), "over the limit of 1000 bytes") {
		t.Errorf("%+v, %v", summary, err)
	}
}
