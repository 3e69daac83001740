//go:build fault

package fault

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/testutil"
)

// insertBadHour adds a few bad replies in the latest hour that is sure to be finished.
func (s *site) insertBadHour() {
	var rows []string
	for i := range 5 {
		rows = append(rows, fmt.Sprintf("('t%d', 's', 'model-a', '%[2]s', '%[2]s', 'reply %[1]d [[verdict=1]]')", i, time.Now().Add(-80*time.Minute).UTC().Format(time.RFC3339)))
	}
	s.createSource()
	s.insert(rows)
}

// request returns the status, then the headers and body as text.
func request(t *testing.T, method, url, token, body string) (int, string) {
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	r.Header.Set("Content-Type", "application/json")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, fmt.Sprint(response.Header, "\n", string(text))
}

func stopCleanly(t *testing.T, server *process) {
	t.Helper()
	server.signal(syscall.SIGTERM)
	if server.wait() != 0 {
		t.Errorf("the server did not stop cleanly:\n%s", server)
	}
}

func TestTwoServersShareOnePostgres(t *testing.T) {
	const monitors = 12
	s := newSite(t, testutil.Postgres)
	model := startLedger(t)
	hook := notifytest.Start(t, "webhook")
	s.insertBadHour()
	s.write("assay.toml", agentTable+model.toml("${PAYER}")+hook.TOML("hook"))
	for i := range monitors {
		s.write(fmt.Sprintf("monitors/m%d.toml", i), "schedule = '@every 2s'\nnotify = ['hook']"+strings.Replace(monitorTables, "How good", fmt.Sprint(i, ": How good"), 1))
	}
	// The judge holds its answers until both servers have asked, which they can only do for different monitors.
	var payers sync.Map
	both := make(chan struct{})
	release := sync.OnceFunc(func() { close(both) })
	model.Script(func(call judgetest.Call) judgetest.Response {
		payers.Store(call.Header.Get("Authorization"), true)
		if _, one := payers.Load("Bearer one"); one {
			if _, two := payers.Load("Bearer two"); two {
				release()
			}
		}
		select {
		case <-both:
		case <-call.Gone:
		}
		return judgetest.Response{}
	})
	one, _ := s.serve(launch{variables: []string{"PAYER=one"}})
	two, _ := s.serve(launch{variables: []string{"PAYER=two"}})
	eventually(t, "every monitor has alerted", func() bool { return len(hook.Accepted()) >= monitors })

	one.signal(syscall.SIGKILL)
	one.wait()
	since := time.Now().UTC().Format(time.RFC3339Nano)
	eventually(t, "the other server has run every monitor", func() bool {
		return len(s.sql("select distinct monitor from assay.runs where status = 'ok' and started_at > '%s'", since)) == monitors
	})
	stopCleanly(t, two)
	got := fmt.Sprint(len(hook.Accepted()), len(model.Calls()), s.sql("select count(*) from assay.scores where evaluator = 'quality'"))
	if want := fmt.Sprintf("%d %d [%[2]d]", monitors, 5*monitors); got != want {
		t.Errorf("messages, judge calls and scores: %s, want %s\n%s\n%s", got, want, one, two)
	}
}

func TestCommandsWorkWhileAServerHasTheDuckDBFile(t *testing.T) {
	s := newSite(t, testutil.DuckDB)
	model := judgetest.New(t)
	s.insertBadHour()
	s.write("assay.toml", agentTable+model.Settings("default"))
	s.write("monitors/m.toml", "schedule = '@yearly'"+monitorTables)
	model.Script(func(call judgetest.Call) judgetest.Response { <-call.Gone; return judgetest.Response{} })
	server, address := s.serve(launch{})
	eventually(t, "the run waits for its judge", func() bool { return len(model.Calls()) > 0 })

	const receiver = "/v1/traces?agent=live"
	var stop atomic.Bool
	var received atomic.Int64
	var visitors sync.WaitGroup
	defer visitors.Wait()
	defer stop.Store(true)
	for _, page := range []string{"/", "/api/alerts", receiver, receiver} {
		visitors.Go(func() {
			for !stop.Load() {
				method, body := http.MethodGet, ""
				if page == receiver {
					method = http.MethodPost
					body = fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016[1]x",
						"name":"x","startTimeUnixNano":"1767571200000000000"}]}]}]}`, rand.Uint64())
					received.Add(1)
				}
				if status, text := request(t, method, address+page, "", body); status != http.StatusOK {
					t.Errorf("%s: %d %s", page, status, text)
					return
				}
			}
		})
	}
	s.assay("status")
	s.assay("query", "--write", "create table mine as select 1 as one")
	if output := s.assay("run"); !strings.Contains(output, fmt.Sprintf("process %d", server.cmd.Process.Pid)) {
		t.Errorf("the server's run should be left to it:\n%s", output)
	}
	stop.Store(true)
	visitors.Wait()
	stopCleanly(t, server)
	got := slices.Concat(s.sql("select count(*) from assay.spans"), s.sql("select status from assay.runs order by 1"), s.sql("from mine"))
	if want := []string{fmt.Sprint(received.Load()), "interrupted", "skipped", "1"}; !slices.Equal(got, want) {
		t.Errorf("spans, runs and the table: %v, want %v", got, want)
	}
}
