package health

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil/testenv"
)

var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// watched is a monitor with one judge, which is examined after each bucket.
type watched struct {
	counts []results.Count
	// source has what the source held before the monitor.
	source   []results.Count
	troubles []results.Trouble
	// started counts the troubles that began, each of which would be a message.
	started int
	next    time.Time
	daily   bool
	name    string
	edits   int
}

func (w *watched) publish(c results.Count) {
	if w.next.IsZero() {
		w.next = monday
	}
	c.Version = strconv.Itoa(w.edits)
	c.Start = w.next
	c.End = bucket.Calendar{Daily: w.daily, Zone: time.UTC}.At(c.Start).End
	w.next = c.End
	w.counts = append(w.counts, c)
	w.counts = slices.DeleteFunc(w.counts, func(old results.Count) bool { return c.End.Sub(old.Start) > History })
}

func (w *watched) examine() {
	evidence := Evidence{
		Monitor: "m", Agent: "a", Calendar: bucket.Calendar{Daily: w.daily, Zone: time.UTC}, Earlier: w.troubles, Since: w.next,
		Evaluators: []Evaluator{{Name: "j" + w.name, Version: strconv.Itoa(w.edits), Models: []string{"default"}, Counts: w.counts}},
	}
	wanted := evidence.WantedPast()
	for _, c := range w.source {
		if !c.Start.Before(wanted.Start) && c.Start.Before(wanted.End) {
			evidence.Past = append(evidence.Past, c)
		}
	}
	found := Examine(evidence)
	for _, t := range found {
		if !slices.ContainsFunc(w.troubles, func(old results.Trouble) bool { return old.Kind == t.Kind }) {
			w.started++
		}
	}
	w.troubles = found
}

func (w *watched) rename() {
	w.name += "2"
	w.counts = nil
}

// repeat publishes and examines the same bucket several times.
func (w *watched) repeat(times int, c results.Count) {
	for range times {
		w.publish(c)
		w.examine()
	}
}

// until repeats a bucket up to a trouble of a kind, and returns how many it took, or 0 if a hundred do not.
func (w *watched) until(kind string, c results.Count) int {
	for taken := 1; taken <= 100; taken++ {
		w.repeat(1, c)
		if slices.ContainsFunc(w.troubles, func(t results.Trouble) bool { return t.Kind == kind }) {
			return taken
		}
	}
	return 0
}

func sampled(scored, notApplicable, errors int64) results.Count {
	units := scored + notApplicable + errors
	return results.Count{SourceRows: units, Population: units, Scored: scored, NotApplicable: notApplicable, Errors: errors}
}

func TestBlindnessIsFoundSoonToldOnceAndEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		usual, blind results.Count
		kind         string
		within       int
	}{
		"a busy agent stops":           {sampled(100, 0, 0), results.Count{}, results.TroubleSilence, 3},
		"two units an hour stop":       {sampled(2, 0, 0), results.Count{}, results.TroubleSilence, 3},
		"a filter stops matching":      {sampled(100, 0, 0), results.Count{SourceRows: 100}, results.TroubleSilence, 3},
		"every judgment fails":         {sampled(10, 0, 0), sampled(0, 0, 10), results.TroubleJudge, 1},
		"45% are refused":              {sampled(40, 0, 0), sampled(22, 0, 18), results.TroubleJudge, 1},
		"errors jump to 20%":           {sampled(100, 0, 0), sampled(80, 0, 20), results.TroubleJudge, 2},
		"the field vanishes":           {sampled(25, 0, 0), sampled(0, 25, 0), results.TroubleUnscored, 1},
		"it vanishes at two an hour":   {sampled(2, 0, 0), sampled(0, 2, 0), results.TroubleUnscored, 3},
		"it vanishes from half":        {sampled(95, 5, 0), sampled(50, 50, 0), results.TroubleUnscored, 1},
		"a rare case stops being seen": {sampled(10, 90, 0), sampled(0, 100, 0), results.TroubleUnscored, 3},
	} {
		var w watched
		w.repeat(48, c.usual)
		if taken := w.until(c.kind, c.blind); taken == 0 || taken > c.within {
			t.Errorf("%s: found after %d buckets, want at most %d", name, taken, c.within)
			continue
		}
		w.repeat(200, c.blind)
		if len(w.troubles) != 1 || w.troubles[0].Reason == "" || w.troubles[0].NextStep == "" {
			t.Errorf("%s: after 200 more buckets: %+v", name, w.troubles)
		}
		w.repeat(12, c.usual)
		if len(w.troubles) != 0 || w.started != 1 {
			t.Errorf("%s: began %d times, and ended with %+v", name, w.started, w.troubles)
		}
	}
}

