package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/trace/rawjson"
)

// Transcribe tells spans, given by start time, as a dialogue. The spans say
// what happened; the history that model calls repeat only fills their gaps.
func Transcribe(spans []Span) *Transcript {
	w := &transcriber{said: map[Message]bool{}, toolSpans: map[string]bool{}}
	var traces [][]*Span
	position := map[string]int{}
	for i := range spans {
		span := &spans[i]
		id := cmp.Or(span.TraceID, span.SpanID)
		if _, seen := position[id]; !seen {
			position[id] = len(traces)
			traces = append(traces, nil)
		}
		traces[position[id]] = append(traces[position[id]], span)
		if w.System == "" && span.SystemPrompt != nil {
			w.System = *span.SystemPrompt
		}
		if span.Kind == KindTool {
			w.toolSpans[span.Name], w.toolSpans[""] = true, true
		}
	}
	for _, trace := range traces {
		w.addTrace(trace)
	}
	return &w.Transcript
}

type transcriber struct {
	Transcript
	said      map[Message]bool // by identity
	sinceUser map[Message]int  // what followed the user's last message, by identity
	toolSpans map[string]bool  // the tools that have spans; "" stands for any
	turnOpen  bool
	answer    *string // the last one in this trace
}

// identity is what a message keeps when a later call repeats it.
func identity(m Message) Message {
	if m.Role == RoleToolCall {
		return Message{Role: m.Role, Tool: m.Tool} // libraries respell the arguments
	}
	return Message{Role: m.Role, Text: strings.TrimSpace(m.Text)}
}

func (w *transcriber) add(m Message) {
	if !w.turnOpen || m.Role == RoleUser && len(w.sinceUser) > 0 {
		w.Turns = append(w.Turns, nil)
		w.turnOpen = true
	}
	w.Turns[len(w.Turns)-1] = append(w.Turns[len(w.Turns)-1], m)
	w.said[identity(m)] = true
	if m.Role == RoleUser || w.sinceUser == nil {
		w.sinceUser = map[Message]int{}
	}
	if m.Role != RoleUser {
		w.sinceUser[identity(m)]++
	}
	if m.Role == RoleAssistant {
		w.answer = &m.Text
	}
}

func (w *transcriber) addTrace(spans []*Span) {
	w.turnOpen = false
	w.answer = nil
	steps, opening, closing := outline(spans)
	var calls [][2][]Message
	for _, span := range steps {
		if span.Kind != KindTool && span.Kind != KindRetriever {
			sent, replied := span.exchange()
			calls = append(calls, [2][]Message{w.withoutSystem(sent), replied})
		}
	}
	var first []Message
	if len(calls) > 0 {
		first = calls[0][0]
	}
	asked := w.addOpening(opening, first)
	for _, span := range steps {
		if span.Kind == KindTool || span.Kind == KindRetriever {
			w.addTool(span)
			continue
		}
		sent := calls[0][0]
		replied := calls[0][1]
		calls = calls[1:]
		// Under a root that holds the user's words, a prompt is the agent's own
		// writing, unless it carries the dialogue on.
		if at := lastUser(sent); at >= 0 {
			continues := at > 0 && at == len(sent)-1 && w.answer != nil && identity(sent[at-1]) == identity(Message{Role: RoleAssistant, Text: *w.answer})
			if continues || opening == nil && identity(sent[at]) != asked {
				w.add(sent[at])
				asked = identity(sent[at])
			}
		}
		w.addToolUse(sent[lastUser(sent)+1:])
		for _, message := range replied {
			if message.Role != RoleToolCall || !w.toolSpans[message.Tool] {
				w.add(message)
			}
		}
	}
	// A root that returns the agent's whole state has nothing to add to its answer.
	if closing != nil && (w.answer == nil || strings.TrimSpace(*w.answer) != strings.TrimSpace(*closing) && !isStructured(*closing)) {
		w.add(Message{Role: RoleAssistant, Text: *closing})
	}
}

