package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
)

// chatStep keeps in order the messages that have no times of their own.
const chatStep = time.Millisecond

// chatLog makes a list of messages a conversation: a trace for each thing that
// the user says, with a span for each reply and each tool call.
type chatLog struct {
	like    trace.Span // what all its spans share
	spans   []*trace.Span
	turn    *trace.Span
	waiting []pendingCall
	system  *string
	clock   time.Time
	// history is a hash of the messages so far. Ids come from it, so a log that is
	// exported again after it has grown adds only its new spans.
	history *xxhash.Digest
}

type pendingCall struct {
	id   string
	span *trace.Span
}

func (d *decoder) chat(c *columns) error {
	d.first = cmp.Or(d.first, c.row)
	c.has[slotSpanID] = false
	messages := c.value(slotMessages).Document()
	messages = cmp.Or(messages.At("messages"), messages)
	if !messages.IsArray() {
		return fmt.Errorf("%s: %s is not a list of messages", cmp.Or(d.Map["messages"], "messages"), c.value(slotMessages).Quoted())
	}
	like, err := d.fields(c)
	if err != nil {
		return err
	}
	if c.has[slotStatus] {
		c.extra = append(c.extra, c.fields[slotStatus])
	}
	attributes, err := c.attributes()
	if err != nil {
		return err
	}
	log := &chatLog{like: *like, system: like.SystemPrompt, clock: like.StartTime, history: xxhash.New()}
	log.like.ConversationID = cmp.Or(like.ConversationID, like.SpanID, d.madeID(c.row.JSON()))
	if key := xxhash.Sum64String(log.like.ConversationID + string(messages)); d.repeats[key] > 0 { // really said twice
		fmt.Fprint(log.history, d.repeats[key])
		d.repeats[key]++
	} else {
		d.repeats[key] = 1
	}
	fmt.Fprint(log.history, log.like.ConversationID)
	number := 0
	for message := range messages.Elements() {
		number++
		if err := log.add(c.row, message); err != nil {
			return fmt.Errorf("message %d: %w", number, err)
		}
	}
	for _, span := range log.spans {
		if span.StartTime.Year() == 1 {
			return d.missingTime(c)
		}
		if err := d.finish(span, attributes); err != nil {
			return err
		}
	}
	return nil
}

func (l *chatLog) add(row *rows.Row, message rawjson.Value) error {
	parts, ok := trace.ParseMessage(message)
	if !ok {
		return fmt.Errorf("%s has no role such as system, user, assistant or tool", rows.ValueOf(message).Quoted())
	}
	keys := row.Inner(message)
	for _, key := range []string{"timestamp", "created_at", "time"} {
		at, err := readTime(rows.Field{Name: key, Value: keys.Get(key)})
		if err != nil {
			return err
		}
		if at.After(l.clock) || l.spans == nil && !at.IsZero() {
			l.clock = at
		}
	}
	var reply *trace.Span
	for _, part := range parts {
		fmt.Fprintf(l.history, "\x00%s\x00%s\x00%s", part.Role, part.Tool, part.Text)
		if reply == nil && (part.Role == trace.RoleAssistant || part.Role == trace.RoleToolCall) {
			reply = l.start("chat", trace.KindLLM)
			reply.Model = l.like.Model
			reply.Input = l.turn.Input
			reply.SystemPrompt = l.system
		}
		switch part.Role {
		case trace.RoleSystem:
			if l.system != nil && l.turn == nil {
				part.Text = *l.system + "\n\n" + part.Text
			}
			l.system = &part.Text
		case trace.RoleUser:
			l.startTurn().Input = &part.Text
		case trace.RoleAssistant:
			reply.Output = &part.Text
			l.turn.Output = &part.Text
		case trace.RoleToolCall:
			call := l.start(part.Tool, trace.KindTool)
			call.Input = &part.Text
			l.waiting = append(l.waiting, pendingCall{part.CallID, call})
		case trace.RoleToolResult:
			l.answered(part).Output = &part.Text
		}
	}
	return nil
}

// answered is the call that a result is for: by its id, or else the oldest that has none.
func (l *chatLog) answered(result trace.Message) *trace.Span {
	if len(l.waiting) == 0 {
		return l.start(result.Tool, trace.KindTool)
	}
	i := max(0, slices.IndexFunc(l.waiting, func(call pendingCall) bool { return call.id == result.CallID }))
	call := l.waiting[i].span
	l.waiting = slices.Delete(l.waiting, i, i+1)
	return call
}

func (l *chatLog) startTurn() *trace.Span {
	l.turn = l.span("turn", trace.KindAgent)
	l.waiting = nil
	l.turn.TraceID = l.turn.SpanID
	return l.turn
}

func (l *chatLog) start(name, kind string) *trace.Span {
	if l.turn == nil { // the agent speaks first
		l.startTurn()
	}
	span := l.span(name, kind)
	span.TraceID = l.turn.TraceID
	span.ParentSpanID = l.turn.SpanID
	return span
}

func (l *chatLog) span(name, kind string) *trace.Span {
	fmt.Fprint(l.history, kind)
	span := &trace.Span{
		SpanID: fmt.Sprintf("%016x", l.history.Sum64()), ConversationID: l.like.ConversationID, Agent: l.like.Agent,
		Name: name, Kind: kind, Workflow: l.like.Workflow, Task: l.like.Task, StartTime: l.clock, Status: trace.StatusOK,
	}
	if kind != trace.KindTool {
		span.Context = l.like.Context
		span.Expected = l.like.Expected
	}
	l.clock = l.clock.Add(chatStep)
	l.spans = append(l.spans, span)
	return span
}
