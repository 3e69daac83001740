package align

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/notify"
	"github.com/assay/assay/internal/record"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

const watchedMonitor = plainMonitor + `canary = { size = 12, every = "2h" }
[[alert]]
name = "low"
evaluator = "good"
op = "<"
metric = "mean"
threshold = 3
`

func TestTheCanaryTellsAMovedJudgeFromAWorseAgent(t *testing.T) {
	testenv.SkipIfShort(t, "judges many units")
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		f := newFixture(t, backend, watchedMonitor)
		// hour runs a bucket of 12 units that deserve a score, and returns the active alerts by name.
		hour := func(hour, score, canaryCalls int) map[string]results.Alert {
			t.Helper()
			f.load(hour, 12, func(int) (string, string) { return verdict(score), "" })
			before := len(f.model.Calls())
			if report := f.run(hour); len(f.model.Calls())-before != 12+canaryCalls || report.JudgeCalls != int64(12+canaryCalls) {
				t.Fatalf("hour %d made %d calls, and reported %d", hour, len(f.model.Calls())-before, report.JudgeCalls)
			}
			alerts, err := f.Store.Alerts(t.Context(), results.AlertFilter{Active: true})
			f.check(err)
			active := map[string]results.Alert{}
			for _, a := range alerts {
				active[a.Alert] = a
			}
			return active
		}
		harsh := func(call judgetest.Call) judgetest.Response {
			call.Model = "default-2"
			return judgetest.Response{Body: call.Completion(scoreOf(2))}
		}
		const drift = "judge-drift:good"
		hour(0, 5, 24) // the reference
		hour(1, 5, 0)
		if active := hour(2, 1, 12); len(active) != 1 || !strings.Contains(string(active["low"].JudgeNote), "was stable") {
			t.Fatalf("a worse agent: %+v", active)
		}
		hour(3, 5, 0)
		f.model.Script(harsh)
		active := hour(4, 5, 24)
		if said := fmt.Sprint(active[drift].Summary, active["low"].JudgeNote); strings.Count(said, "from 5 to 2; the provider now answers with default-2, not default") != 2 {
			t.Fatalf("a harsher judge: %+v", active)
		}
		f.model.Script(nil)
		if active := hour(6, 5, 12); len(active) != 0 {
			t.Fatalf("the judge is back: %+v", active)
		}
		f.model.Script(harsh)
		accepted := record.Resolution{Reason: results.ResolvedByPerson, ID: hour(8, 5, 24)[drift].AlertID, Now: midnight}
		_, err := record.Resolve(t.Context(), f.Store, notify.OriginOf(f.Project, f.Monitor.Monitor), accepted)
		f.check(err)
		hour(9, 5, 24) // a new reference
		if active := hour(11, 5, 12); active[drift].AlertID != "" {
			t.Fatalf("an accepted judge: %+v", active)
		}
	})
}
