package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

var countingMonitors = map[string]string{
	"monitors/llm.toml": `agent = "airline"
filters = [{ field = "kind", op = "=", value = "llm" }]
check = [{ name = "short", type = "words", max = 100 }, { name = "regrets", type = "keywords", required = ["unfortunately"] }]`,
	"monitors/tools.toml": `agent = "airline"
filters = [{ field = "kind", op = "=", value = "tool" }]
check = [{ name = "json", type = "json_valid" }, { name = "failed", type = "sql", sql = "status = 'error'" }]`,
	"monitors/conversations.toml": `agent = "airline"
scope = "conversation"
judge = [{ name = "completion", template = "task_completion" }]
check = [
  { name = "won", type = "sql", sql = "cast({{attributes.reward}} as float) = 1" },
  { name = "turns", type = "sql", sql = "turns" },
  { name = "spans", type = "sql", sql = "spans" },
]`,
}

func TestTheAirlineConversationsGiveTheirKnownCounts(t *testing.T) {
	testenv.SkipIfShort(t, "runs the program on a lot of data")
	t.Parallel()
	const file = "conversations/airline-spans.jsonl.gz"
	var expected map[string]json.RawMessage
	var known map[string]json.RawMessage
	text, err := os.ReadFile(testenv.PublicData(t, "expected.json"))
	if err != nil || json.Unmarshal(text, &expected) != nil || json.Unmarshal(expected[file], &known) != nil {
		t.Fatalf("cannot read the expected counts: %v", err)
	}
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		model := judgetest.New(t)
		files := maps.Clone(countingMonitors)
		files["assay.toml"] = model.Settings("default")
		w := newWorkspace(t, backend.New(t), files)
		w.assay("load", testenv.PublicData(t, file), "--agent=airline")
		for range 2 {
			w.assay("run", "--from=2026-03-02", "--to=2026-03-05")
		}
		sums := map[string]map[string]any{}
		for _, row := range w.rows("select evaluator, sum(population) as units, sum(scored) as scored, sum(value_sum) as total, sum(passed_sum) as passed from $.metrics group by evaluator") {
			sums[fmt.Sprint(row["evaluator"])] = row
		}
		for count, cell := range map[string]string{
			"spans": "spans.total", "traces": "turns.total", "conversations": "completion.scored", "conversations_with_reward_1": "won.passed",
			"llm_spans": "short.units", "llm_spans_with_output": "short.scored", "llm_output_words": "short.total",
			"llm_outputs_of_at_most_100_words": "short.passed", "llm_outputs_with_keyword_unfortunately": "regrets.passed",
			"tool_spans": "json.units", "tool_outputs_that_are_json": "json.passed", "tool_errors": "failed.passed",
		} {
			evaluator, column, _ := strings.Cut(cell, ".")
			if got := fmt.Sprint(sums[evaluator][column]); got != string(known[count]) {
				t.Errorf("%s: %s, want %s", count, got, known[count])
			}
		}
		if calls := fmt.Sprint(len(model.Calls())); calls != string(known["conversations"]) {
			t.Errorf("two runs made %s calls", calls)
		}
	})
}
