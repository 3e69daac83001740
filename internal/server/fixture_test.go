package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/scheduler"
	"github.com/assay/assay/internal/server/pages"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/service/servicetest"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// markup is in every kind of text that a page shows, and must stay text.
const markup = `"'></pre></textarea><img src=x id=injected><script>document.title="injected"</script>`

const (
	apiKey     = "key-that-no-page-shows"
	credential = "sk-proj-AbCdEfGhIjKlMnOpQrStUvWxYz0123456789AbCdEfGh"
	badRegion  = "eu " + markup
)

const supportMonitor = `
description = '''Is the job done? ` + markup + `'''
agent = "support"
scope = "conversation"
segments = ["attributes.region"]
priority = "P2"
notes = '''See the **runbook** for {{monitor}}, [not this](javascript:alert(1)). ` + markup + `'''

[[judge]]
name = "completion"
template = "task_completion"

[[check]]
name = "brief"
type = "words"
max = 200

[[check]]
name = "no_apology"
type = "keywords"
forbidden = ["sorry"]

[[alert]]
name = "low"
evaluator = "completion"
op = "<"
threshold = 3.0
on = "segments"
confidence = 0
`

const (
	hoursOfTraffic = 8
	badFromHour    = 4
	// eachHour conversations take place in an hour, half of them in each region.
	eachHour = 4
)

// fixture is a server over a monitor that has really run. Its judge gives 5, but 1
// in badRegion from badFromHour on, which has opened an alert. The last hour is still due.
type fixture struct {
	*httptest.Server
	t         *testing.T
	dir       string
	start     time.Time
	scheduler *scheduler.Scheduler
	open      func() *store.Store
	judge     *judgetest.Server
	// down makes the warehouse's connections fail.
	down atomic.Bool
}

func must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newEmptyFixture serves some monitors, by file name, over an empty warehouse.
func newEmptyFixture(t *testing.T, backend testutil.Backend, token string, monitors map[string]string) *fixture {
	t.Helper()
	options := backend.New(t)
	f := &fixture{t: t, dir: options.Dir, judge: judgetest.New(t), start: time.Now().UTC().Truncate(time.Hour).Add(-(hoursOfTraffic + 2) * time.Hour)}
	f.write("assay.toml", fmt.Sprintf("[warehouse]\nschema = %q\n[server]\nurl = \"https://assay.example\"\n%sapi_key = %q\nprice = { input = 1, output = 1 }\n", options.Schema, f.judge.Settings("default"), apiKey))
	for name, text := range monitors {
		f.write("monitors/"+name+".toml", text)
	}
	p := must(config.Load(config.Options{Dir: f.dir, WarehouseURL: options.URL}))
	check(t, p.Problems().Err())
	driver := servicetest.Drivers[backend.Name]
	driver.OpenWarehouse = func(ctx context.Context, _ dialects.Options) (dialects.Warehouse, error) {
		target := options
		if f.down.Load() {
			target.URL = "duckdb:" + filepath.Join(f.dir, apiKey, "no such folder", "warehouse.duckdb")
		}
		return backend.Open(ctx, target)
	}
	f.open = func() *store.Store { return backend.StoreAt(t, options) }
	work := servicetest.New(t, service.Options{Drivers: dialects.Drivers{backend.Name: driver}})
	f.scheduler = scheduler.New(scheduler.Options{Project: p, Service: work})
	f.Server = httptest.NewServer(New(Options{Service: work, Scheduler: f.scheduler, Token: token}))
	f.Client().CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	t.Cleanup(f.scheduler.Close)
	t.Cleanup(f.Close)
	return f
}

func newFixture(t *testing.T, backend testutil.Backend) *fixture {
	t.Helper()
	f := newEmptyFixture(t, backend, "", map[string]string{"support": supportMonitor})
	f.judge.Script(func(call judgetest.Call) judgetest.Response {
		score := 5
		if strings.Contains(call.Prompt, "sorry") && !strings.Contains(call.Prompt, "Forgive apologies") {
			score = 1
		}
		return judgetest.Response{Content: string(must(json.Marshal(map[string]any{"reasoning": "Because " + markup, "score": score})))}
	})
	f.with(func(r *service.Session) error {
		if _, err := r.SaveSpans(t.Context(), f.traffic); err != nil {
			return err
		}
		_, err := r.Run(t.Context(), r.Project.Monitors[0], runner.Options{Now: f.hour(hoursOfTraffic)})
		return err
	})
	return f
}

