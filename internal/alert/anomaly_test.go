package alert

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil/testenv"
)

const anomalous = "metric = 'pass_rate', op = 'anomalous'"

// learnt is a world with ten healthy days behind it.
func learnt(t *testing.T, keys string) *world {
	w := newWorld(t, anomalous+keys)
	w.publishPattern(0, "*", strings.Repeat(".", 240))
	w.run()
	return w
}

func TestSuddenDrop(t *testing.T) {
	t.Parallel()
	w := learnt(t, "")
	w.hourly(240, "*", "xx")
	if a := w.alerts[0]; a.Kind != results.KindSudden || !strings.HasPrefix(string(a.Summary), "The pass rate of ok fell to 50% over 2 hours; 95% was expected (") {
		t.Errorf("%s: %s", a.Kind, a.Summary)
	}
	w.hourly(242, "*", strings.Repeat(".", 30))
	w.expect(t, "240-241 recovered", "opened * at 240", "resolved * at 242")
}

func TestNewLevelStaysOpenUntilItRecovers(t *testing.T) {
	t.Parallel()
	w := learnt(t, ", direction = 'both'")
	w.hourly(240, "*", strings.Repeat("x", 40))
	if a := w.alerts[0]; a.Kind != results.KindNewLevel || a.Summary != "The pass rate of ok is at a new level: it fell from 95% to 50% and has stayed there." {
		t.Errorf("%s: %s", a.Kind, a.Summary)
	}
	w.expect(t, "240-279 open", "opened * at 240")
	w.hourly(280, "*", "...x")
	w.expect(t, "240-279 recovered, 283-283 open", "opened * at 240", "resolved * at 280", "opened * at 283")
}

func TestNewLevelOutlivesTheDetectorsMemory(t *testing.T) {
	t.Parallel()
	w := learnt(t, "")
	for day := range 40 {
		w.publishPattern(240+24*day, "*", strings.Repeat("x", 24))
		w.run()
	}
	w.hourly(1200, "*", "..")
	w.expect(t, "240-1199 recovered", "opened * at 263", "resolved * at 1200")
}

func TestNewLevelThatFallsFurtherIsNews(t *testing.T) {
	t.Parallel()
	w := learnt(t, "")
	w.hourly(240, "*", strings.Repeat("x", 40))
	w.publish(280, map[string]results.Reading{"*": passes(2, 100)})
	w.run()
	w.expect(t, "240-279 superseded, 280-280 open", "opened * at 240", "opened * at 280", "resolved * at 280")
}

func TestResolvingAcceptsALevel(t *testing.T) {
	t.Parallel()
	w := learnt(t, "")
	w.hourly(240, "*", "xx")
	w.alerts[0].Resolve(results.ResolvedByPerson, w.now)
	w.hourly(242, "*", strings.Repeat("x", 60))
	w.expect(t, "240-263 manual", "opened * at 240")
}

func TestOnlyTheWorseDirectionByDefault(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{"": "", ", direction = 'up'": "100-109 open", ", direction = 'both'": "100-109 open"} {
		w := newWorld(t, anomalous+keys)
		w.publishPattern(0, "*", strings.Repeat("x", 100)+strings.Repeat(".", 10))
		w.run()
		if w.record() != want {
			t.Errorf("%q: %q, want %q", keys, w.record(), want)
		}
	}
}

func TestNewSegmentIsLearning(t *testing.T) {
	t.Parallel()
	w := learnt(t, "")
	w.hourly(240, "model=new", "x.x")
	w.expect(t, "")
	if states := w.expectations["c0"]; states[242]["model=new"] != "learning" || states[239]["model=new"] != "" {
		t.Errorf("states %v and %v", states[242], states[239])
	}
}

func TestNewConditionLearnsFromStoredHistory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publishPattern(0, "*", strings.Repeat(".", 100)+strings.Repeat("x", 50))
	w.run()
	w.define("v1", anomalous)
	w.run()
	w.expect(t, "100-149 open", "opened * at 149")
}

// Hourly runs, each of which tests the last few buckets again, end as one run over everything does.
func TestHourlyRunsEqualOneRun(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	found := 0
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 7))
		keys := fmt.Sprintf("%s, direction = 'both', for = %d", anomalous, 1+seed%2)
		whole := newWorld(t, keys)
		hourly := newWorld(t, keys)
		rate := 0.85
		for i := range 400 {
			if i > 120 && random.IntN(30) == 0 {
				rate = []float64{0.85, 0.85, 0.85, 0.75, 0.6, 0.2}[random.IntN(6)]
			}
			reading := passes(0, 1)
			for passed, n := 0, 1; n <= 80; n++ {
				if random.Float64() < rate {
					passed++
				}
				reading = passes(passed, n)
			}
			for _, w := range []*world{whole, hourly} {
				w.publish(i, map[string]results.Reading{"*": reading})
			}
			hourly.untested = hour(max(0, i-random.IntN(4)))
			hourly.run()
		}
		whole.run()
		found += len(whole.alerts)
		if hourly.record() != whole.record() || !reflect.DeepEqual(hourly.expectations, whole.expectations) {
			t.Errorf("seed %d: %q, want %q", seed, hourly.record(), whole.record())
		}
	}
	if found < 20 {
		t.Errorf("only %d alerts were compared", found)
	}
}
