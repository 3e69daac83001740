//go:build fault

package fault

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/notify/notifytest"
	"github.com/assay/assay/internal/testutil"
)

// TestMishaps runs a monitor once a simulated hour, while people edit it and get it
// wrong, the agent regresses or falls silent, and the judge and the runner fail.
func TestMishaps(t *testing.T) {
	rounds := setting("ASSAY_FAULT_ROUNDS", 24)
	seed := setting("ASSAY_FAULT_SEED", 1)
	eachServer(t, func(t *testing.T, backend testutil.Backend) {
		t.Parallel()
		d := newDay(t, backend, rand.New(rand.NewPCG(uint64(seed), 1)))
		var order []int
		for d.hour < history+rounds {
			if len(order) == 0 {
				order = d.random.Perm(len(mishaps))
			}
			d.suffer(mishaps[order[0]])
			order = order[1:]
		}
		d.checkIncidents()
		t.Logf("seed %d: %d rounds, %d regressions, %d stretches of blindness; mishaps: %v", seed, d.hour-history, len(d.regressions), d.blindStretches, d.suffered)
	})
}

// history is how many healthy hours the source has before the monitor's first run.
const history = 96

// conditions is all that a mishap can change, for a time or for good.
type conditions struct {
	name, agent, filter, prompt, further, settings string
	// These change what the agent sends.
	silent, noOutput, badRow bool
	// judge, unless nil, answers in place of a working model.
	judge func(judgetest.Call) judgetest.Response
	// killed has the hour's runner killed at its first call, and reloading has the source empty during the run.
	killed, reloading bool
}

type mishap struct {
	name string
	// blinds is true if the judge scores nothing while it lasts, and lasting if it is never undone.
	blinds, lasting bool
	apply           func(c *conditions, hour int)
}

var mishaps = []mishap{
	{"misspelt agent", true, false, func(c *conditions, _ int) { c.agent = "suport" }},
	{"misspelt filter", true, false, func(c *conditions, _ int) { c.filter = "modle-a" }},
	{"broken file", true, false, func(c *conditions, _ int) { c.further = "scedule = '@hourly'" }},
	{"silent agent", true, false, func(c *conditions, _ int) { c.silent = true }},
	{"vanished field", true, false, func(c *conditions, _ int) { c.noOutput = true }},
	{"dead key", true, false, func(c *conditions, _ int) {
		c.judge = func(judgetest.Call) judgetest.Response { return judgetest.Response{Status: http.StatusUnauthorized} }
	}},
	{"stalled judge", true, false, func(c *conditions, _ int) {
		c.further = "timeout = '2s'"
		c.judge = func(call judgetest.Call) judgetest.Response {
			<-call.Gone
			return judgetest.Response{}
		}
	}},
	{"killed runners", true, false, func(c *conditions, _ int) { c.killed = true }},
	{"bad rows", false, false, func(c *conditions, _ int) { c.badRow = true }},
	{"reloaded source", false, false, func(c *conditions, _ int) { c.reloading = true }},
	{"new prompt", false, true, func(c *conditions, hour int) { c.prompt = fmt.Sprintf("Take %d: how good is this?", hour) }},
	{"new settings", false, true, func(c *conditions, hour int) { c.settings = fmt.Sprintf("max_tokens = %d", 1000+hour) }},
	{"rename", false, true, func(c *conditions, hour int) { c.name = fmt.Sprint("m", hour) }},
}

// day is a project that things keep happening to.
type day struct {
	*site
	conditions
	random *rand.Rand
	model  *judgetest.Server
	hook   *notifytest.Service

	hour int
	// regressions are the first hours and the ends of the spells in which every reply is bad.
	regressions [][2]int
	// visible has the hours whose replies reached the source.
	visible map[int]bool
	// heard has each message, with the hour that had just ended when it came.
	heard          []heard
	published      []string
	suffered       map[string]int
	blindStretches int
}

type heard struct {
	gjson.Result
	hour int
}

