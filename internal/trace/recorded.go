package trace

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/internal/trace/rule"
)

// reading is the rules at work on one span's attributes.
type reading struct {
	*Rules
	rule.Frame
	attributes *rawjson.Object
}

var readings = sync.Pool{New: func() any { return &reading{Rules: ConventionRules()} }}

// read calls use with a reading that lasts until it returns.
func read(attributes *rawjson.Object, use func(*reading)) {
	r := readings.Get().(*reading)
	r.attributes = attributes
	r.SetObject(r.members, attributes)
	use(r)
	r.Reset()
	readings.Put(r)
}

func (r *reading) optional(text rule.Text) *string {
	if value, known := r.Text(text); known {
		return &value
	}
	return nil
}

func (r *reading) plain(text rule.Text) string {
	value, _ := r.Text(text)
	return value
}

// FillFrom gives a span, as an instrumentation recorded it, the fields that the
// conventions find in its attributes. But for the name, those that it has are kept.
func (s *Span) FillFrom(attributes *rawjson.Object) {
	read(attributes, func(r *reading) {
		if s.Name != "" {
			r.SetText(r.Name, s.Name)
		}
		s.Name = r.plain(r.Fields["name"])
		for name, field := range map[string]*string{"kind": &s.Kind, "conversation_id": &s.ConversationID, "workflow": &s.Workflow, "task": &s.Task, "model": &s.Model} {
			if *field == "" {
				*field = r.plain(r.Fields[name])
			}
		}
		for name, field := range map[string]**string{"input": &s.Input, "output": &s.Output, "system_prompt": &s.SystemPrompt, "context": &s.Context, "expected": &s.Expected} {
			if *field == nil {
				*field = r.optional(r.Fields[name])
			}
		}
		for name, field := range map[string]**int64{"prompt_tokens": &s.PromptTokens, "completion_tokens": &s.CompletionTokens} {
			if text, known := r.Text(r.Fields[name]); known && *field == nil {
				if count, err := strconv.ParseFloat(text, 64); err == nil && count >= 0 && count < MaxTokens {
					*field = new(int64(math.Round(count)))
				}
			}
		}
	})
	s.Recorded = true
}

// MaxTokens is more than any count of tokens; a number past it is not one.
const MaxTokens = 1e15

// NestedCallReach is how many parents up an outer record of a model call is looked for.
//
// One model call is often recorded by a framework, its client and the SDK, one
// inside another. The innermost span stands for the call. It takes the
// InheritedFields that it lacks from an outer one that holds no other call, and
// the outer one becomes a chain. Spans that are not tools, retrievers or agents may lie between.
const NestedCallReach = 3

// InheritedFields are those that pass from an outer record of a call to the innermost.
var InheritedFields = []string{"model", "input", "output", "system_prompt", "prompt_tokens", "completion_tokens"}

// KindOf reads a kind by any convention's name for it; it is "" if none knows it.
func KindOf(name string) string { return kindsByName()[strings.ToLower(strings.TrimSpace(name))] }

// kindsByName prefers Assay's own names, then the earlier convention's.
var kindsByName = sync.OnceValue(func() map[string]string {
	kinds := map[string]string{}
	for _, c := range slices.Backward(Conventions) {
		for kind, names := range c.Kinds {
			for _, name := range names {
				kinds[name] = kind
			}
		}
	}
	for _, kind := range Kinds {
		kinds[kind] = kind
	}
	return kinds
})
