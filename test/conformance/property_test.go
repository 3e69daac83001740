package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
)

var modelFilters = []modelFilter{
	{``, func(trace.Span) bool { return true }},
	{`{ field = "kind", op = "=", value = "llm" }`, func(s trace.Span) bool { return s.Kind == "llm" }},
	{`{ field = "model", op = "!=", value = "small" }`, func(s trace.Span) bool { return s.Model != "small" }},
	{`{ field = "status", op = "in", value = ["ok"] }`, func(s trace.Span) bool { return s.Status == "ok" }},
	{`{ sql = "{{attributes.geo.region}} = 'eu' or prompt_tokens > 20" }, { field = "output", op = "not_null" }`, func(s trace.Span) bool {
		return (regionOf(s) == "eu" || s.PromptTokens != nil && *s.PromptTokens > 20) && s.Output != nil
	}},
}

// Each stretch of traffic runs over a night on which New York's clocks change.
var clockChanges = []time.Time{time.Date(2026, 3, 8, 2, 0, 0, 0, time.UTC), time.Date(2026, 11, 1, 1, 0, 0, 0, time.UTC)}

const trafficLength = 7 * time.Hour

func drawMonitor(t *rapid.T) modelMonitor {
	zone, _ := time.LoadLocation(rapid.SampledFrom([]string{"UTC", "America/New_York", "Asia/Kathmandu"}).Draw(t, "zone"))
	return modelMonitor{
		scope: rapid.SampledFrom(monitors.Scopes).Draw(t, "scope"), daily: rapid.Bool().Draw(t, "daily"), zone: zone,
		filter:   modelFilters[rapid.IntRange(0, len(modelFilters)-1).Draw(t, "filter")],
		segments: []string{"model", "attributes.geo.region"}[rapid.IntRange(0, 2).Draw(t, "segments left out"):],
		max:      rapid.SampledFrom([]int{35, 21, 3, 100}).Draw(t, "max"), percent: rapid.SampledFrom([]int{100, 70, 7}).Draw(t, "percent"),
	}
}

func (m modelMonitor) toml() string {
	return fmt.Sprintf("scope = %q\nbucket = %q\ntimezone = %q\nlookback = '4d'\nfilters = [%s]\nsegments = %s\nsample = { max = %d, percent = %d }\n%s",
		m.scope, map[bool]string{true: "day", false: "hour"}[m.daily], m.zone, m.filter.toml,
		strings.ReplaceAll(fmt.Sprintf("%q", m.segments), `" "`, `", "`), m.max, m.percent, modelChecks)
}

func oneOf[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// drawSpans makes traces that cross buckets, with ties in time, gaps in fields, and earlier copies of some spans.
func drawSpans(t *rapid.T, from time.Time) []trace.Span {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "traffic"), 0))
	traces := rapid.SampledFrom([]int{120, 40, 8}).Draw(t, "traces")
	var spans []trace.Span
	for i := range traces {
		start := from.Add(time.Duration(random.IntN(60)) * 5 * time.Minute)
		conversation := oneOf(random, "", fmt.Sprint("c", random.IntN(traces/2)), fmt.Sprint("C'", random.IntN(traces/2)))
		for j := range 1 + random.IntN(5) {
			s := trace.Span{
				TraceID: fmt.Sprint("t", i), SpanID: fmt.Sprint(oneOf(random, "a", "B", "é"), i, "-", j),
				ConversationID: oneOf(random, conversation, ""), Kind: oneOf(random, "llm", "llm", "llm", "tool", "agent", "retriever", ""),
				Task: oneOf(random, "plan", "act", ""), Workflow: oneOf(random, "main", ""), Status: oneOf(random, "ok", "ok", "error", ""),
				Model: oneOf(random, "large", "large", "large", "small", "Tiny", ""), PromptTokens: oneOf(random, nil, new(random.Int64N(60)), new(int64(5))),
				Attributes: oneOf(random, `{"geo.region": "eu"}`, `{"geo": {"region": "us"}}`, `{"geo": {"region": "us"}}`, `{"geo.region": null}`, `{"geo":`, ""),
				Output:     oneOf(random, nil, new(""), new("ok"), new("SORRY, no"), new(`{"a": 1}`), new("one two\nthree four 🙂"), new(fmt.Sprint(random.IntN(1e6)))),
				StartTime:  start.Add(time.Duration(random.IntN(4)) * 20 * time.Minute),
			}
			s.EndTime = s.StartTime.Add(time.Duration(1+random.IntN(3)) * 20 * time.Minute)
			earlier := s
			earlier.EndTime = oneOf(random, time.Time{}, s.StartTime)
			earlier.Output = new("unfinished")
			earlier.Status = "ok"
			spans = append(spans, oneOf(random, []trace.Span{s}, []trace.Span{s}, []trace.Span{s, s}, []trace.Span{earlier, s})...)
		}
	}
	random.Shuffle(len(spans), func(i, j int) { spans[i], spans[j] = spans[j], spans[i] })
	return spans
}