func newDay(t *testing.T, backend testutil.Backend, random *rand.Rand) *day {
	d := &day{
		site: newSite(t, backend), random: random, model: judgetest.New(t), hook: notifytest.Start(t, "webhook"),
		conditions: conditions{name: "m", agent: "support", filter: "model-a", prompt: "How good is this?"},
		visible:    map[int]bool{}, suffered: map[string]int{},
	}
	d.sql("create table calls (trace_id text, span_id text, model text, start_time timestamptz, output text, attributes text)")
	var rows []string
	for ; d.hour < history; d.hour++ {
		rows = append(rows, d.traffic(d.conditions)...)
	}
	d.insert(rows)
	d.round(d.conditions)
	return d
}

// suffer has a mishap last some rounds, and then leaves a few for all to be well again.
func (d *day) suffer(m mishap) {
	d.suffered[m.name]++
	first := len(d.heard)
	rounds := 1
	if m.blinds {
		rounds = 2 + d.random.IntN(5)
	}
	during := d.conditions
	m.apply(&during, d.hour)
	if m.lasting {
		d.conditions = during
	}
	for range rounds {
		d.round(during)
	}
	toldInTime := d.count(first, "monitor.failing")
	for range 2 {
		d.round(d.conditions)
	}

	started := d.count(first, "monitor.failing")
	ended := d.count(first, "monitor.recovered")
	mustTell := m.blinds && rounds > 3
	if mustTell {
		d.blindStretches++
	}
	if mustTell && toldInTime != 1 || started > 1 || !m.blinds && started > 0 || ended != started {
		d.t.Errorf("%s for %d rounds before hour %d: %d messages of failure, and %d of its end:\n%v", m.name, rounds, d.hour-2, started, ended, d.heard[first:])
	}
	d.checkCaughtUp(m)
}

func (d *day) count(from int, event string) int {
	return len(slices.DeleteFunc(slices.Clone(d.heard[from:]), func(h heard) bool { return h.Get("event").Str != event }))
}

// regressionAt is the spell that an hour is in, if any.
func (d *day) regressionAt(hour int) (spell [2]int, found bool) {
	i := slices.IndexFunc(d.regressions, func(spell [2]int) bool { return hour >= spell[0] && hour < spell[1] })
	if i < 0 {
		return spell, false
	}
	return d.regressions[i], true
}

// traffic draws the hour's rows. Now and then a regression begins.
func (d *day) traffic(c conditions) []string {
	// An agent that was bad for half of the time would be at a new level, and not in an incident.
	const leastHealthy = 16
	recently := len(d.regressions) > 0 && d.hour < d.regressions[len(d.regressions)-1][1]+leastHealthy
	_, bad := d.regressionAt(d.hour)
	if d.hour > history && !recently && d.random.IntN(5) == 0 {
		d.regressions = append(d.regressions, [2]int{d.hour, d.hour + 7 + d.random.IntN(6)})
		bad = true
	}
	if c.silent {
		return nil
	}
	d.visible[d.hour] = !c.noOutput
	var rows []string
	for i := range 12 + d.random.IntN(6) {
		score := 4 + d.random.IntN(2)
		if bad {
			score -= 3
		}
		output := fmt.Sprintf("'reply h%d-%d [[verdict=%d]]'", d.hour, i, score)
		if c.noOutput {
			output = "null"
		}
		retries := "1"
		if c.badRow && i == 0 {
			retries = `"many"`
		}
		start := hourStart(d.hour).Add(time.Duration(i) * time.Minute).Format(time.RFC3339)
		rows = append(rows, fmt.Sprintf(`('h%d-%d', 's', 'model-a', '%s', %s, '{"retries": %s}')`, d.hour, i, start, output, retries))
	}
	return rows
}

func (d *day) writeFiles(c conditions) {
	d.write("assay.toml", agentTable+d.hook.TOML("hook")+d.model.Settings("default")+c.settings)
	must(d.t, os.RemoveAll(filepath.Join(d.Dir, "monitors")))
	d.write("monitors/"+c.name+".toml", fmt.Sprintf(`
agent = %q
notify = ["hook"]
filters = [{ field = "model", value = %q }]
sample.max = 10
%s
judge = { name = "quality", prompt = "%s {{output}}", scale = [1, 5] }
check = { name = "retries", type = "sql", sql = "cast({{attributes.retries}} as integer) < 3" }
alert = [
  { name = "low", evaluator = "quality", op = "<", threshold = 3 },
  { name = "fell", evaluator = "quality", op = "anomalous" },
]`, c.agent, c.filter, c.further, c.prompt))
}