func (f *fixture) hour(n int) time.Time { return f.start.Add(time.Duration(n) * time.Hour) }

func (f *fixture) traffic(yield func(*trace.Span, error) bool) {
	for n := range hoursOfTraffic * eachHour {
		id := fmt.Sprintf("chat/%d?#", n)
		region := []string{"us", badRegion}[n%2]
		reply := "Your refund is on its way. " + markup
		if region == badRegion && n/eachHour >= badFromHour {
			reply = "=1+1 I am sorry, I cannot do that. " + markup
		}
		for i, span := range []trace.Span{
			{Kind: trace.KindAgent, Input: new(fmt.Sprintf("Refund order %d, please. My key is %s", n, credential)), Output: &reply},
			{Kind: trace.KindTool, Name: "find_order", ParentSpanID: "0", Input: new(`{"order": 7}`), Output: new("shipped " + markup)},
		} {
			span.TraceID = id
			span.SpanID = fmt.Sprint(i)
			span.ConversationID = id
			span.Agent = "support"
			span.StartTime = f.hour(n / eachHour).Add(time.Duration(n%eachHour)*time.Minute + time.Duration(i)*time.Second)
			span.EndTime = span.StartTime.Add(time.Duration(9-5*i) * time.Second)
			span.Attributes = string(must(json.Marshal(map[string]string{"region": region})))
			if !yield(&span, nil) {
				return
			}
		}
	}
}

func (f *fixture) write(name, text string) {
	path := filepath.Join(f.dir, name)
	check(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(f.t, os.WriteFile(path, []byte(text), 0o600))
}

func (f *fixture) with(use func(*service.Session) error) {
	f.t.Helper()
	check(f.t, f.scheduler.With(f.t.Context(), use))
}

type reply struct {
	status int
	header http.Header
	body   string
}

// send takes headers as names and values in turn.
func (f *fixture) send(method, path string, form url.Values, headers ...string) reply {
	f.t.Helper()
	request := must(http.NewRequestWithContext(f.t.Context(), method, f.URL+path, strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := f.Client().Do(request)
	check(f.t, err)
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

// expect checks a reply's status, and that its body holds each text.
func (f *fixture) expect(got reply, status int, texts ...string) reply {
	f.t.Helper()
	_, shown, isPage := strings.Cut(got.body, "<main")
	if !isPage {
		shown = got.body
	}
	if got.status != status {
		f.t.Fatalf("status %d, want %d:\n%.2000s", got.status, status, shown)
	}
	for _, text := range texts {
		if !strings.Contains(got.body, text) {
			f.t.Errorf("no %q in:\n%.4000s", text, shown)
		}
	}
	return got
}

func (f *fixture) get(path string, texts ...string) reply {
	f.t.Helper()
	return f.expect(f.send(http.MethodGet, path, nil, "Cookie", pages.LabelerCookie+"=ada"), http.StatusOK, texts...)
}

func decode[Value any](got reply) (value Value) {
	if err := json.Unmarshal([]byte(got.body), &value); err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) alertID() string {
	f.t.Helper()
	alerts := decode[[]results.Alert](f.get("/api/alerts"))
	if len(alerts) != 1 {
		f.t.Fatalf("got %d alerts, want 1", len(alerts))
	}
	return alerts[0].AlertID
}

// pages lists an address of every page.
func (f *fixture) pages() []string {
	return []string{
		"/", "/monitors/support", "/monitors/support?range=1y", web.Link("/monitors/support", "segment", "attributes.region="+badRegion),
		"/scores", web.Link("/scores", "text", markup, "segment", markup), f.badUnit(), "/alerts", pages.AlertURL(f.alertID()), "/label", "/try", "/connections",
	}
}

func (f *fixture) badUnit() string {
	return pages.UnitURL(results.Score{Monitor: "support", BucketStart: f.hour(badFromHour), UnitID: fmt.Sprintf("chat/%d?#", badFromHour*eachHour+1)})
}

func (f *fixture) awaitIdle() {
	for _, busy := f.scheduler.Progress("support"); busy; _, busy = f.scheduler.Progress("support") {
		time.Sleep(10 * time.Millisecond)
	}
}
