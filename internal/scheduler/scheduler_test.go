package scheduler

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/logs"
	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/service/servicetest"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/snowflaketest"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/runner"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a project with one webhook, and an agent whose only span is not JSON.
type site struct {
	*testing.T
	dialects.Options
	backend testutil.Backend
	hook    *notifytest.Service
	model   *judgetest.Server
	clock   clockwork.Clock // nil for the real one
	down    atomic.Bool     // the warehouse cannot be opened

	mu  sync.Mutex
	log []string
}

const jsonMonitor = `
agent = "support"
notify = ["hook"]
notify_failures = true
[[check]]
name = "is_json"
type = "json_valid"
[[alert]]
name = "broken"
evaluator = "is_json"
metric = "pass_rate"
op = "<"
threshold = 0.5
`

func newSite(t *testing.T, backend testutil.Backend, options dialects.Options) *site {
	s := &site{T: t, Options: options, backend: backend, hook: notifytest.Start(t, "webhook"), model: judgetest.New(t)}
	s.write("assay.toml", s.settings())
	return s
}

func onDuckDB(t *testing.T) *site {
	t.Parallel()
	return newSite(t, testutil.DuckDB, testutil.DuckDB.New(t))
}

func (s *site) settings() string {
	return s.hook.TOML("hook") + s.model.Settings("default") + fmt.Sprintf(`[agents.support]
query = "select 't' as trace_id, 's' as span_id, 'no' as output, '%s' as start_time"
`, time.Now().Add(-80*time.Minute).UTC().Format(time.RFC3339))
}

func (s *site) write(name, text string) {
	must(s.T, os.MkdirAll(filepath.Join(s.Dir, "monitors"), 0o755))
	must(s.T, os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o600))
}

func (s *site) scheduler() *Scheduler {
	p, err := config.Load(config.Options{Dir: s.Dir, WarehouseURL: s.URL})
	must(s.T, err)
	must(s.T, p.Problems().Err())
	driver := servicetest.Drivers[s.backend.Name]
	driver.OpenWarehouse = func(ctx context.Context, _ dialects.Options) (dialects.Warehouse, error) {
		if s.down.Load() {
			return nil, errors.New("connection refused")
		}
		return s.backend.Open(ctx, s.Options)
	}
	scheduler := New(Options{Project: p, Service: servicetest.New(s, service.Options{
		Drivers: dialects.Drivers{s.backend.Name: driver},
		Clock:   s.clock,
		Log:     logs.New(s, logs.Options{Mask: p.Mask, Timed: true}),
	})})
	s.Cleanup(scheduler.Close)
	return scheduler
}

// Write takes a line of the log.
func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, string(line))
	return len(line), nil
}

// stopClock has time pass only when the test says so.
func (s *site) stopClock() *clockwork.FakeClock {
	clock := clockwork.NewFakeClockAt(time.Now())
	s.clock = clock
	return clock
}

func (s *site) serve() *Scheduler {
	scheduler := s.scheduler()
	go scheduler.Run(s.Context())
	return scheduler
}

func (s *site) logged(part string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Count(strings.Join(s.log, "\n"), part)
}

func (s *site) until(what string, happened func() bool) {
	s.Helper()
	for start := time.Now(); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.Fatalf("gave up waiting until %s; the log:\n%s", what, strings.Join(s.log, "\n"))
		}
	}
}

func (s *site) untilLogged(part string, times int) {
	s.Helper()
	s.until("the log has "+part, func() bool { return s.logged(part) >= times })
}

func (s *site) untilTold(titles ...string) {
	s.Helper()
	s.until(fmt.Sprint("the channel has heard exactly ", titles), func() bool {
		return slices.EqualFunc(s.hook.Accepted(), titles, func(r notifytest.Request, title string) bool { return gjson.Get(r.Body, "title").Str == title })
	})
}

func TestDueMeansNoCompletedRunSinceTheLatestTick(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := newSite(t, backend, backend.New(t))
		st := backend.Store(t)
		now := time.Date(2026, 3, 2, 12, 30, 0, 0, time.UTC)
		for name, run := range map[string]struct {
			status string
			ago    time.Duration
		}{
			"done": {results.RunOK, 5 * time.Minute}, "on-the-tick": {results.RunOK, 10 * time.Minute}, "at-budget": {results.RunAtBudget, 0},
			"before": {results.RunOK, 11 * time.Minute}, "long-ago": {results.RunOK, 900 * time.Hour}, "future": {results.RunOK, -time.Hour},
			"failed": {results.RunFailed, 0}, "killed": {results.RunRunning, 0}, "skipped": {results.RunSkipped, 0},
		} {
			s.write("monitors/"+name+".toml", "schedule = '20 * * * *'"+jsonMonitor)
			must(t, st.AddRun(t.Context(), results.Run{RunID: name, Monitor: name, Status: run.status, StartedAt: now, AsOf: now.Add(-run.ago)}))
		}
		s.write("monitors/manual.toml", jsonMonitor)
		s.write("monitors/new.toml", "schedule = '@yearly'"+jsonMonitor)
		p := s.scheduler().Project()
		due, err := servicetest.Session(t, p, st).Due(t.Context(), p.Monitors, now, 0)
		must(t, err)
		var names []string
		for _, m := range due {
			names = append(names, m.Name)
		}
		if got := strings.Join(names, " "); got != "before failed future killed long-ago new skipped" {
			t.Errorf("due: %s", got)
		}
	})
}