// round lets an hour pass, and runs the monitor.
func (d *day) round(c conditions) {
	if rows := d.traffic(c); len(rows) > 0 {
		d.insert(rows)
	}
	d.writeFiles(c)
	if c.reloading {
		d.sql("create table saved as select * from calls")
		d.sql("delete from calls")
	}
	called := make(chan struct{}, 1)
	d.model.Script(func(call judgetest.Call) judgetest.Response {
		switch {
		case c.killed:
			select {
			case called <- struct{}{}:
			default:
			}
			<-call.Gone
		case c.judge != nil:
			return c.judge(call)
		}
		return judgetest.Response{}
	})
	p := d.start(launch{}, "run", "--now", hourStart(d.hour+1).Add(20*time.Minute).Format(time.RFC3339))
	select {
	case <-called:
		p.signal(syscall.SIGKILL)
	case <-p.done:
	}
	p.wait()
	if c.reloading {
		d.sql("insert into calls select * from saved")
		d.sql("drop table saved")
	}
	for _, request := range d.hook.Accepted()[len(d.heard):] {
		d.heard = append(d.heard, heard{gjson.Get(request.Body, "data"), d.hour})
	}

	published := d.sql("select monitor, evaluator, bucket_start, unit_id, version, value from assay.scores where status = 'ok'")
	slices.Sort(published)
	for _, score := range d.published {
		if _, kept := slices.BinarySearch(published, score); !kept {
			d.t.Fatalf("hour %d lost the score %s:\n%s", d.hour, score, p)
		}
	}
	d.published = published
	d.hour++
}

// checkCaughtUp holds a mend to filling the gap that its mistake left.
func (d *day) checkCaughtUp(m mishap) {
	scored := d.sql("select distinct bucket_start from assay.metrics where evaluator = 'quality' and scored > 0")
	for hour := history; hour < d.hour; hour++ {
		if d.visible[hour] && !slices.Contains(scored, hourStart(hour).Format(time.RFC3339)) {
			d.t.Fatalf("after %s, at hour %d, hour %d has no scores", m.name, d.hour, hour)
		}
	}
}

// checkIncidents holds the messages to the regressions: none is told as over while it goes on, and none is missed or made up.
func (d *day) checkIncidents() {
	hourOf := func(instant gjson.Result) int { return int(instant.Time().Sub(firstHour) / time.Hour) }
	told := map[string]bool{}
	for _, h := range d.heard {
		event := h.Get("event").Str
		if !strings.HasPrefix(event, "alert.") {
			continue
		}
		last := hourOf(h.Get("alerts.0.last_bucket"))
		spell, regressed := d.regressionAt(last)
		if event != "alert.resolved" && !regressed {
			d.t.Errorf("at hour %d, an alert with no regression: %s", h.hour, h)
		}
		if event != "alert.opened" && regressed && h.hour < spell[1] {
			d.t.Errorf("at hour %d, the regression of hours %v was told as over: %s", h.hour, spell, h)
		}
		// An alert that never got to end may run on into the next regression.
		for hour := hourOf(h.Get("alerts.0.first_bucket")); hour <= last; hour++ {
			if spell, regressed := d.regressionAt(hour); regressed {
				told[fmt.Sprint(h.Get("alert").Str, spell)] = true
			}
		}
	}
	for _, spell := range d.regressions {
		visible := 0
		for hour := spell[0]; hour < spell[1]; hour++ {
			if d.visible[hour] {
				visible++
			}
		}
		for _, condition := range []string{"low", "fell"} {
			if visible >= 3 && spell[1] < d.hour-6 && !told[fmt.Sprint(condition, spell)] {
				d.t.Errorf("%s never told of the regression of hours %v", condition, spell)
			}
		}
	}
}
