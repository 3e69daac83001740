//go:build fault

package fault

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

func setting(name string, otherwise int) int {
	if value, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return value
	}
	return otherwise
}

// TestFaults runs a monitor once a simulated hour, with a fault in every
// round. The seed fixes the data and the faults; the machine adds their timing.
func TestFaults(t *testing.T) {
	rounds := setting("ASSAY_FAULT_ROUNDS", 16)
	seed := setting("ASSAY_FAULT_SEED", 1)
	eachServer(t, func(t *testing.T, backend testutil.Backend) {
		w := newWorld(t, backend, rand.New(rand.NewPCG(uint64(seed), 0)))
		traffic := newTraffic(w.random, rounds)
		w.play(traffic)
		w.checkResults(traffic)
		w.checkMessages(traffic)
		w.checkSpending()
		t.Logf("seed %d: %d rounds, %d processes, %d regressions, %d judge calls; faults that struck a live process: %v",
			seed, rounds, len(w.runners), len(traffic.regressions), len(w.judge.paid()), w.struck)
	})
}

const callsPerRun = 18 // less than a backlog needs, so that runs do meet it

// world is a project under faults.
type world struct {
	*site
	random   *rand.Rand
	postgres *testutil.PostgresServer // nil on DuckDB
	judge    *ledger
	hook     *notifytest.Service

	now     time.Time
	usual   time.Duration // how long the last undisturbed run took
	runners map[string]*runner
	struck  map[string]int
}

type runner struct {
	*process
	// maimed is set if it may have been unable to record what it paid for or sent.
	maimed bool
}

func newWorld(t *testing.T, backend testutil.Backend, random *rand.Rand) *world {
	w := &world{
		site: newSite(t, backend), random: random, judge: startLedger(t), hook: notifytest.Start(t, "webhook"),
		runners: map[string]*runner{}, struck: map[string]int{},
	}
	if backend.Name == "postgres" {
		server, err := testutil.StartPostgres("fsync=off") // its processes crash, but never the machine
		if errors.Is(err, testutil.ErrNoPostgres) {
			testenv.Missing(t, "Postgres")
		}
		must(t, err)
		t.Cleanup(server.Remove)
		w.postgres = server
		w.URL = server.URL
		w.sql("create function full_disk() returns trigger language plpgsql as 'begin raise disk_full; end'")
	}
	w.createSource()
	w.write("assay.toml", agentTable+w.judge.toml("${PAYER}")+w.hook.TOML("hook")+fmt.Sprintf("[budget]\ncalls_per_run = %d", callsPerRun))
	w.write("monitors/m.toml", "notify = ['hook']\nnotify_failures = true"+monitorTables)
	return w
}

type fault struct {
	name string
	// strike returns false if the runner had finished before the fault came.
	strike func(*world) bool
}

func (w *world) play(traffic traffic) {
	faults := []fault{
		{"kill -9", (*world).kill}, {"kill -9", (*world).kill}, {"SIGTERM", (*world).terminate}, {"pause", (*world).pause},
		{"three runners", (*world).crowd}, {"full disk", (*world).fillDisk},
		{"judge outage", (*world).failJudge}, {"channel outage", (*world).failChannel},
	}
	if w.postgres != nil {
		faults = append(faults, fault{"Postgres crash", (*world).crash})
	}
	var order []int
	for hour, rows := range traffic.arrivals {
		if len(order) == 0 {
			order = w.random.Perm(len(faults))
		}
		w.insert(rows)
		w.now = hourStart(hour + 1).Add(20 * time.Minute)
		if hour == 0 {
			w.recover()
			continue
		}
		if f := faults[order[0]]; f.strike(w) {
			w.struck[f.name]++
		}
		// Faults pile up on each other's leavings, but not for as long as a regression lasts.
		order = order[1:]
		if hour%(shortestSpell-1) == 0 || hour == len(traffic.arrivals)-1 {
			w.recover()
		}
	}
}

func (w *world) run(how launch) *runner {
	payer := fmt.Sprint("runner-", len(w.runners))
	how.variables = append(how.variables, "PAYER="+payer)
	w.runners[payer] = &runner{process: w.start(how, "run", "--now", w.now.Format(time.RFC3339))}
	return w.runners[payer]
}

const (
	failed   = 1
	atBudget = 4
	killed   = -1
)

// expect waits for a runner, which may succeed, stop at its budget, or end with a further status.
func (w *world) expect(r *runner, further ...int) int {
	w.t.Helper()
	status := r.wait()
	if status != 0 && status != atBudget && !slices.Contains(further, status) {
		w.t.Fatalf("at %s, status %d:\n%s", w.now.Format(time.RFC3339), status, r)
	}
	return status
}

// recover runs undisturbed until nothing is left to do. Since no runner is
// alive, the half minute of a dead one's claim on a message is skipped.
func (w *world) recover() {
	if w.usual > 0 {
		w.sql("update assay.outbox set held_until = created_at")
	}
	for range 10 {
		start := time.Now()
		status := w.expect(w.run(launch{}))
		w.usual = time.Since(start)
		if status == 0 {
			return
		}
	}
	w.t.Fatal("runs keep stopping at the budget")
}