func TestItCatchesUpOnceAndThenFollowsTheTicks(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	s := onDuckDB(t)
	s.write("monitors/yearly.toml", "schedule = '@yearly'"+jsonMonitor)
	first := s.serve()
	s.untilTold("yearly: broken")
	s.untilLogged("yearly: ok", 1)
	first.Close()

	s.write("monitors/often.toml", "schedule = '@every 1s'"+jsonMonitor)
	s.write("monitors/manual.toml", jsonMonitor)
	second := s.serve()
	s.untilLogged("often: ok", 3)
	s.untilTold("yearly: broken", "often: broken")
	if s.logged("yearly:") != 1 || s.logged("manual:") != 0 {
		t.Errorf("ran what was not due: %q", s.log)
	}
	if next := second.NextRun("yearly"); next.YearDay() != 1 || !next.After(time.Now()) || !second.NextRun("manual").IsZero() {
		t.Errorf("the next run is at %v", next)
	}
}

func TestABrokenEditKeepsTheLastGoodVersion(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	s := onDuckDB(t)
	s.write("monitors/file.toml", "name = 'named'\ndescription = 'first'"+jsonMonitor)
	scheduler := s.serve()
	description := func() string {
		if m, err := scheduler.Project().Monitor("named"); err == nil {
			return m.Description
		}
		return "gone"
	}
	s.write("monitors/file.toml", "name = 'named")
	s.untilLogged("monitors/file.toml: line 1", 1)
	if description() != "first" || len(scheduler.Problems()) != 1 {
		t.Fatal(description(), scheduler.Problems())
	}
	s.write("monitors/file.toml", "name = 'named'\ndescription = 'second'\nschedule = '@yearly'"+jsonMonitor)
	s.untilLogged("named: ok", 1)

	s.write("assay.toml", "[chanels.hook]")
	s.untilLogged(`did you mean "channels"`, 1)
	if description() != "second" || scheduler.Project().Settings.Channels["hook"] == nil {
		t.Fatal("the settings were lost")
	}
	s.write("assay.toml", s.settings())
	must(t, os.Remove(filepath.Join(s.Dir, "monitors", "file.toml")))
	s.until("the monitor is gone", func() bool { return description() == "gone" && len(scheduler.Problems()) == 0 })
}

func TestAServerClosesWhatADeletedMonitorLeftOpen(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	s := onDuckDB(t)
	clock := s.stopClock()
	s.write("monitors/gone.toml", "schedule = '@daily'"+jsonMonitor)
	s.write("monitors/kept.toml", jsonMonitor)
	scheduler := s.serve()
	s.untilTold("gone: broken")
	s.untilLogged("gone: ok", 1)
	must(t, os.Remove(filepath.Join(s.Dir, "monitors", "gone.toml")))
	s.until("the monitor is gone", func() bool {
		_, running := scheduler.Progress("gone")
		return len(scheduler.Project().Monitors) == 1 && !running
	})
	clock.Advance(48 * time.Hour)
	s.until("the end is told", func() bool {
		clock.Advance(time.Second)
		return len(s.hook.Accepted()) > 1
	})
	s.untilTold("gone: broken", "Retired: gone: broken")
}

func TestAFailedRunIsTriedAgainSoonAndThenAtItsTick(t *testing.T) {
	s := onDuckDB(t)
	clock := s.stopClock()
	s.write("assay.toml", s.hook.TOML("hook")+"[agents.support]\ntable = 'absent'")
	s.write("monitors/m.toml", "schedule = '@yearly'"+jsonMonitor)
	scheduler := s.scheduler()
	scheduler.dispatchReached()
	for i, delay := range retryDelays {
		s.untilLogged("m: failed", i+1)
		s.until(fmt.Sprint("the next try is in ", delay), func() bool { return scheduler.NextRun("m").Equal(clock.Now().Add(delay)) })
		clock.Advance(delay)
		s.until("it is tried again", func() bool {
			scheduler.dispatchReached()
			return s.logged("m: failed") > i+1
		})
	}
	s.untilLogged("m: failed", len(retryDelays)+1)
	if next := scheduler.NextRun("m"); next.YearDay() != 1 {
		t.Errorf("after every retry, the next run is at %v", next)
	}
}

