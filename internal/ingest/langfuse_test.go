package ingest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/monitors"
)

// fakeLangfuse follows the public API's documentation, two observations a page.
type fakeLangfuse struct {
	old    bool  // it has only version 3's numbered pages
	days   []int // of March, on which each observation started
	served int

	failures []string // of the next requests
}

func (f *fakeLangfuse) start(t *testing.T) *monitors.Settings {
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)

	return &monitors.Settings{Langfuse: monitors.Langfuse{URL: server.URL, PublicKey: "pk", SecretKey: "sk"}}
}

func (f *fakeLangfuse) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	failure := ""
	if len(f.failures) > 0 {
		failure = f.failures[0]
		f.failures = f.failures[1:]
	}
	public, secret, _ := r.BasicAuth()
	code, _ := strconv.Atoi(failure)
	switch path := strings.TrimPrefix(r.URL.Path, "/api/public"); {
	case public != "pk" || secret != "sk":
		w.WriteHeader(http.StatusUnauthorized)
	case code != 0:
		w.WriteHeader(code)

	case path == "/traces" && f.old:
		fmt.Fprint(w, `{"data":[{"id":"t","sessionId":"c"}],"meta":{"totalPages":1}}`)
	case path == "/observations" && f.old, path == "/v2/observations" && !f.old:
		f.list(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (f *fakeLangfuse) list(w http.ResponseWriter, r *http.Request) {
	var all []string
	for i, day := range f.days {
		start := fmt.Sprintf("2026-03-%02dT10:00:00Z", day)
		more := `,"output":"A"`
		if !f.old {
			more = ""
			if strings.Contains(r.FormValue("fields"), "io") {
				more = `,"output":"A","sessionId":"c"`
			}
		}
		if start >= r.FormValue("fromStartTime") {
			all = append(all, fmt.Sprintf(`{"id":"o%d","traceId":"t","type":"GENERATION","startTime":%q%s}`, i, start, more))
		}
	}
	page, _ := strconv.Atoi(r.FormValue("cursor") + r.FormValue("page"))
	page = max(page, 1)
	meta := fmt.Sprintf(`{"totalPages":%d}`, (len(all)+1)/2)
	if !f.old {
		meta = "{}"
		if 2*page < len(all) {
			meta = fmt.Sprintf(`{"cursor":"%d"}`, page+1)
		}
	}
	all = all[2*page-2 : min(2*page, len(all))]
	f.served += len(all)
	fmt.Fprintf(w, `{"data":[%s],"meta":%s}`, strings.Join(all, ","), meta)
}

func TestLoadingFromLangfuse(t *testing.T) {
	t.Parallel()
	for _, old := range []bool{false, true} {
		fake := &fakeLangfuse{old: old, days: []int{9, 8, 5, 4, 3, 1}}
		s := testutil.DuckDB.Store(t)
		loader := newLoader(s, "a")
		loader.Settings = fake.start(t)
		const source = "langfuse://?from=2026-03-02"
		fake.failures = []string{"429", "", "403"}
		if summary, err := loader.Load(t.Context(), []string{source}); err != nil || len(summary.Failed) != 1 {
			t.Fatalf("a refused page gave %v, %v", summary.Failed, err)
		}
		mustLoad(t, loader, source) // it must not resume after pages that it never read
		expect(t, s, "select count(*), min(output), min(conversation_id) from SPANS", "5|A|c")
		fake.days = append(fake.days, 10)
		fake.served = 0
		if summary := mustLoad(t, loader, source); summary.Stored != 1 || fake.served != 3 {
			t.Errorf("a repeat stored %d of %d fetched, want 1 of the last day's 3", summary.Stored, fake.served)
		}
	}
}