// runSparse runs a monitor on random traffic, in which a field may well be missing throughout.
func (f *fixture) runSparse(m *config.Monitor, options runner.Options) {
	f.t.Helper()
	if _, err := f.Run(f.ctx, m, options); err != nil && !strings.Contains(err.Error(), "has never found") {
		f.t.Fatalf("%v", err)
	}
}

func (f *fixture) reset() {
	f.execInSource("delete from @.calls")
	for _, table := range []string{"scores", "metrics", "segment_metrics", "buckets", "leases"} {
		f.exec("delete from @." + table)
	}
}

func TestSQLFollowsTheModel(t *testing.T) {
	eachLayout(t, func(t *testing.T, f *fixture) {
		property(t, f, 30, func(t *rapid.T, f *fixture) {
			model := drawMonitor(t)
			from := rapid.SampledFrom(clockChanges).Draw(t, "night")
			spans := drawSpans(t, from)
			f.reset()
			f.insert(spans...)
			f.runSparse(f.monitor("m", model.toml()), runner.Options{From: from.Add(-25 * time.Hour), Now: from.Add(48 * time.Hour)})
			got := bucketResult{
				f.rows("select " + modelScoreColumns + " from @.scores where weight > 0"),
				f.rows("select evaluator, bucket_start, " + modelMetricColumns + " from @.metrics where population > 0"),
				f.rows("select evaluator, bucket_start, segment, " + modelMetricColumns + " from @.segment_metrics where population > 0"),
			}
			if diff := cmp.Diff(model.results(spans), got); diff != "" {
				t.Fatalf("%s\n-model +warehouse:\n%s", model.toml(), diff)
			}
		})
	})
}

// published is everything that a monitor has published about buckets with units, but for run ids and clock times.
func (f *fixture) published(monitor string) bucketResult {
	const metrics = "evaluator, bucket_start, version, " + modelMetricColumns + ", errors, mean, p50, p95, mean_score, pass_rate, ci_low, ci_high, effective_n"
	where := " where monitor = '" + monitor + "'"
	return bucketResult{
		f.rows("select " + modelScoreColumns + ", version, unit_time, trace_id, span_id, conversation_id, status, score, reasoning, input, output from @.scores" + where),
		f.rows("select " + metrics + " from @.metrics" + where + " and population > 0"),
		f.rows("select segment, " + metrics + " from @.segment_metrics" + where + " and population > 0"),
	}
}

func TestResultsDoNotDependOnWhenRowsArrive(t *testing.T) {
	eachLayout(t, func(t *testing.T, f *fixture) {
		property(t, f, 10, func(t *rapid.T, f *fixture) {
			model := drawMonitor(t)
			from := rapid.SampledFrom(clockChanges).Draw(t, "night")
			spans := drawSpans(t, from)
			definition := model.toml() + "\n[[judge]]\nname = 'rated'\nprompt = 'Rate {{output}}'\nscale = [1, 5]"
			f.reset()
			step, now := trafficLength/2, from
			if model.daily {
				step = 12 * time.Hour
			}
			for part := range slices.Chunk(spans, len(spans)/3+1) {
				now = now.Add(step)
				f.insert(part...)
				f.runSparse(f.monitor("gradual", definition), runner.Options{Now: now})
			}
			end := runner.Options{Now: from.Add(60 * time.Hour)}
			f.runSparse(f.monitor("gradual", definition), end)
			paid := len(f.judge.Calls())
			f.runSparse(f.monitor("at-once", definition), end)
			if diff := cmp.Diff(f.published("at-once"), f.published("gradual")); diff != "" {
				t.Fatalf("%s\n-at once +gradual:\n%s", definition, diff)
			}
			f.expectCalls(paid)
		})
	})
}
