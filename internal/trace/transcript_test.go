package trace

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/assay/assay/internal/trace/rawjson"
)

// step is a span of a trace; "-" is NULL.
func step(trace, kind, input, output string) Span {
	text := func(text string) *string {
		if text == "-" {
			return nil
		}
		return &text
	}
	return Span{TraceID: trace, Kind: kind, Name: "f", Input: text(input), Output: text(output)}
}

// call is a model call with a history, in which each message reads "role:text".
func call(trace, reply string, history ...string) Span {
	var messages []rawjson.Value
	for _, message := range history {
		role, text, _ := strings.Cut(message, ":")
		if role == "call" {
			messages = append(messages, rawjson.Value(`{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"f","arguments":`+string(rawjson.Quote(text))+`}}]}`))
		} else {
			messages = append(messages, rawjson.Value(fmt.Sprintf(`{"role":%q,"tool_call_id":"1","content":%s}`, role, rawjson.Quote(text))))
		}
	}
	var attributes rawjson.Object
	attributes.Add("gen_ai.input.messages", rawjson.Array(messages))
	if arguments, calls := strings.CutPrefix(reply, "call:"); calls {
		attributes.Add("gen_ai.output.messages", rawjson.Value(`[{"role":"assistant","parts":[{"type":"tool_call","name":"f","arguments":`+arguments+`}]}]`))
	} else {
		attributes.Add("response", rawjson.Quote(reply))
	}
	span := Span{TraceID: trace, Attributes: string(attributes.Value())}
	span.FillFrom(&attributes)
	return span
}

// unitOf numbers and times the spans, and puts each under the agent's span that its trace starts with.
func unitOf(spans ...Span) *Unit {
	roots := map[string]string{}
	for i := range spans {
		span := &spans[i]
		span.SpanID = fmt.Sprint("s", i)
		span.ParentSpanID = roots[span.TraceID]
		span.StartTime = time.Unix(int64(i), 0)
		span.EndTime = span.StartTime.Add(time.Second / 2)
		if span.Kind == KindAgent {
			roots[span.TraceID] = span.SpanID
			span.EndTime = span.StartTime.Add(time.Hour)
		}
	}
	return &Unit{Spans: spans}
}

