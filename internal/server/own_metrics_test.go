package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/snowflaketest"
	"github.com/assay/assay/internal/testutil/testenv"
)

func TestMetricsTellOfLagErrorsAndSpend(t *testing.T) {
	testenv.SkipIfShort(t, "runs a monitor to have pages to show")
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	f.get("/metrics", "assay_warehouse_up 1\n", `assay_open_alerts{monitor="support"} 1`, `assay_monitor_healthy{monitor="support"} 1`,
		`assay_runs_total{monitor="support",status="failed"} 0`, `assay_monitor_lag_seconds{monitor="support"} 1`)
	f.send(http.MethodPost, "/api/monitors/support/run", nil)
	f.awaitIdle()
	f.get("/metrics", `assay_runs_total{monitor="support",status="ok"} 1`, `assay_judge_calls_total{monitor="support"} 4`,
		`assay_evaluations_total{monitor="support",status="ok"} 12`, `assay_judge_cost_usd_total{monitor="support"} 0.00`)
}

func TestAWarehouseThatIsDownIsNamed(t *testing.T) {
	t.Parallel()
	f := newEmptyFixture(t, testutil.DuckDB, "", map[string]string{"support": supportMonitor})
	f.down.Store(true)
	for _, path := range []string{"/", "/monitors/support", "/scores", "/alerts", "/alerts/a", "/api/monitors", "/api/scores.csv?monitor=support"} {
		got := f.expect(f.send(http.MethodGet, path, nil), http.StatusServiceUnavailable, "The warehouse is not answering", "no such folder")
		if strings.Contains(got.body, apiKey) {
			t.Errorf("%s shows a secret", path)
		}
	}
	f.send(http.MethodPost, "/connections", nil)
	if strings.Contains(f.get("/connections", "Failed", "no such folder").body, apiKey) {
		t.Error("the connections show a secret")
	}
	run := f.send(http.MethodPost, "/api/monitors/support/run", nil).header.Get("Location")
	f.awaitIdle()
	f.get(run, `"status":"failed"`)
	f.get("/healthz")
	f.get("/metrics", "assay_warehouse_up 0\n", `assay_runs_total{monitor="support",status="failed"} 1`)
	f.down.Store(false)
	f.get("/", "Never run")
}

// onSnowflake is a fixture whose statements can be counted.
func onSnowflake(t *testing.T) (*fixture, *snowflaketest.Account) {
	account := snowflaketest.NewAccount(t)
	backend := testutil.Snowflake
	backend.New = func(t testing.TB) dialects.Options {
		return dialects.Options{URL: account.URL(), Schema: "assay", Dir: t.TempDir()}
	}
	return newFixture(t, backend), account
}

func TestProbesAndOpenTabsLetSnowflakeSleep(t *testing.T) {
	t.Parallel()
	f, account := onSnowflake(t)
	account.TakeHistory()
	for _, path := range []string{"/healthz", "/metrics", "/api/monitors/support/progress"} {
		f.get(path)
	}
	if sent := account.TakeHistory(); len(sent.Statements) > 0 {
		t.Errorf("sent %v", sent)
	}
	f.send(http.MethodPost, "/api/monitors/support/run", nil)
	f.awaitIdle()
	f.get("/metrics", "assay_warehouse_up 1\n", `assay_open_alerts{monitor="support"} 1`)
}

func TestAPageSendsAFixedNumberOfStatements(t *testing.T) {
	t.Parallel()
	f, account := onSnowflake(t)
	pages := f.pages()
	counts := func() (counts []int) {
		for _, page := range pages {
			account.TakeHistory()
			f.get(page)
			counts = append(counts, len(account.TakeHistory().Statements))
		}
		return counts
	}
	before := counts()
	for n := range 10 {
		f.write(fmt.Sprintf("monitors/z%d.toml", n), supportMonitor)
	}
	f.scheduler.Reload()
	f.get("/", "z9")
	for i, after := range counts() {
		if after != before[i] || after > 14 {
			t.Errorf("%s: %d statements with one monitor, %d with eleven", pages[i], before[i], after)
		}
	}
}
