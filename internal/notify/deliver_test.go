package notify

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

// office is a monitor that notifies a webhook and PagerDuty.
type office struct {
	*testing.T
	Sender
	origin      Origin
	hook, pager *notifytest.Service
}

func newOffice(t *testing.T, backend testutil.Backend) office {
	hook := notifytest.Start(t, "webhook")
	pager := notifytest.Start(t, "pagerduty")
	o := origin(t, hook.TOML("hook")+pager.TOML("pager")+"[audiences]\noncall = ['hook', 'pager']", "notify = ['oncall', 'hook']\nnotify_failures = true")
	return office{t, Sender{Store: backend.Store(t), Settings: o.Settings}, o, hook, pager}
}

func (o office) queue(changes ...alert.Change) {
	o.Helper()
	must(o, o.Store.Transact(o.Context(), func(tx *store.Tx) error { return QueueAlerts(o.Context(), tx, o.origin, changes, noon) }))
}

func (o office) deliver() (time.Duration, string) {
	again, err := o.Deliver(o.Context())
	return again, fmt.Sprint(err)
}

func (o office) set(assignment string) {
	must(o, o.Store.Database().Exec(o.Context(), "update "+o.Store.Schema+".outbox set "+assignment))
}

func fields(service *notifytest.Service, path string) []string {
	var values []string
	for _, request := range service.Accepted() {
		values = append(values, gjson.Get(request.Body, path).String())
	}
	return values
}

func (o office) expect(service *notifytest.Service, path string, want ...string) {
	o.Helper()
	if got := fields(service, path); !slices.Equal(got, want) {
		o.Fatalf("%s got %q, want %q", service.Type, got, want)
	}
}

func TestOneMessageAConditionAndOneIncident(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		o := newOffice(t, backend)
		unsent := opened("low", "old")
		awkward := opened("low", "b")
		unsent.Send = false
		awkward.Summary = `it's 100% \n "odd"? 😀`
		o.queue(opened("low", "a"), awkward, unsent)
		o.queue(opened("low", "a"), resolved("low", "old"))
		o.queue(resolved("low", "a"))
		o.queue(resolved("low", "b"), opened("low", "c"))
		if again, err := o.deliver(); again != 0 || err != "<nil>" {
			t.Fatal(again, err)
		}
		o.deliver()
		o.expect(o.hook, "title", "quality: low (2 alerts)", "Partly resolved: quality: low", "Resolved: quality: low", "quality: low")
		o.expect(o.hook, "data.alerts.1.summary", string(awkward.Summary), "", "", "")
		o.expect(o.pager, "event_action", "trigger", "resolve", "trigger")
		if keys := fields(o.pager, "dedup_key"); keys[0] != keys[1] || keys[1] == keys[2] {
			t.Errorf("the incidents are %q", keys)
		}
	})
}

func TestAFurtherFallIsNotAnnouncedAsAResolve(t *testing.T) {
	t.Parallel()
	o := newOffice(t, testutil.DuckDB)
	superseded := resolved("low", "a")
	superseded.Resolution = results.ResolvedByWorsening
	o.queue(opened("low", "a"))
	o.queue(superseded, opened("low", "b"))
	o.origin.Monitor.Notify = nil // those who heard it open still hear it end
	o.queue(resolved("low", "b"))
	o.deliver()
	o.expect(o.pager, "event_action", "trigger", "trigger", "resolve")
	if keys := fields(o.pager, "dedup_key"); len(slices.Compact(keys)) != 1 {
		t.Errorf("the incidents are %q", keys)
	}
}

func TestARunnerThatLacksAChannelLeavesItsResolveToOneThatHasIt(t *testing.T) {
	t.Parallel()
	o := newOffice(t, testutil.DuckDB)
	o.queue(opened("low", "a"))
	o.deliver()
	laptop := o
	laptop.origin = origin(t, o.hook.TOML("hook"), "")
	laptop.Settings = laptop.origin.Settings
	laptop.queue(resolved("low", "a"))
	laptop.deliver()
	o.deliver()
	o.expect(o.pager, "event_action", "trigger", "resolve")
}