// runUntilSomeMoment starts a runner, and returns at a random time, or after a
// judge call, or as a message arrives: the moments at which there is most to lose.
func (w *world) runUntilSomeMoment() *runner {
	reached := make(chan struct{})
	signal := sync.OnceFunc(func() { close(reached) })
	var calls atomic.Int64
	wait := time.Duration(w.random.Float64() * float64(w.usual))
	nth := 1 + w.random.Int64N(10)
	if w.random.IntN(2) == 0 {
		wait = time.Duration(w.random.Float64() * float64(w.usual) / 4)
		w.judge.intercept(func() int {
			if calls.Add(1) == nth {
				time.AfterFunc(wait, signal)
			}
			return 0
		})
	} else {
		time.AfterFunc(wait, signal)
	}
	w.hook.Intercept(func(http.ResponseWriter, notifytest.Request) bool {
		signal()
		time.Sleep(50 * time.Millisecond)
		return false
	})
	r := w.run(launch{})
	select {
	case <-reached:
	case <-r.done:
	}
	w.judge.intercept(nil)
	w.hook.Intercept(nil)
	return r
}

func (w *world) kill() bool { return w.stop(syscall.SIGKILL) }

func (w *world) terminate() bool { return w.stop(syscall.SIGTERM) }

// stop maims with either signal: even a clean stop drops the judge calls in flight.
func (w *world) stop(signal syscall.Signal) bool {
	r := w.runUntilSomeMoment()
	r.maimed = r.signal(signal)
	w.expect(r, killed, failed)
	return r.maimed
}

// pause stops a runner while another comes. On Postgres its lease is made to
// run out, which a runner paused inside a transaction prevents until it wakes.
func (w *world) pause() bool {
	sleeper := w.runUntilSomeMoment()
	sleeper.maimed = sleeper.signal(syscall.SIGSTOP)
	wait := w.usual
	if w.postgres != nil {
		ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
		defer cancel()
		if _, err := w.query(ctx, "update assay.leases set expires_at = now() where run_id is not null"); err == nil {
			wait = 5 * w.usual
		}
	}
	successor := w.run(launch{})
	successor.endsWithin(wait)
	sleeper.signal(syscall.SIGCONT)
	w.expect(successor, failed)
	w.expect(sleeper, failed)
	return sleeper.maimed
}

func (w *world) crowd() bool {
	for _, r := range []*runner{w.run(launch{}), w.run(launch{}), w.run(launch{})} {
		w.expect(r)
	}
	return true
}

func (w *world) crash() bool {
	r := w.runUntilSomeMoment()
	// The runner is held still, since pg_ctl takes longer to start than a run to end.
	r.maimed = r.signal(syscall.SIGSTOP)
	must(w.t, w.postgres.Crash())
	r.signal(syscall.SIGCONT)
	w.expect(r, failed)
	return r.maimed
}

// fillDisk limits the size of the runner's files on DuckDB. On Postgres, writes
// to one table fail with the server's own error for a full disk.
func (w *world) fillDisk() bool {
	var how launch
	if w.postgres == nil {
		how.fileBlocks = 1 << w.random.IntN(8)
	} else {
		tables := strings.Fields("verdicts scores metrics segment_metrics buckets runs alerts outbox leases")
		table := tables[w.random.IntN(len(tables))]
		w.sql("create trigger full_disk before insert or update on assay.%s for each row execute function full_disk()", table)
		defer w.sql("drop trigger full_disk on assay.%s", table)
	}
	r := w.run(how)
	r.maimed = true
	return w.expect(r, failed) == failed
}

// failJudge is a key that stops working, or a short spell of errors, in the middle of a run.
func (w *world) failJudge() bool {
	status := []int{http.StatusUnauthorized, http.StatusServiceUnavailable, http.StatusTooManyRequests}[w.random.IntN(3)]
	from := w.random.Int64N(6)
	var calls atomic.Int64
	w.judge.intercept(func() int {
		if call := calls.Add(1); call > from && (status == http.StatusUnauthorized || call <= from+concurrency) {
			return status
		}
		return 0
	})
	defer w.judge.intercept(nil)
	r := w.run(launch{})
	r.maimed = status == http.StatusUnauthorized // the calls in flight are dropped
	w.expect(r, failed)
	return calls.Load() > from
}

// failChannel also loses the judge, so that there is sure to be a message to send.
func (w *world) failChannel() bool {
	w.hook.Fail([]int{http.StatusNotFound, http.StatusBadGateway}[w.random.IntN(2)])
	defer w.hook.Intercept(nil)
	w.judge.intercept(func() int { return http.StatusUnauthorized })
	w.expect(w.run(launch{}), failed)
	w.judge.intercept(nil)
	r := w.run(launch{})
	w.expect(r)
	return strings.Contains(r.String(), "stays in the outbox")
}
