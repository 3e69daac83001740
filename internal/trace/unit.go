package trace

import (
	"slices"
	"strings"
)

// Unit is what one evaluation looks at: a span, a group of spans, a trace, a
// conversation, or a test case.
type Unit struct {
	ID string
	// Fields holds the fields that evaluators asked for, as text, under names
	// such as "output" and "attributes.region". A NULL field is absent.
	Fields map[string]string
	// Spans holds the unit's spans, without copies, by start time. It is filled
	// only when an evaluator asked for one of TranscriptFields.
	Spans []Span
}

// TranscriptFields are the prompt variables that are worked out from Unit.Spans.
var TranscriptFields = []string{
	"conversation", "prompts", "completions",
	"first_prompt", "last_prompt", "first_completion", "last_completion",
}

// Field returns one of Fields or of TranscriptFields, and false for NULL.
func (u *Unit) Field(name string) (string, bool) {
	if text, found := u.Fields[name]; found || !slices.Contains(TranscriptFields, name) {
		return text, found
	}
	transcript := u.Transcript()
	if name == "conversation" {
		return transcript.String(), len(transcript.Turns) > 0
	}
	role := RoleUser
	if strings.Contains(name, "completion") {
		role = RoleAssistant
	}
	switch texts := transcript.texts(role); {
	case len(texts) == 0:
		return "", false
	case strings.HasPrefix(name, "first_"):
		return texts[0], true
	case strings.HasPrefix(name, "last_"):
		return texts[len(texts)-1], true
	default:
		return strings.Join(texts, "\n\n"), true
	}
}

// Transcript is the unit as a dialogue. A unit with no spans, such as a test
// case, is the one exchange in its fields.
func (u *Unit) Transcript() *Transcript {
	if len(u.Spans) > 0 {
		return Transcribe(u.Spans)
	}
	field := func(name string) *string {
		if text, found := u.Fields[name]; found {
			return &text
		}
		return nil
	}
	return Transcribe([]Span{{Kind: KindLLM, Input: field("input"), Output: field("output"), SystemPrompt: field("system_prompt")}})
}
