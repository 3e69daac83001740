package align

import (
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

var unitNumber = regexp.MustCompile(`#\d+\b`)

func TestTuneKeepsOnlyARubricThatHoldsOnUnseenLabels(t *testing.T) {
	testenv.SkipIfShort(t, "judges many units")
	t.Parallel()
	for _, c := range []struct {
		name, want string
		// rewrite makes a rubric of the briefing, and fails is the judge under a rubric.
		rewrite func(briefing string) string
		fails   func(instructions, unit string) bool
	}{
		{"a true rule", "The new rubric is better", func(string) string { return "Fail the bad." },
			func(instructions, unit string) bool {
				return strings.Contains(instructions, "Fail the") && strings.Contains(unit, "bad #")
			}},
		{"a list of the units shown", "not shown to be better", func(briefing string) string {
			return strings.Join(regexp.MustCompile(`bad #\d+\b`).FindAllString(briefing, -1), ", ") + ","
		}, func(instructions, unit string) bool {
			return strings.Contains(instructions, "bad "+unitNumber.FindString(unit)+",")
		}},
		{"failing everything", "no better at telling", func(string) string { return "Fail the lot." },
			func(instructions, _ string) bool { return strings.Contains(instructions, "Fail the") }},
		{"other words", "No rewrite did better", func(string) string { return "Be fair." }, func(string, string) bool { return false }},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, testutil.DuckDB, plainMonitor)
			f.labelInline(80, func(i int) (string, int) {
				if i%5 == 0 {
					return "fine", 5
				}
				return "bad", 1
			})
			f.model.Script(func(call judgetest.Call) judgetest.Response {
				if strings.Contains(call.Instructions, "You improve the rubric") {
					return judgetest.Response{Content: `{"analysis": "", "rubric": "` + c.rewrite(call.Prompt) + `"}`}
				}
				return scoreOf(5 - 4*one[int](c.fails(call.Instructions, call.Prompt)))
			})
			tuning, err := f.Tune(t.Context(), f.judge, TuneOptions{Rounds: 2})
			f.check(err)
			if improved := c.name == "a true rule"; !strings.Contains(tuning.Reading, c.want) || tuning.Improved != improved || (tuning.Diff != "") != improved {
				t.Errorf("got %+v", tuning)
			}
			units, _, err := f.labelledUnits(t.Context(), 0, f.judge)
			f.check(err)
			for _, call := range f.model.Calls() {
				for _, u := range units {
					if heldOut(u.UnitID) && strings.Contains(call.Instructions, "You improve the rubric") && strings.Contains(call.Prompt, u.unit.Fields["output"]+"\n") {
						t.Fatalf("the rewriter saw the held-out %q", u.unit.Fields["output"])
					}
				}
			}
		})
	}
}