// outline sorts a trace into its steps (model and tool calls) and the spans
// around them, which give what the user asked and what the agent answered.
func outline(spans []*Span) (steps []*Span, opening, closing *string) {
	parents := map[string]bool{}
	modelParents := map[string]bool{}
	hasModel := false
	for _, span := range spans {
		parents[span.ParentSpanID] = span.ParentSpanID != ""
		if span.Kind == KindLLM {
			hasModel = true
			modelParents[span.ParentSpanID] = span.ParentSpanID != ""
		}
	}
	var last, opener *Span
	called := false
	for _, span := range spans {
		switch {
		case span.Kind == KindLLM && !modelParents[span.SpanID], span.Kind == "" && !hasModel && !parents[span.SpanID]:
			steps = append(steps, span)
			called = true
			if span.Output != nil && (last == nil || span.outlasts(last)) {
				last = span
				closing = nil
			}
		case span.Kind == KindTool || span.Kind == KindRetriever:
			steps = append(steps, span)
		default:
			holdsFirst := called && span.StartTime.Equal(spans[0].StartTime) && parents[span.SpanID]
			if span.Input != nil && *span.Input != "" && (opener == nil && (!called || holdsFirst) || opener != nil && opener.ParentSpanID == span.SpanID) {
				opener = span
				opening = span.Input
			}
			if span.Output != nil && (*span.Output != "" || !hasModel) && (last == nil || span.outlasts(last)) {
				last = span
				closing = span.Output
			}
		}
	}
	return steps, opening, closing
}

// outlasts tells whether a span has the later word than one that started before it.
func (s *Span) outlasts(earlier *Span) bool {
	switch {
	case earlier.ParentSpanID == s.SpanID:
		return true
	case s.ParentSpanID != earlier.SpanID && s.StartTime.Equal(earlier.StartTime) && s.EndTime.Equal(earlier.EndTime):
		return s.depth() <= earlier.depth()
	case s.ParentSpanID == earlier.SpanID, earlier.ParentSpanID == "" && s.ParentSpanID != "":
		return false
	}
	return earlier.EndTime.IsZero() || s.EndTime.After(earlier.EndTime)
}

// depth decides between spans of equal times, as the SQL for a unit's output does.
func (s *Span) depth() int {
	depth := 0
	if s.ParentSpanID != "" {
		depth += 2
	}
	if s.Kind == KindLLM {
		depth++
	}
	return depth
}

// addOpening adds the earlier turns that only the first call's history knows
// of, then what the user asks now, whose identity it returns.
func (w *transcriber) addOpening(opening *string, sent []Message) Message {
	at := lastUser(sent)
	// Where each call is a trace of its own, one that returns a tool's result repeats the question.
	if at >= 0 && at < len(sent)-1 && opening == nil && w.said[identity(sent[at])] {
		w.turnOpen = true
		return identity(sent[at])
	}
	for _, message := range w.missed(sent[:max(at, 0)]) {
		w.add(message)
	}
	w.answer = nil
	switch {
	case opening != nil:
		w.add(Message{Role: RoleUser, Text: *opening})
	case at >= 0:
		w.add(sent[at])
		return identity(sent[at])
	}
	return Message{}
}

// missed returns the end of a history that the transcript lacks.
func (w *transcriber) missed(history []Message) []Message {
	if len(w.Turns) == 0 {
		return history
	}
	for i, message := range slices.Backward(history) {
		if message.Role != RoleToolCall && message.Role != RoleToolResult && w.said[identity(message)] {
			if next := slices.IndexFunc(history[i+1:], isUser); next >= 0 {
				return history[i+1+next:]
			}
			break
		}
	}
	return nil
}

// addToolUse adds the tool calls and results in a prompt that no span has told.
func (w *transcriber) addToolUse(messages []Message) {
	repeats := map[Message]int{}
	for _, message := range messages {
		if message.Role == RoleAssistant || w.toolSpans[message.Tool] {
			continue
		}
		id := identity(message)
		repeats[id]++
		if repeats[id] > w.sinceUser[id] {
			w.add(message)
		}
	}
}

func (w *transcriber) addTool(span *Span) {
	name := cmp.Or(span.Name, span.Kind)
	w.add(Message{Role: RoleToolCall, Tool: name, Text: *cmp.Or(span.Input, new(""))})
	if result := cmp.Or(span.Output, span.Context); result != nil {
		w.add(Message{Role: RoleToolResult, Tool: name, Text: *result})
	} else if span.Status == StatusError {
		w.add(Message{Role: RoleToolResult, Tool: name, Text: "(the call failed)"})
	}
}

func (w *transcriber) withoutSystem(messages []Message) []Message {
	return slices.DeleteFunc(messages, func(m Message) bool {
		if m.Role == RoleSystem {
			w.System = cmp.Or(w.System, m.Text)
		}
		return m.Role == RoleSystem
	})
}

func isUser(m Message) bool { return m.Role == RoleUser }

func lastUser(messages []Message) int {
	for i, message := range slices.Backward(messages) {
		if isUser(message) {
			return i
		}
	}
	return -1
}

// isStructured tells whether text is a JSON object or array.
func isStructured(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return text != "" && (text[0] == '{' || text[0] == '[') && rawjson.Parse(text) != ""
}