func TestADeadChannelDelaysNothingAndLosesNothing(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		o := newOffice(t, backend)
		o.queue(opened("low", "a"))
		o.queue(resolved("low", "a"))
		var ids sync.Map
		o.hook.Intercept(func(w http.ResponseWriter, r notifytest.Request) bool {
			ids.Store(r.Header.Get("Webhook-Id"), true)
			for start := time.Now(); len(o.pager.Accepted()) < 2 && time.Since(start) < attemptTimeout; {
				time.Sleep(5 * time.Millisecond)
			}
			w.WriteHeader(http.StatusBadGateway)
			return true
		})
		again, err := o.deliver()
		contains(t, err, "channel hook: it answered 502 Bad Gateway; the message stays in the outbox")
		if again != firstRetry {
			t.Errorf("again in %v", again)
		}
		o.expect(o.pager, "event_action", "trigger", "resolve")
		o.hook.Intercept(nil)
		o.set("retry_at = " + o.Store.Warehouse.AddTime(o.Store.Warehouse.Now(), time.Hour))
		o.BackOff = true
		o.deliver()
		o.expect(o.hook, "type")
		o.BackOff = false
		o.deliver()
		o.expect(o.hook, "type", AlertOpened, AlertResolved)
		if _, same := ids.Load(fields(o.hook, "data.id")[0]); !same {
			t.Error("the message changed its id")
		}
	})
}

func TestManyCouriersSendEachMessageOnceAndInOrder(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		o := newOffice(t, backend)
		o.origin.Monitor.Notify = []string{"hook"}
		var want []string
		var senders sync.WaitGroup
		for i := range 4 {
			id := fmt.Sprint("a", i)
			for _, change := range []alert.Change{opened("low", id), resolved("low", id)} {
				o.queue(change)
				want = append(want, fmt.Sprintf(`["alert.%s",%q]`, change.Event, id))
				for range 3 {
					senders.Go(func() { o.deliver() })
				}
			}
		}
		senders.Wait()
		o.expect(o.hook, "[type,data.alerts.0.alert_id]", want...)
	})
}

func TestADeadRunnersClaimHoldsTheResolveBackUntilItEnds(t *testing.T) {
	t.Parallel()
	o := newOffice(t, testutil.DuckDB)
	o.origin.Monitor.Notify = []string{"hook"}
	o.queue(opened("low", "a"))
	o.queue(resolved("low", "a"))
	waiting, _ := o.Store.Undelivered(t.Context())
	if claimed, err := o.Store.ClaimMessage(t.Context(), &waiting[0], claimTime); !claimed {
		t.Fatal(err)
	}
	if again, _ := o.deliver(); again <= 0 || again > claimTime {
		t.Errorf("again in %v", again)
	}
	o.expect(o.hook, "type")
	o.set("held_until = " + o.Store.Warehouse.Now())
	o.deliver()
	o.expect(o.hook, "type", AlertOpened, AlertResolved)
}

func TestARefusedMessageHoldsBackOnlyItsOwnTopic(t *testing.T) {
	t.Parallel()
	o := newOffice(t, testutil.DuckDB)
	o.hook.Intercept(func(w http.ResponseWriter, r notifytest.Request) bool {
		refuse := gjson.Get(r.Body, "title").Str == "quality: bad"
		if refuse {
			w.WriteHeader(http.StatusBadRequest)
		}
		return refuse
	})
	o.queue(opened("bad", "a"))
	o.queue(resolved("bad", "a"), opened("good", "b"))
	o.deliver()
	o.deliver()
	o.expect(o.hook, "title", "quality: good")
	o.set("created_at = " + o.Store.Warehouse.AddTime("created_at", -refusalPatience))
	_, err := o.deliver()
	contains(t, err, "abandoned")
	o.expect(o.hook, "title", "quality: good", "Resolved: quality: bad")
}

func TestRetryAfterIsKept(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	t.Parallel()
	o := newOffice(t, testutil.DuckDB)
	var requests atomic.Int64
	o.pager.Intercept(func(w http.ResponseWriter, _ notifytest.Request) bool {
		w.Header().Set("Retry-After", map[int64]string{1: "1", 2: "600"}[requests.Add(1)])
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	o.hook.Fail(http.StatusGone)
	o.queue(opened("low", "a"))
	start := time.Now()
	_, err := o.deliver()
	contains(t, err, "410 Gone; the message is abandoned")
	if waited := time.Since(start); waited < time.Second {
		t.Errorf("tried again after %v", waited)
	}
	if again, _ := o.deliver(); requests.Load() != 2 || again < 9*time.Minute {
		t.Errorf("%d requests, and again in %v", requests.Load(), again)
	}
}
