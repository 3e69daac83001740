package conformance

import (
	"cmp"
	"reflect"
	"slices"
	"testing"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

func TestHistoryInPagesDecidesTheSame(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		r := newToolAgent(t, backend, 52, map[string]string{"monitors/m.toml": goodAnswers + `segments = ["model"]
			alert = [{ op = "anomalous" }, { metric = "pass_rate", op = "<", threshold = 0.95 }, { metric = "p50", op = "<", threshold = 1 }]`})
		backfillHours(t, r, "m", 0, 52)
		m := r.Project.Monitors[0]
		decide := func(pageSize int64) (pages int, alerts []results.Alert, expectations []results.Expectation) {
			test := alert.Evaluation{Monitor: m.Monitor, From: marchHour(50), Now: marchHour(53)}
			queries := []results.HistoryQuery{}
			for i := range m.Alerts {
				c := alert.Condition{Alert: &m.Alerts[i], Version: m.Evaluator("good").Version, Scale: evaluators.PassOrFail, Calendar: m.Calendar}
				test.Conditions = append(test.Conditions, c)
				queries = append(queries, c.Query("m"))
				queries[i].PageSize = pageSize
			}
			test.Histories = must(r.Store.Histories(t.Context(), test.From, queries))
			must(0, test.Histories[0].EachPage(results.SegmentChoice{}, func(*results.History) error { pages++; return nil }))
			must(0, test.Histories[2].EachPage(results.SegmentChoice{}, func(page *results.History) error {
				for segment, readings := range page.Readings {
					if ranks := *readings[len(readings)-1].Ranks; ranks != (results.Ranks{P50: 1, P95: 1, Max: 1}) {
						t.Errorf("the last ranks of %s are %+v", segment, ranks)
					}
				}
				return nil
			}))
			d := must(alert.Decide(test))
			defer d.Expectations.Close()
			must(0, d.Expectations.EachPage(func(page []results.Expectation) error {
				expectations = append(expectations, page...)
				return nil
			}))
			slices.SortFunc(d.Alerts, func(a, b results.Alert) int { return cmp.Compare(a.AlertID, b.AlertID) })
			slices.SortStableFunc(expectations, func(a, b results.Expectation) int { return cmp.Compare(a.Segment, b.Segment) })
			return pages, d.Alerts, expectations
		}
		pages, alerts, expectations := decide(2 * 52)
		if pages != 1 || len(expectations) != 3*2 || !slices.ContainsFunc(alerts, func(a results.Alert) bool { return a.Segment == "model=m1" }) {
			t.Fatalf("at once: %d pages, %d expectations and the alerts %+v", pages, len(expectations), alerts)
		}
		pages, pagedAlerts, pagedExpectations := decide(60)
		if pages != 3 || !reflect.DeepEqual(pagedAlerts, alerts) || !reflect.DeepEqual(pagedExpectations, expectations) {
			t.Errorf("in %d pages: %+v and %+v,\nwant %+v and %+v", pages, pagedAlerts, pagedExpectations, alerts, expectations)
		}
	})
}
