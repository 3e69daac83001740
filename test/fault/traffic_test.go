//go:build fault

package fault

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

var firstHour = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

func hourStart(hour int) time.Time { return firstHour.Add(time.Duration(hour) * time.Hour) }

// traffic is an agent's rows, by the hour in which they reach the source.
type traffic struct {
	arrivals [][]string
	// regressions are the first hours of the spells in which every reply is bad.
	regressions []string
}

// shortestSpell is longer than any stretch of rounds without a completed run, so no regression can pass unseen.
const shortestSpell = 4

// newTraffic makes spells of good and bad hours, starting and ending well. Some
// rows come hours late, some twice, and some first as an unfinished copy.
func newTraffic(random *rand.Rand, hours int) traffic {
	t := traffic{arrivals: make([][]string, hours)}
	bad, spellEnd := false, 2
	for hour := range hours {
		if hour == spellEnd {
			spellEnd += shortestSpell + random.IntN(3)
			bad = !bad && spellEnd < hours
			if bad {
				t.regressions = append(t.regressions, hourStart(hour).Format(time.RFC3339))
			}
		}
		for i := range 8 + random.IntN(10) {
			id := fmt.Sprintf("h%d-%d", hour, i)
			start := hourStart(hour).Add(time.Duration(random.IntN(3600)) * time.Second)
			score := 4 + random.IntN(2)
			if bad {
				score -= 3
			}
			model := "ab"[random.IntN(2)]
			arrive := func(delay int, seconds time.Duration, words string) {
				when := min(hour+delay, hours-1)
				t.arrivals[when] = append(t.arrivals[when], fmt.Sprintf("('%s', '%[1]s', 'model-%c', '%s', '%s', 'reply %s [[verdict=%d]]')",
					id, model, start.Format(time.RFC3339), start.Add(seconds*time.Second).Format(time.RFC3339), words, score))
			}
			switch luck := random.IntN(10); {
			case luck == 0 && i > 3:
				arrive(1+random.IntN(3), 2, id)
			case luck == 1:
				arrive(0, 2, id)
				arrive(random.IntN(3), 2, id)
			case luck == 2:
				arrive(0, 1, id+"-unfinished")
				arrive(random.IntN(3), 2, id)
			default:
				arrive(0, 2, id)
			}
		}
	}
	return t
}

const agentTable = "[agents.support]\ntable = 'calls'\n"

func (s *site) createSource() {
	s.sql("create table calls (trace_id text, span_id text, model text, start_time timestamptz, end_time timestamptz, output text)")
}

func (s *site) insert(rows []string) { s.sql("insert into calls values %s", strings.Join(rows, ", ")) }

// monitorTables follow a monitor's own keys.
const monitorTables = `
agent = "support"
segments = ["model"]
sample.max = 10
[[judge]]
name = "quality"
prompt = "How good is this?\n{{output}}"
scale = [1, 5]
[[check]]
name = "short"
type = "length"
max = 30
[[alert]]
name = "low"
evaluator = "quality"
metric = "mean"
op = "<"
threshold = 3
confidence = 0 # whether an interval is past the threshold would depend on when the late rows came
`