func TestAnOldOutageDoesNotHideTheNext(t *testing.T) {
	t.Parallel()
	var w watched
	w.repeat(24, sampled(2, 0, 0))
	w.repeat(72, results.Count{})
	w.repeat(104, sampled(2, 0, 0))
	if taken := w.until(results.TroubleSilence, results.Count{}); taken == 0 || taken > 3 {
		t.Errorf("found after %d buckets", taken)
	}
}

func TestAnOutageOnTheFirstDayIsNoHabit(t *testing.T) {
	t.Parallel()
	var w watched
	w.repeat(3, sampled(12, 0, 0))
	w.repeat(5, results.Count{})
	w.repeat(43, sampled(12, 0, 0))
	if taken := w.until(results.TroubleSilence, results.Count{}); taken == 0 || taken > 3 {
		t.Errorf("found after %d buckets", taken)
	}
}

func TestAnAgentWithHardlyAnyHistoryIsMissedInTheEnd(t *testing.T) {
	t.Parallel()
	for history, within := range map[int]int{1: 170, 6: 12} {
		var w watched
		w.repeat(history, sampled(1, 0, 0))
		w.repeat(within, results.Count{})
		if w.started != 1 {
			t.Errorf("after %d hours with a unit and %d without: %v", history, within, w.troubles)
		}
	}
}

func TestAMonitorThatNeverScoredIsNotHealthy(t *testing.T) {
	t.Parallel()
	for kind, c := range map[string]results.Count{
		results.TroubleSilence:  {SourceRows: 5},
		results.TroubleJudge:    sampled(0, 0, 2),
		results.TroubleUnscored: sampled(0, 30, 0),
	} {
		var w watched
		if taken := w.until(kind, c); taken != 1 {
			t.Errorf("%s was found after %d buckets", kind, taken)
		}
	}
}

func TestJudgesAreWeighedEachAlone(t *testing.T) {
	t.Parallel()
	var w watched
	w.repeat(24, sampled(80, 0, 20))
	evidence := Evidence{Calendar: bucket.Calendar{Zone: time.UTC}}
	for _, name := range []string{"a", "b", "c"} {
		evidence.Evaluators = append(evidence.Evaluators, Evaluator{Name: name, Version: "0", Models: []string{"m"}, Counts: w.counts})
	}
	if three := Examine(evidence); len(three) != 3*len(w.troubles) {
		t.Errorf("one judge has %v, and three have %v", w.troubles, three)
	}
}

// agents gives the units that each kind of healthy agent expects in an hour.
var agents = map[string]func(time.Time) float64{
	"a thousand an hour": func(at time.Time) float64 {
		return 1000 * (1 + 0.8*math.Sin(float64(at.Hour())*math.Pi/12))
	},
	"a thousand an hour, not at weekends": func(at time.Time) float64 { return onWeekdays(at, 1000, 0) },
	"a thousand in office hours":          func(at time.Time) float64 { return inOfficeHours(at, 1000) },
	"thirty an hour, one at weekends":     func(at time.Time) float64 { return onWeekdays(at, 30, 1) },
	"a thousand in one hour of five": func(at time.Time) float64 {
		return 1000 * float64(rand.New(rand.NewPCG(uint64(at.Unix()), 3)).IntN(5)/4)
	},
	"two an hour":                 func(time.Time) float64 { return 2 },
	"five a day":                  func(time.Time) float64 { return 5.0 / 24 },
	"five a day, not at weekends": func(at time.Time) float64 { return onWeekdays(at, 5.0/24, 0) },
	"five a day in office hours":  func(at time.Time) float64 { return inOfficeHours(at, 5.0/8) },
}

