package gate

import (
	"bytes"
	"encoding/xml"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/assay/assay/internal/testutil/testenv"
)

var five = []string{"a", "b", "c", "d", "e"}

// resultsOf gives each evaluator, in the order of five, a score for each case. NaN does not apply.
func resultsOf(scores ...[]float64) *Results {
	results := &Results{Monitor: "m"}
	for i := range scores[0] {
		c := CaseResult{ID: strconv.Itoa(i), Outcomes: map[string]Outcome{}}
		for e := range scores {
			if score := scores[e][i]; !math.IsNaN(score) {
				c.Outcomes[five[e]] = Outcome{Value: score, Score: score, Passed: score > 0.5}
			}
		}
		results.Cases = append(results.Cases, c)
	}
	return results
}

func TestAnUnchangedAgentIsSeldomBlocked(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	const gates = 1500
	for _, c := range []struct {
		cases       int
		levels      float64
		drop        float64 // of one evaluator
		least, most float64
	}{{20, 5, 0, 0, 0.05}, {50, 2, 0, 0, 0.05}, {50, 1000, 0, 0, 0.05}, {150, 5, 0, 0, 0.05}, {50, 5, 0.2, 0.85, 1}} {
		random := rand.New(rand.NewPCG(5, uint64(c.cases)))
		blocked := 0.0
		for range gates {
			var runs [2][5][]float64
			for range c.cases {
				ease := random.Float64()
				for run := range runs {
					for e := range five {
						score := ease + 0.2*random.NormFloat64()
						if run == 1 && e == 0 {
							score -= c.drop
						}
						runs[run][e] = append(runs[run][e], math.Round(min(1, max(0, score))*(c.levels-1))/(c.levels-1))
					}
				}
			}
			if decide(resultsOf(runs[1][:]...), resultsOf(runs[0][:]...), five, Limits{}).Status == Blocked {
				blocked++
			}
		}
		t.Logf("%+v: %.1f%% blocked", c, 100*blocked/gates)
		if blocked/gates < c.least || blocked/gates > c.most {
			t.Errorf("%+v: %.1f%% of gates blocked", c, 100*blocked/gates)
		}
	}
}

func TestAnAgentCannotPassByLeavingOutWhatIsJudged(t *testing.T) {
	t.Parallel()
	now := append(slices.Repeat([]float64{math.NaN()}, 9), 1)
	report := decide(resultsOf(now), resultsOf(slices.Repeat([]float64{1}, 10)), five[:1], Limits{})
	if e := report.Evaluators[0]; report.Status != Blocked || e.Mean != 1 || e.NotApplicable != 9 || len(report.Worse) != 9 {
		t.Errorf("got %+v", report)
	}
}

func TestALimitIsMetByEquallingIt(t *testing.T) {
	t.Parallel()
	results := resultsOf([]float64{0.7, 0.1, 0.4}) // their float sum is a little under 1.2
	at := func(limit float64) map[string]float64 { return map[string]float64{"a": limit} }
	if report := decide(results, nil, five[:1], Limits{at(0.4), at(0.4), at(1.0 / 3), at(1)}); report.Status != Passed {
		t.Errorf("got %v", report.Grounds())
	}
	if report := decide(results, nil, five[:1], Limits{at(0.41), at(0.39), at(0.34), nil}); len(report.Grounds()) != 3 {
		t.Errorf("got %v", report.Grounds())
	}
}

func TestALimitNeedsHalfOfTheCasesScored(t *testing.T) {
	t.Parallel()
	floor := map[string]float64{"a": 0.9}
	for _, c := range []struct {
		scored int // of 20
		limits Limits
		want   string
	}{
		{9, Limits{MinMean: floor}, Blocked},
		{9, Limits{MaxMean: map[string]float64{"a": 1}}, Blocked},
		{9, Limits{MinPassRate: floor}, Blocked},
		{10, Limits{MinMean: floor}, Passed},
		{1, Limits{}, Passed},
		{1, Limits{MinMean: floor, MinScored: map[string]float64{EveryEvaluator: 0.05}}, Passed},
		{1, Limits{MinMean: floor, MinScored: map[string]float64{EveryEvaluator: 1, "a": 0}}, Passed},
		{17, Limits{MinScored: floor}, Blocked},
	} {
		scores := append(slices.Repeat([]float64{1}, c.scored), slices.Repeat([]float64{math.NaN()}, 20-c.scored)...)
		if report := decide(resultsOf(scores), nil, five[:1], c.limits); report.Status != c.want {
			t.Errorf("%+v: %s %v", c, report.Status, report.Grounds())
		}
	}
}

func TestOnlyASureGainWithNoLossIsAnImprovement(t *testing.T) {
	t.Parallel()
	passing := func(count int) []float64 {
		return append(slices.Repeat([]float64{1}, count), make([]float64, 20-count)...)
	}
	baseline := resultsOf(passing(8), passing(8))
	for now, want := range map[[2]int]bool{{20, 8}: true, {20, 7}: false, {10, 8}: false, {8, 8}: false, {4, 8}: false} {
		report := decide(resultsOf(passing(now[0]), passing(now[1])), baseline, five[:2], Limits{})
		if report.Status != Passed || report.Improved != want {
			t.Errorf("from 8 and 8 passes to %v: %s, improved is %v", now, report.Status, report.Improved)
		}
	}
}

func TestABaselineThatImprovementsReplaceSeldomBlocks(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	const teams, gates = 600, 30
	random := rand.New(rand.NewPCG(7, 7))
	run := func() *Results {
		scores := make([]float64, 50)
		for i := range scores {
			scores[i] = float64(random.IntN(5)) / 4
		}
		return resultsOf(scores)
	}
	blocked := 0.0
	for range teams {
		baseline := run()
		for range gates {
			report := decide(run(), baseline, five[:1], Limits{})
			if report.Status == Blocked {
				blocked++
			}
			if report.Improved {
				baseline = report.Results
			}
		}
	}
	share := blocked / (teams * gates)
	t.Logf("%.1f%% of an unchanged agent's gates are blocked", 100*share)
	if share > 0.05 {
		t.Fail()
	}
}

func TestAnAgentsTextStaysTextInReports(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"a | b \\| c", "<img src=x>", "[x](http://e.example) **b**", "``` `x`", "@team #1 www.e.example", "_it_ ~~s~~", "\x00\x1b]]>\n# h"} {
		results := resultsOf([]float64{0})
		results.Cases[0].ID = text
		results.Cases[0].Output = text
		results.Cases[0].Outcomes["a"] = Outcome{Reason: text}
		report := decide(results, nil, five[:1], Limits{MinMean: map[string]float64{"a": 1}})
		var markdown, page, junit bytes.Buffer
		if err := report.WriteMarkdown(&markdown); err != nil || goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert(markdown.Bytes(), &page) != nil {
			t.Fatal(err)
		}
		for _, markup := range []string{"<a", "<img", "<strong", "<em", "<del", "<h1", "<!--"} {
			if strings.Contains(page.String(), markup) {
				t.Errorf("%q became markup:\n%s", text, &page)
			}
		}
		if !strings.Contains(page.String(), "<td>a</td>\n<td>0</td>") {
			t.Errorf("%q broke its row:\n%s", text, &page)
		}
		var read struct {
			Suite junitSuite `xml:"testsuite"`
		}
		if err := report.WriteJUnit(&junit); err != nil || xml.Unmarshal(junit.Bytes(), &read) != nil || read.Suite.Failures != 1 {
			t.Errorf("%q broke the XML:\n%s", text, &junit)
		}
	}
}
