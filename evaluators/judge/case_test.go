package judge

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/assay/assay/internal/trace"
)

func replying(reply func(*Question) Reply) Asker {
	return func(q *Question) (Answer, error) {
		answer := Answer{Model: q.Model, Key: q.Model + q.Variant, Usage: Usage{Prompt: 1}}
		if err := q.Read(reply(q)); err != nil {
			answer.Failure = &Failure{Message: err.Error()}
		}
		return answer, nil
	}
}

// saying replies by the model's name, followed by the number of a repeat.
func saying(texts map[string]string) Asker {
	return replying(func(q *Question) Reply { return Reply{Text: texts[q.Model+q.Variant]} })
}

func decide(t *testing.T, c *Case, ask Asker) Verdict {
	t.Helper()
	v, err := c.Decide(ask)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestMethods(t *testing.T) {
	t.Parallel()
	score := func(value int) string {
		return fmt.Sprintf(`{"reasoning":"gave %d","score":%d,"confidence":"high"}`, value, value)
	}
	const panel = "models = ['default', 'b', 'c']\n"
	for name, c := range map[string]struct {
		keys    string
		replies map[string]string
		want    string // status, value, calls, reasoning
		details string
	}{
		"clear, no repeat": {"repeats = 3", map[string]string{"default": score(5)}, "ok 5 1 gave 5", ""},
		"borderline":       {"repeats = 3", map[string]string{"default": score(3), "default1": score(5), "default2": score(4)}, "ok 4 3 gave 4", `"votes"`},
		"even repeats":     {"repeats = 2", map[string]string{"default": score(4), "default1": score(3)}, "ok 3.5 2 gave 4", ""},
		"panel":            {panel, map[string]string{"default": score(1), "b": score(5), "c": score(2)}, "ok 2 3 gave 2", `{"model":"b","value":5}`},
		"one fails":        {panel, map[string]string{"b": score(4), "c": score(4)}, "ok 4 3 gave 4", `"error"`},
		"most fail":        {panel, map[string]string{"b": score(4)}, "error 0 3 the reply holds no verdict", ""},
		"most abstain":     {panel + "not_applicable = true", map[string]string{"default": `{"score":null}`, "b": `{"score":null}`, "c": score(1)}, "not_applicable 0 3 ", ""},
		"sure":             {"escalate_to = 'b'", map[string]string{"default": score(2)}, "ok 2 1 gave 2", ""},
		"unsure":           {"escalate_to = 'b'", map[string]string{"default": `{"score":5,"confidence":"low"}`, "b": score(1)}, "ok 1 2 gave 1", `"escalated_from"`},
		"middling":         {"escalate_to = 'b'", map[string]string{"default": score(3), "b": score(4)}, "ok 4 2 gave 4", ""},
		"cheap one fails":  {"escalate_to = 'b'", map[string]string{"b": score(4)}, "ok 4 2 gave 4", ""},
		"details":          {"details = ['strengths']", map[string]string{"default": `{"strengths":["a\u0000","\\u0000"],"score":4}`}, "ok 4 1 ", `{"strengths":["a\ufffd","\\u0000"]}`},
	} {
		opened, _ := mustDefine(t, polite+c.keys).Open(answered("Hi"))
		v := decide(t, opened, saying(c.replies))
		if got := fmt.Sprintf("%s %v %d %s", v.Status, v.Value, v.PromptTokens, v.Reasoning); got != c.want || !strings.Contains(v.Details, c.details) {
			t.Errorf("%s: %q %s, want %q %s", name, got, v.Details, c.want, c.details)
		}
	}
}

func TestDecisionReadsProbabilities(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		keys  string
		reply Reply
		value float64
		label string
	}{
		{"", Reply{Text: "4", Chances: map[string]float64{"4": 0.5, "\t" + "4": 0.1, "5": 0.2, "The": 0.2}}, 4.25, ""},
		{"labels = { rude = 0, polite = 1 }", Reply{Text: "B", Chances: map[string]float64{"A": 0.1, "B": 0.9}}, 0.9, "polite"},
		{"labels = { rude = 0, polite = 1 }", Reply{Text: "a."}, 0, "rude"},
		{"scale = [0, 10]", Reply{Text: "K"}, 10, ""},
		{"", Reply{Text: "<think>3?</think> 2", Chances: map[string]float64{"<think>": 0.99, "5": 0.01}}, 2, ""},
		{"escalate_to = 'b'", Reply{Text: "4", Chances: map[string]float64{"4": 0.6, "2": 0.4}}, 1, ""},
	} {
		opened, _ := mustDefine(t, polite+"decision = true\n"+c.keys).Open(answered("Hi"))
		v := decide(t, opened, replying(func(q *Question) Reply {
			if q.Model == "b" || !q.Chances || q.Schema != nil {
				return Reply{Text: "1"}
			}
			return c.reply
		}))
		if v.Status != StatusOK || math.Abs(v.Value-c.value) > 1e-9 || v.Label != c.label {
			t.Errorf("%s, %+v: %+v", c.keys, c.reply, v)
		}
	}
}

func TestInspectionReadsWhatItAsksFor(t *testing.T) {
	t.Parallel()
	unit := &trace.Unit{}
	for i := range 20 {
		output := fmt.Sprint("result ", i, strings.Repeat(" filler", 100), " NEEDLE", i, " password=hunter22 ", strings.Repeat(" filler", 30))
		unit.Spans = append(unit.Spans, trace.Span{SpanID: fmt.Sprint(i), Kind: trace.KindTool, Name: "search", Input: new("query"), Output: &output})
	}
	j := mustDefine(t, "prompt = '{{conversation}}'\nmodel = 'small'\ninspect = true\nmax_steps = 3")
	c, _ := j.Open(unit)
	v := decide(t, c, replying(func(q *Question) Reply {
		if q.Tokens() > 3000 || strings.Contains(q.Prompt, "hunter22") || !strings.Contains(q.Prompt, "[11] tool search") {
			t.Errorf("%d tokens: %s", q.Tokens(), q.Prompt)
		}
		if strings.Contains(q.Prompt, "NEEDLE10 ") && strings.Contains(q.Prompt, "look at 11") {
			return Reply{Text: `{"reasoning":"found","read":[],"score":1}`}
		}
		return Reply{Text: `{"reasoning":"look at 11","read":[11,999],"score":5}`}
	}))
	if v.Value != 1 || v.PromptTokens != 2 || v.Details != `{"inspected":[11]}` {
		t.Errorf("%+v", v)
	}
	steps := 0
	decide(t, c, replying(func(*Question) Reply {
		steps++
		return Reply{Text: fmt.Sprintf(`{"read":[%d],"score":3}`, steps)}
	}))
	if steps != 3 {
		t.Errorf("a judge that never stops took %d steps", steps)
	}
}