func onWeekdays(at time.Time, weekday, weekend float64) float64 {
	if (observation{start: at}).weekend() {
		return weekend
	}
	return weekday
}

func inOfficeHours(at time.Time, units float64) float64 {
	if at.Hour() < 9 || at.Hour() >= 17 {
		return 0
	}
	return onWeekdays(at, units, 0)
}

// healthyBucket draws an hour in which 10% of the sample is not applicable, and 1% is an error.
func healthyBucket(random *rand.Rand, expected float64) results.Count {
	var c results.Count
	if expected > 0 {
		c.Population = int64(distuv.Poisson{Lambda: expected, Src: random}.Rand())
	}
	c.SourceRows = c.Population
	for range min(100, c.Population) {
		switch draw := random.Float64(); {
		case draw < 0.01:
			c.Errors++
		case draw < 0.11:
			c.NotApplicable++
		default:
			c.Scored++
		}
	}
	return c
}

// healthyMonth starts as a first run does, with the day up to some traffic.
func healthyMonth(random *rand.Rand, agent func(time.Time) float64, hoursBefore int) *watched {
	w := &watched{next: monday.Add(time.Duration(random.IntN(168)) * time.Hour)}
	for len(w.counts) < hoursBefore || w.counts[len(w.counts)-1].Population == 0 {
		w.publish(healthyBucket(random, agent(w.next)))
	}
	w.source = w.counts
	w.counts = slices.Clone(w.counts[len(w.counts)-24:])
	for range 30 * 24 {
		w.publish(healthyBucket(random, agent(w.next)))
		w.examine()
	}
	return w
}

func TestAHealthyAgentGetsAtMostOneMessageInAMonth(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	months := 2
	if more, err := strconv.Atoi(os.Getenv("CASES")); err == nil {
		months = more
	}
	for name, agent := range agents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var total [2]int
			for seed := range uint64(months) {
				// Every other agent is as new as its monitor.
				w := healthyMonth(rand.New(rand.NewPCG(seed, 1)), agent, 24+200*int(seed%2))
				total[seed%2] += w.started
				if w.started > 1 {
					t.Errorf("month %d had %d messages", seed, w.started)
				}
			}
			t.Logf("%s, in %d months: %d messages for new agents, and %d for older ones", name, months, total[0], total[1])
		})
	}
}

func TestEveryAgentThatStopsIsMissed(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	for name, agent := range agents {
		w := healthyMonth(rand.New(rand.NewPCG(1, 2)), agent, 24)
		var missed float64
		hours := 0
		for ; len(w.troubles) == 0 && hours < 14*24; hours++ {
			missed += min(agent(w.next), 5)
			w.repeat(1, results.Count{})
		}
		t.Logf("%s: told after %d hours", name, hours)
		if len(w.troubles) == 0 || missed > 60 {
			t.Errorf("%s: %d hours without a unit give %v", name, hours, w.troubles)
		}
	}
}

func TestADailyMonitorLearnsItsWeekends(t *testing.T) {
	t.Parallel()
	w := watched{daily: true}
	for range 9 {
		w.repeat(5, sampled(100, 0, 0))
		w.repeat(2, results.Count{})
	}
	if w.started > 1 {
		t.Errorf("%d messages", w.started)
	}
	if taken := w.until(results.TroubleSilence, results.Count{}); taken == 0 || taken > 3 {
		t.Errorf("silence was found after %d days", taken)
	}
}

func TestOneCauseIsTheSameForEveryMonitor(t *testing.T) {
	t.Parallel()
	causeOf := func(project, monitor, failure string) string {
		return Examine(Evidence{Project: project, Monitor: monitor, Failure: failure})[0].Cause
	}
	first := causeOf("p", "a", "model default: 401 bad key (request req_81x)")
	if first != causeOf("p", "b", "model default: 401 bad key (request req_7zz)") {
		t.Error("two monitors with one dead key have two causes")
	}
	if first == causeOf("p", "a", "no such table") || first == causeOf("q", "a", "model default: 401 bad key (request req_81x)") {
		t.Error("another failure, or another project, has the same cause")
	}
}

