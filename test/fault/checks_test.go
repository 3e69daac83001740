//go:build fault

package fault

import (
	"cmp"
	"maps"
	"slices"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

const metricColumns = `version, population, scored, not_applicable, errors, mean, stddev, min_value, max_value, p50, p95,
	mean_score, pass_rate, ci_low, ci_high, weight, value_sum, passed_sum, cost_usd`

// results select all that a run publishes, but for run ids and clock times.
var results = map[string]string{
	"scores": `select evaluator, bucket_start, unit_id, version, segment, unit_time, trace_id, span_id, status, value, score, passed,
		weight, reasoning, output, model, prompt_tokens, completion_tokens, cost_usd from assay.scores order by 1, 2, 3`,
	"metrics":         "select evaluator, bucket_start, " + metricColumns + " from assay.metrics order by 1, 2",
	"segment_metrics": "select evaluator, bucket_start, segment, " + metricColumns + " from assay.segment_metrics order by 1, 2, 3",
	"alerts":          "select first_bucket, last_bucket, segment, state from assay.alerts order by 1, 3",
}

// checkResults compares with one clean run over all the rows, in a new warehouse.
func (w *world) checkResults(traffic traffic) {
	clean := newSite(w.t, w.backend)
	clean.createSource()
	clean.insert(slices.Concat(traffic.arrivals...))
	clean.write("assay.toml", agentTable+startLedger(w.t).toml("clean")+"[budget]\ncalls_per_run = 1000000")
	clean.write("monitors/m.toml", monitorTables)
	// A first run takes 24 buckets, so the runs under faults began that far back.
	clean.assay("run", "--from", hourStart(-23).Format(time.RFC3339), "--now", w.now.Format(time.RFC3339))
	for table, query := range results {
		want := clean.sql("%s", query)
		got := w.sql("%s", query)
		if !slices.Equal(want, got) || len(want) == 0 {
			w.t.Errorf("%s: %d rows in a clean run, and %d under faults\nonly clean: %q\nonly under faults: %q", table, len(want), len(got), lacking(want, got), lacking(got, want))
		}
	}
	if left := w.sql("select run_id from assay.runs where status = 'running'"); len(left) > 0 {
		w.t.Errorf("these runs are still recorded as running: %v", left)
	}
}

// lacking is the first few rows that others lack.
func lacking(rows, others []string) []string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(others, row) })
	return rows[:min(len(rows), 3)]
}

// checkMessages holds the channel to one open and then one resolve for each
// alert, and the alerts to the regressions. Only a runner that was maimed may
// cause a repeat, with the same id.
func (w *world) checkMessages(traffic traffic) {
	if found := w.sql("select first_bucket from assay.alerts where segment = '*' order by 1"); !slices.Equal(found, traffic.regressions) {
		w.t.Errorf("alerts start at %v, and regressions at %v", found, traffic.regressions)
	}
	want, got := map[string]string{}, map[string]string{}
	for _, id := range w.sql("select alert_id from assay.alerts") {
		want[id] = "alert.opened alert.resolved "
	}
	repeats := 0
	failing := map[string]bool{}
	previous := map[string]string{}
	for _, request := range w.hook.Accepted() {
		message := gjson.Get(request.Body, "data")
		id := message.Get("id").Str
		event := message.Get("event").Str
		failure := message.Get("failure").Str
		topic := cmp.Or(failure, "alert")
		switch {
		case id == previous[topic]:
			repeats++
		case topic == "alert":
			for _, alert := range message.Get("alerts.#.alert_id").Array() {
				got[alert.Str] += event + " "
			}
		case failure == "budget": // a warning has no end
		case failing[failure] == (event == "monitor.failing"):
			w.t.Errorf("%s came out of turn: %s", event, message)
		default:
			failing[failure] = !failing[failure]
		}
		previous[topic] = id
	}
	if difference := gocmp.Diff(want, got); difference != "" {
		w.t.Errorf("messages (-want +got):\n%s", difference)
	}
	maimed := 0
	for _, r := range w.runners {
		if r.maimed {
			maimed++
		}
	}
	maps.DeleteFunc(failing, func(_ string, open bool) bool { return !open })
	if left := w.sql("select message_id from assay.outbox where state <> 'sent'"); len(failing) > 0 || len(left) > 0 || repeats > maimed {
		w.t.Errorf("still told to be failing: %v; unsent: %v; %d repeats from %d maimed runners", failing, left, repeats, maimed)
	}
}

// checkSpending holds each runner to its budget, and lets a verdict be paid for
// twice only where one of the two payers was maimed.
func (w *world) checkSpending() {
	calls, payers := map[string]int{}, map[string]string{}
	for _, p := range w.judge.paid() {
		calls[p.payer]++
		if calls[p.payer] > callsPerRun {
			w.t.Errorf("%s went past its budget:\n%s", p.payer, w.runners[p.payer])
		}
		if w.runners[p.payer].maimed {
			continue
		}
		if first := payers[p.unit]; first != "" {
			w.t.Errorf("%s was paid for by %s and again by %s:\n%s\n%s", p.unit, first, p.payer, w.runners[first], w.runners[p.payer])
		}
		payers[p.unit] = p.payer
	}
}
