package explain

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/monitors"
)

// incident makes up units, with 20 decoy attributes and one called cause.
type incident struct {
	random           *rand.Rand
	baseline, alerts int
	// draw gives a unit's value of cause, and its chance of passing.
	draw func(inAlert bool) (string, float64)
}

func (in incident) explain() []Cause {
	// Decoys have 2 to 12 uneven values. A third of them always did better or worse, and a third change their mix.
	units := newTable(&monitors.Monitor{Scope: monitors.ScopeTrace}, "ok")
	for place := range in.baseline + in.alerts {
		inAlert := place >= in.baseline
		cause, chance := in.draw(inAlert)
		attributes := fmt.Appendf(nil, `{"request_id":"r%d","cause":%q`, place, cause)
		for decoy := range 20 {
			skew := 1.5
			if inAlert && decoy%3 == 1 {
				skew = 0.8
			}
			value := int(math.Pow(in.random.Float64(), skew) * float64(2+decoy/2))
			attributes = fmt.Appendf(attributes, `,"decoy%d":"v%d"`, decoy, value)
			if decoy%3 == 0 && value == 1 {
				chance -= 0.02
			}
		}
		u := store.ComparedUnit{InAlert: inAlert, UnitID: fmt.Sprint(place), Weight: float64(1 + place%3)}
		if in.random.Float64() < chance {
			u.Outcome = 1
		}
		units.addUnit(u, u.UnitID)
		units.addSpan(&source.SpanSummary{TraceID: u.UnitID, Attributes: results.Text(attributes) + "}"})
	}
	all, values := units.tally()
	causes, _ := rank(comparison{all: all}, values)
	return causes
}

// planted gives a value to a share of the units, before and during, which pass at their own rate during.
func planted(random *rand.Rand, shares, rates [2]float64) func(bool) (string, float64) {
	return func(inAlert bool) (string, float64) {
		period := before
		if inAlert {
			period = during
		}
		if random.Float64() < shares[period] {
			return "bad", rates[period]
		}
		return fmt.Sprint("fine", random.IntN(2)), 0.93
	}
}

func TestPlantedCausesAmongDecoys(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	const incidents = 40
	source := rand.NewPCG(0, 0)
	random := rand.New(source)
	for kind, draw := range map[string]func(bool) (string, float64){
		Quality: planted(random, [2]float64{0.3, 0.3}, [2]float64{0.93, 0.55}),
		Mix:     planted(random, [2]float64{0.1, 0.45}, [2]float64{0.6, 0.6}),
		New:     planted(random, [2]float64{0, 0.35}, [2]float64{0, 0.6}),
	} {
		first := 0
		source.Seed(3, 4)
		for range incidents {
			causes := incident{random, 1000, 400, draw}.explain()
			if len(causes) > 0 && causes[0].Field == "attributes.cause" && causes[0].Value == "bad" && causes[0].Kind == kind {
				first++
			}
		}
		t.Logf("%s: first, and of the right kind, in %d of %d", kind, first, incidents)
		if first < incidents*9/10 {
			t.Errorf("%s is found too seldom", kind)
		}
	}
}

func TestNoCauseIsNamedForAnEvenDrop(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	const incidents = 100
	random := rand.New(rand.NewPCG(5, 6))
	named := 0
	for i := range incidents {
		even := func(inAlert bool) (string, float64) {
			if inAlert {
				return "same", 0.8
			}
			return "same", 0.93
		}
		if len(incident{random, 800, 50 + 5*i, even}.explain()) > 0 {
			named++
		}
	}
	t.Logf("a cause is named in %d of %d", named, incidents)
	if named > incidents/10 {
		t.Error("too many")
	}
}

// Giving up is far surer to score badly than the new prompt is, but it is the prompt's symptom.
func TestACauseComesBeforeItsSymptom(t *testing.T) {
	t.Parallel()
	units := newTable(&monitors.Monitor{Scope: monitors.ScopeTrace}, "ok")
	for i := range 1090 {
		u := store.ComparedUnit{InAlert: i >= 1000, UnitID: fmt.Sprint(i), Weight: 1, Outcome: 1}
		prompt := "v1"
		tool := "search"
		if u.InAlert && i%9 > 1 {
			prompt = "v2"
			if i%4 > 0 {
				u.Outcome = 0
			}
		}
		if i%20 == 0 || u.Outcome == 0 && i%3 == 0 {
			tool = "none"
			u.Outcome = 0
		}
		units.addUnit(u, u.UnitID)
		units.addSpan(&source.SpanSummary{TraceID: u.UnitID, Attributes: results.Text(fmt.Sprintf(`{"prompt":%q,"tool":%q}`, prompt, tool))})
	}
	all, values := units.tally()
	if causes, _ := rank(comparison{all: all}, values); len(causes) != 2 || causes[0].Value != "v2" {
		t.Errorf("%+v", causes)
	}
}

func TestVolume(t *testing.T) {
	t.Parallel()
	units := newTable(&monitors.Monitor{Scope: monitors.ScopeTrace}, "ok")
	for i := range 400 {
		u := store.ComparedUnit{InAlert: i >= 300, UnitID: fmt.Sprint(i), Weight: 1}
		region := []string{"us", "asia", "eu"}[i%3]
		if !u.InAlert || region != "eu" {
			units.addUnit(u, u.UnitID)
			units.addSpan(&source.SpanSummary{TraceID: u.UnitID, Attributes: results.Text(fmt.Sprintf(`{"region":%q}`, region))})
		}
	}
	all, values := units.tally()
	causes, _ := rank(comparison{all: all, volume: true}, values)
	if len(causes) != 1 || causes[0].sentence(monitors.MetricPopulation) != "Units with attributes.region=eu went from 33% to 0% of the traffic." {
		t.Errorf("%+v", causes)
	}
}

func TestOtherKinds(t *testing.T) {
	t.Parallel()
	source := rand.NewPCG(0, 0)
	random := rand.New(source)
	day := 0
	for name, c := range map[string]struct {
		baseline int
		draw     func(bool) (string, float64)
		want     string
	}{
		"no baseline": {0, planted(random, [2]float64{0, 0.3}, [2]float64{0, 0.4}), "Units with attributes.cause=bad have a pass rate of "},
		"a lost attribute": {800, func(inAlert bool) (string, float64) {
			if inAlert && random.IntN(3) == 0 {
				return "", 0.4
			}
			return "set", 0.93
		}, "Units with no attributes.cause are new"},
		"one version for another": {800, func(inAlert bool) (string, float64) {
			if inAlert {
				return "v2", 0.6
			}
			return "v1", 0.93
		}, "Units with attributes.cause=v2 went from 0% to 100% of the traffic at the same time."},
		"a date": {800, func(inAlert bool) (string, float64) {
			day++
			if inAlert {
				return "today", 0.6
			}
			return fmt.Sprint("day", day%7), 0.93
		}, ""},
	} {
		got := ""
		source.Seed(7, 8)
		if causes := (incident{random, c.baseline, 300, c.draw}).explain(); len(causes) > 0 {
			got = causes[0].sentence(monitors.MetricPassRate)
		}
		if !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
