// Package trace holds spans, the units made of them, and how both read as text.
package trace

import (
	"slices"
	"time"
)

// Span is one step of an agent, and one row of the spans table. An empty
// string, a nil pointer and a zero time are all NULL. The text fields are
// pointers because empty text is evaluated and missing text is not.
type Span struct {
	TraceID          string
	SpanID           string
	ParentSpanID     string
	ConversationID   string
	Agent            string
	Name             string
	Kind             string
	Workflow         string
	Task             string
	StartTime        time.Time
	EndTime          time.Time
	Status           string
	Model            string
	Input            *string
	Output           *string
	SystemPrompt     *string
	Context          *string
	Expected         *string
	PromptTokens     *int64
	CompletionTokens *int64
	Attributes       string // a JSON object

	// These two are worked out from the fields above, unless they are given.
	LatencyMS   *float64
	TotalTokens *int64
	// Recorded is true if the conventions gave the fields. Such a model call
	// may be one of several nested spans that record the same call.
	Recorded bool
}

// The values of Span.Kind.
const (
	KindLLM       = "llm"
	KindTool      = "tool"
	KindRetriever = "retriever"
	KindAgent     = "agent"
	KindChain     = "chain"
	KindOther     = "other"
)

// The values of Span.Status.
const (
	StatusOK    = "ok"
	StatusError = "error"
)

// AttributePrefix starts the name of a field that is read from Span.Attributes.
const AttributePrefix = "attributes."

// MessageEventPrefix starts the names of the events and log records that hold a span's messages.
const MessageEventPrefix = "gen_ai."

var (
	// Kinds lists the values of Span.Kind.
	Kinds = []string{KindLLM, KindTool, KindRetriever, KindAgent, KindChain, KindOther}

	// StoredFields are the fields that a source can map, in the order of Span.
	StoredFields = []string{
		"trace_id", "span_id", "parent_span_id", "conversation_id", "agent", "name", "kind",
		"workflow", "task", "start_time", "end_time", "status", "model", "input", "output",
		"system_prompt", "context", "expected", "prompt_tokens", "completion_tokens", "attributes",
	}

	// SpanFields are the fields of every unit.
	SpanFields = slices.Concat(StoredFields, []string{"latency_ms", "total_tokens"})

	// GroupFields are the fields that only a unit of several spans has.
	GroupFields = []string{"turns", "spans", "duration_ms"}
)