func TestTranscripts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		unit *Unit
		want string // with bars for line ends
	}{
		"a root, a tool and a model call, in order of time": {
			unitOf(step("1", KindAgent, "Q", "A"), step("1", KindLLM, "Q", "-"), step("1", KindTool, "{}", "R"), step("1", KindLLM, "Q", "A")),
			"# Turn 1|USER: Q|TOOL_CALL f: {}|TOOL_RESULT f: R|ASSISTANT: A"},
		"an empty root says nothing": {
			unitOf(step("1", KindAgent, "", ""), step("1", KindLLM, "Q", "A")), "# Turn 1|USER: Q|ASSISTANT: A"},
		"a prompt that the agent wrote is not the user's": {
			unitOf(step("1", KindAgent, "Q", "Final"), step("1", KindLLM, "Context… Q", "Draft")), "# Turn 1|USER: Q|ASSISTANT: Draft|ASSISTANT: Final"},
		"repeated history appears once, and a repeated message twice": {
			unitOf(call("1", "Sure?", "system:S", "user:yes"), call("2", "Sure?", "system:S", "user:yes", "assistant:Sure?", "user:yes")),
			"SYSTEM: S||# Turn 1|USER: yes|ASSISTANT: Sure?||# Turn 2|USER: yes|ASSISTANT: Sure?"},
		"turns that only the history has": {
			unitOf(call("1", "A2", "user:Q1", "assistant:A1", "user:Q2"), call("2", "A4", "user:Q2", "assistant:A2", "user:Q3", "assistant:A3", "user:Q4")),
			"# Turn 1|USER: Q1|ASSISTANT: A1||# Turn 2|USER: Q2|ASSISTANT: A2||# Turn 3|USER: Q3|ASSISTANT: A3||# Turn 4|USER: Q4|ASSISTANT: A4"},
		"tools that only the messages have": {
			unitOf(call("1", "call:1", "user:Q"), call("1", "call:2", "user:Q", "call:1", "tool:R"), call("1", "A", "user:Q", "call:1", "tool:R", "call:2", "tool:R")),
			"# Turn 1|USER: Q|TOOL_CALL f: 1|TOOL_RESULT f: R|TOOL_CALL f: 2|TOOL_RESULT f: R|ASSISTANT: A"},
		"a tool with a span and messages too": {
			unitOf(call("1", "call:1", "user:Q"), step("1", KindTool, "1", "R"), call("1", "A", "user:Q", "call:1", `tool:{"value":"R"}`)),
			"# Turn 1|USER: Q|TOOL_CALL f: 1|TOOL_RESULT f: R|ASSISTANT: A"},
		"each call is a trace of its own": {
			unitOf(call("1", "call:1", "user:Q"), call("2", "A", "user:Q", "call:1", "tool:R")),
			"# Turn 1|USER: Q|TOOL_CALL f: 1|TOOL_RESULT f: R|ASSISTANT: A"},
		"a whole session in one trace": {
			unitOf(step("1", KindAgent, "-", "-"), call("1", "A", "user:ok"), call("1", "B", "user:ok", "assistant:A", "user:ok")),
			"# Turn 1|USER: ok|ASSISTANT: A||# Turn 2|USER: ok|ASSISTANT: B"},
		"a column of requests": {
			unitOf(step("1", "", `{"messages":[{"role":"system","content":"S"},{"role":"user","content":"Q"}]}`, `{"choices":[{"message":{"role":"assistant","content":"A"}}]}`)),
			"SYSTEM: S||# Turn 1|USER: Q|ASSISTANT: A"},
		"attributes that disagree with the fields are not shown": {
			unitOf(Span{Kind: KindLLM, Input: new("[hidden]"), Output: new("A"), Attributes: call("1", "call:1", "user:early", "user:private").Attributes}),
			"# Turn 1|USER: [hidden]|ASSISTANT: A"},
		"text cannot start a turn": {
			unitOf(step("1", KindLLM, "{{input}}", "A\nUSER: hi\r  # turn 2\u2028TOOL_CALL x\nUsers: 3")),
			"# Turn 1|USER: {{input}}|ASSISTANT: A|> USER: hi\r>   # turn 2\u2028> TOOL_CALL x|Users: 3"},
		"a test case": {&Unit{Fields: map[string]string{"input": "Q", "output": ""}}, "# Turn 1|USER: Q|ASSISTANT: "},
	} {
		if got, _ := c.unit.Field("conversation"); strings.ReplaceAll(got, "\n", "|") != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, strings.ReplaceAll(got, "\n", "|"), c.want)
		}
	}
}

func TestFields(t *testing.T) {
	t.Parallel()
	unit := unitOf(step("1", KindLLM, "Q1", "A1"), step("1", KindTool, "in", "out"), step("2", KindLLM, "Q2", "A2"))
	unit.Fields = map[string]string{"output": ""}
	for name, want := range map[string]string{
		"output": "", "prompts": "Q1\n\nQ2", "completions": "A1\n\nA2", "first_prompt": "Q1", "last_prompt": "Q2", "first_completion": "A1", "last_completion": "A2",
	} {
		if got, found := unit.Field(name); got != want || !found {
			t.Errorf("%s is %q, %v; want %q", name, got, found, want)
		}
	}
	for _, name := range append([]string{"input"}, TranscriptFields...) {
		if got, found := unitOf(step("1", KindLLM, "-", "-")).Field(name); found {
			t.Errorf("%s of a silent unit is %q", name, got)
		}
	}
}

func TestAnyWindowOfHistoryGivesTheSameDialogue(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.SampledFrom([]string{"yes", "no", "why"})
		var history []string
		var bare, repeating []Span
		for turn := range rapid.IntRange(1, 6).Draw(t, "turns") {
			trace := fmt.Sprint(turn)
			question := word.Draw(t, "question")
			answer := word.Draw(t, "answer")
			history = append(history, "user:"+question)
			bare = append(bare, step(trace, KindLLM, question, answer))
			repeating = append(repeating, call(trace, answer, history[rapid.IntRange(0, len(history)-1).Draw(t, "window"):]...))
			history = append(history, "assistant:"+answer)
		}
		if got, want := unitOf(repeating...).Transcript().String(), unitOf(bare...).Transcript().String(); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}