func TestAnEditedTemplateIsReloaded(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	s := onDuckDB(t)
	s.write("tone.toml", "prompt = 'Polite? {{output}}'\nscale = [1, 5]")
	s.write("monitors/m.toml", jsonMonitor+"[[judge]]\nname = 'tone'\ntemplate = 'tone.toml'")
	scheduler := s.serve()
	fingerprint := func() string { return scheduler.Project().Monitors[0].PreparedJudges()[0].Fingerprint() }
	for _, word := range []string{"Kind", "Cheerful"} {
		before := fingerprint()
		s.write("tone.toml", "prompt = '"+word+"? {{output}}'\nscale = [1, 5]")
		s.until("the judge changes", func() bool { return fingerprint() != before })
	}
}

func TestOneRunAtATimeAndStoppingInterruptsIt(t *testing.T) {
	s := onDuckDB(t)
	s.write("monitors/m.toml", jsonMonitor+"[[judge]]\nname = 'helpful'\nprompt = '{{output}}'\nscale = [1, 5]")
	s.model.Script(func(call judgetest.Call) judgetest.Response { <-call.Gone; return judgetest.Response{} })
	scheduler := s.scheduler()
	runID, err := scheduler.Start("m")
	must(t, err)
	s.until("the judge is called", func() bool { return len(s.model.Calls()) > 0 })
	if again, err := scheduler.Start("m"); again != runID || !errors.Is(err, ErrRunning) {
		t.Errorf("a second start gave %q, %v", again, err)
	}
	if activity, active := scheduler.Progress("m"); !active || activity.RunID != runID || activity.Buckets == 0 {
		t.Errorf("the progress is %+v", activity)
	}
	scheduler.Close()
	if activity, active := scheduler.Progress("m"); active || activity.Last.Status != results.RunInterrupted || !errors.Is(activity.LastError, ErrStopping) {
		t.Errorf("after stopping, the activity is %+v", activity)
	}
	if _, err := scheduler.Start("m"); !errors.Is(err, ErrStopping) {
		t.Errorf("a start after stopping gave %v", err)
	}
}

func TestAFailedMessageIsTriedAgainWithNoRun(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	s := onDuckDB(t)
	s.write("monitors/m.toml", "schedule = '@yearly'"+jsonMonitor)
	s.hook.Fail(404)
	s.serve()
	s.untilLogged("outbox: channel hook: it answered 404", 1)
	s.hook.Intercept(nil)
	s.untilTold("m: broken")
	s.untilLogged("outbox: no more errors", 1)
	s.untilLogged("alerts_opened=1 alerts_resolved=0", 1)
}

func TestAWarehouseOutageIsToldOnceForAllMonitors(t *testing.T) {
	s := onDuckDB(t)
	for _, name := range []string{"a", "b"} {
		s.write("monitors/"+name+".toml", "schedule = '@yearly'"+strings.Split(jsonMonitor, "[[alert]]")[0])
	}
	s.down.Store(true)
	clock := s.stopClock()
	scheduler := s.scheduler()
	var failures atomic.Int64
	scheduler.Observe(func(_ context.Context, session *service.Session, _ *runner.Report) {
		if session == nil {
			failures.Add(1)
		}
	})
	go scheduler.Run(t.Context())
	s.until("it has tried twice", func() bool {
		clock.Advance(time.Second)
		return failures.Load() >= 4
	})
	if len(s.hook.Accepted()) > 0 {
		t.Error("a short outage was told")
	}
	s.until("the outage is told", func() bool {
		clock.Advance(time.Minute)
		return len(s.hook.Accepted()) > 0
	})
	s.untilTold("Assay cannot use its warehouse")
	s.down.Store(false)
	s.until("the end is told", func() bool {
		clock.Advance(time.Second)
		return len(s.hook.Accepted()) > 1
	})
	s.untilTold("Assay cannot use its warehouse", "Resolved: Assay cannot use its warehouse")
	s.untilLogged(": ok", 2)
}

func TestAnIdleServerSendsSnowflakeNothing(t *testing.T) {
	t.Parallel()
	account := snowflaketest.NewAccount(t)
	s := newSite(t, testutil.Snowflake, dialects.Options{URL: account.URL(), Schema: "assay", Dir: t.TempDir()})
	s.write("monitors/m.toml", "schedule = '@yearly'"+jsonMonitor)
	s.hook.Fail(404)
	s.serve()
	s.untilLogged("m: ok", 1)
	s.untilLogged("the message stays in the outbox", 1)
	time.Sleep(time.Second)
	if len(account.TakeHistory().Statements) == 0 {
		t.Fatal("the run left no history")
	}
	s.write("monitors/m.toml", "schedule = '@yearly'\npriority = 'P1'"+jsonMonitor)
	time.Sleep(6 * time.Second) // past the first retry of the message
	if sent := account.TakeHistory().Statements; len(sent) > 0 {
		t.Errorf("sent while idle: %v", sent)
	}
}