func TestHealthBetweenRuns(t *testing.T) {
	t.Parallel()
	hourly := func(after time.Time) time.Time { return after.Truncate(time.Hour).Add(time.Hour) }
	ran := func(status string, asOf time.Time) results.Standing {
		return results.Standing{PublishedUntil: &monday, LastRun: &results.Run{Status: status, StartedAt: monday, AsOf: asOf, Message: "why"}}
	}
	soon := monday.Add(time.Minute)
	later := monday.Add(5 * time.Hour)
	expired := ran(results.RunRunning, monday)
	expired.RunID = "r"
	judge := []results.Trouble{{Kind: results.TroubleSilence}, {Kind: results.TroubleJudge, Reason: "errors"}}
	for name, c := range map[string]struct {
		Facts
		want   State
		reason string
	}{
		"new":                       {Facts{Now: soon}, NeverRun, ""},
		"well":                      {Facts{Standing: ran(results.RunOK, monday), Next: hourly, Now: soon}, OK, ""},
		"an idle run hides nothing": {Facts{Standing: ran(results.RunOK, monday), Stored: judge, Now: soon}, Failing, "errors"},
		"nor does a running one":    {Facts{Standing: ran(results.RunRunning, monday), Stored: judge, Now: soon}, Failing, "errors"},
		"a missed run":              {Facts{Standing: ran(results.RunOK, monday), Next: hourly, Now: later}, Overdue, "01:00"},
		"a run as of next month":    {Facts{Standing: ran(results.RunOK, monday.AddDate(0, 1, 0)), Next: hourly, Now: later}, Overdue, "01:00"},
		"a stuck run":               {Facts{Standing: ran(results.RunRunning, monday), Timeout: time.Hour, Now: later}, Stalled, "going since"},
		"a dead runner":             {Facts{Standing: expired, Now: soon}, Stalled, "died"},
		"an unrecorded failure":     {Facts{Standing: ran(results.RunFailed, monday), Now: soon}, Failing, "why"},
		"a mended file":             {Facts{Standing: ran(results.RunOK, monday), Stored: []results.Trouble{{Kind: results.TroubleFile}}, Now: soon}, OK, ""},
	} {
		if got := Of(c.Facts); got.State != c.want || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestATroubleOutlastsTimeEditsAndWorseTrouble(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after results.Count
		buckets       int
		change        func(*watched)
	}{
		"six weeks":     {sampled(80, 0, 20), sampled(80, 0, 20), 1000, func(*watched) {}},
		"a new version": {sampled(10, 90, 0), sampled(10, 90, 0), 30, func(w *watched) { w.edits++ }},
		"a rename":      {sampled(80, 0, 20), sampled(80, 0, 20), 30, (*watched).rename},
		"errors on top": {sampled(50, 50, 0), sampled(0, 50, 50), 30, func(*watched) {}},
	} {
		var w watched
		w.repeat(48, sampled(100, 0, 0))
		w.repeat(3, c.before)
		kind := w.troubles[0].Kind
		c.change(&w)
		w.examine()
		for range c.buckets / 10 {
			if !slices.ContainsFunc(w.troubles, func(t results.Trouble) bool { return t.Kind == kind }) {
				t.Fatalf("%s ended the trouble %s", name, kind)
			}
			for range 10 {
				w.publish(c.after)
			}
			w.examine()
		}
		w.repeat(1, sampled(100, 0, 0))
		if len(w.troubles) > 0 {
			t.Errorf("%s: after the recovery: %+v", name, w.troubles)
		}
	}
}

func TestAnyHistoryHasAHealthThatAgreesWithItself(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	kinds := []results.Count{{}, {SourceRows: 3}, sampled(1, 0, 0), sampled(50, 2, 1), sampled(0, 30, 0), sampled(0, 0, 1), sampled(5, 5, 5)}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 5))
		w := watched{daily: seed%5 == 0}
		for range 6 {
			c := kinds[random.IntN(len(kinds))]
			for range 1 << random.IntN(10) {
				w.publish(c)
			}
			w.examine()
			started := w.started
			troubles := len(w.troubles)
			w.examine()
			if w.started != started || len(w.troubles) != troubles {
				t.Fatalf("seed %d: with no new bucket, %d troubles became %+v", seed, troubles, w.troubles)
			}
		}
	}
}
