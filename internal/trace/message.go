package trace

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/internal/trace/rule"
)

// Message is one thing said in a conversation. A model's reply that has text
// and two tool calls is three messages.
type Message struct {
	Role   string
	Text   string // of a tool call, its arguments
	Tool   string
	CallID string
}

// The values of Message.Role, as a transcript spells them.
const (
	RoleSystem     = "SYSTEM"
	RoleUser       = "USER"
	RoleAssistant  = "ASSISTANT"
	RoleToolCall   = "TOOL_CALL"
	RoleToolResult = "TOOL_RESULT"
)

// ParseMessage reads a message in the shape of any model's API or any
// framework. It is false if the value has no known role.
func ParseMessage(message rawjson.Value) (messages []Message, ok bool) {
	read(new(rawjson.Object), func(r *reading) {
		r.SetJSON(r.item, message)
		_, ok = r.Text(r.role)
		if ok {
			messages = r.message(message)
		}
	})
	return messages, ok
}

// exchange returns what a model was sent, and what it replied. The span's
// fields have the last word: messages in its attributes count only where they agree.
func (s *Span) exchange() (sent, replied []Message) {
	read(rawjson.Parse(s.Attributes).Object(), func(r *reading) {
		if s.Input != nil {
			sent = slices.DeleteFunc(r.sent(), func(m Message) bool { return m.Role == RoleSystem })
			if at := lastUser(sent); at < 0 || sent[at].Text != *s.Input {
				sent = r.spelled(*s.Input, RoleUser, r.request)
			}
		}
		if s.Output != nil {
			replied = r.spelled(*s.Output, RoleAssistant, r.response)
		}
		if len(sent) > 1 || len(sent) == 1 && r.plain(r.Fields["input"]) == *s.Input {
			replied = append(replied, slices.DeleteFunc(r.replied(), func(m Message) bool { return m.Role != RoleToolCall })...)
		}
	})
	nameResults(sent)
	return sent, replied
}

// spelled reads a field that may hold whole messages, as a column of requests does.
func (r *reading) spelled(text, role string, as payload) (messages []Message) {
	if isStructured(text) {
		object := new(rawjson.Object)
		object.Add(map[string]string{RoleUser: "prompt", RoleAssistant: "response"}[role], rawjson.Parse(text))
		read(object, func(r *reading) { messages = r.messages(r.JSON(as.messages)) })
	}
	if role == RoleAssistant {
		messages = messages[lastUser(messages)+1:]
	}
	if len(messages) == 0 {
		return []Message{{Role: role, Text: text}}
	}
	return messages
}

func (r *reading) sent() []Message {
	for _, c := range Conventions {
		if messages := r.numberedMessages(c.Sent, RoleUser); messages != nil {
			return messages
		}
	}
	if messages := r.messages(r.JSON(r.request.messages)); messages != nil {
		return messages
	}
	return r.eventMessages(false)
}

func (r *reading) replied() []Message {
	for _, c := range Conventions {
		if messages := r.numberedMessages(c.Replied, RoleAssistant); messages != nil {
			return messages
		}
	}
	if messages := r.messages(r.JSON(r.response.messages)); messages != nil {
		return messages[lastUser(messages)+1:]
	}
	return append(toolCalls(r.JSON(r.toolCalls)), r.eventMessages(true)...)
}

func (r *reading) messages(list rawjson.Value) (messages []Message) {
	for _, message := range asList(list) {
		messages = append(messages, r.message(message)...)
	}
	return messages
}

func (r *reading) message(message rawjson.Value) []Message {
	r.SetJSON(r.item, message)
	role := r.plain(r.role)
	text := r.optional(r.text)
	return r.split(role, text, message, at(message, contentPlaces...))
}

// split makes a message its text, and the tool calls and results that it carries.
func (r *reading) split(role string, text *string, message, content rawjson.Value) (messages []Message) {
	for part := range content.Elements() {
		kind := strings.ReplaceAll(part.At("type").Text(), "-", "_")
		if call := at(part, "toolUse", "function_call", "functionCall"); call != "" || kind == "tool_call" || kind == "tool_use" {
			messages = append(messages, toolCalls(cmp.Or(call, part))...)
		} else if result := at(part, "toolResult", "function_response", "functionResponse"); result != "" || kind == "tool_call_response" || kind == "tool_result" {
			messages = append(messages, r.toolResult(cmp.Or(result, part)))
		}
	}
	switch {
	case role == "":
		return nil
	case role == RoleToolCall:
		return toolCalls(message)
	case role == RoleToolResult && messages == nil && content.At("type").Text() != "function": // Langfuse lists offered tools so
		return []Message{r.toolResult(cmp.Or(message.At("kwargs"), message))}
	case role == RoleToolResult:
		return messages
	}
	for _, place := range toolCallPlaces {
		if calls := toolCalls(at(message, place).Decoded()); calls != nil {
			messages = append(messages, calls...)
			break
		}
	}
	if text == nil || *text == "" && messages != nil {
		return messages
	}
	if role == RoleUser { // it follows the results that it returns
		return append(messages, Message{Role: role, Text: *text})
	}
	return append([]Message{{Role: role, Text: *text}}, messages...)
}

func toolCalls(list rawjson.Value) (calls []Message) {
	for _, call := range asList(list) {
		if name := at(call, "function/name", "name", "toolName"); name != "" {
			calls = append(calls, Message{
				Role: RoleToolCall, Tool: name.Text(), CallID: callID(call),
				Text: at(call, "function/arguments", "arguments", "args", "input").Text(),
			})
		}
	}
	return calls
}

func (r *reading) toolResult(result rawjson.Value) Message {
	content := at(result, "content", "parts", "response", "result", "output/value", "output", "value")
	r.SetJSON(r.item, content)
	text, readable := r.Text(r.blocks)
	if !readable || content.IsObject() || content.IsArray() && at(content, "0/text", "0/type") == "" {
		text = content.Text()
	}
	return Message{Role: RoleToolResult, Tool: at(result, "name", "toolName").Text(), CallID: callID(result), Text: text}
}

func callID(value rawjson.Value) string {
	return at(value, "tool_call_id", "call_id", "toolCallId", "tool_use_id", "toolUseId", "id").Text()
}

func (r *reading) numberedMessages(keys *Numbered, role string) (messages []Message) {
	if keys == nil {
		return nil
	}
	for _, n := range rule.Indexes(r.attributes, keys.Prefix) {
		get := func(key, m string) string {
			return r.attributes.Get(keys.Prefix + n + strings.Replace(key, "M", m, 1)).Text()
		}
		r.SetText(r.index, n)
		message := Message{Role: role, CallID: get(keys.Asks, "")}
		for known, names := range roles {
			if slices.Contains(names, strings.ToLower(get(keys.Role, ""))) {
				message.Role = known
			}
		}
		var found bool
		message.Text, found = r.Text(r.numberedText[keys])
		if found && (message.Text != "" || message.Role != RoleAssistant) {
			messages = append(messages, message)
		}
		// Counting up, not listing keys again, keeps a long history linear.
		for m := 0; get(keys.CallName, strconv.Itoa(m)) != ""; m++ {
			m := strconv.Itoa(m)
			messages = append(messages, Message{Role: RoleToolCall, Tool: get(keys.CallName, m), Text: get(keys.CallInput, m), CallID: get(keys.CallID, m)})
		}
	}
	return messages
}

func (r *reading) eventMessages(choices bool) (messages []Message) {
	for event := range r.JSON(r.events).Elements() {
		r.SetJSON(r.item, event)
		role := r.plain(r.eventRole)
		text := r.optional(r.eventText)
		message := r.JSON(r.eventMessage)
		if role == "" || choices != (role == roleChoice) {
			continue
		}
		content := at(message, "content", "message").Decoded()
		if role == roleChoice {
			role = RoleAssistant
			message = cmp.Or(content, message)
		}
		messages = append(messages, r.split(role, text, message, content)...)
	}
	return messages
}

// nameResults gives each result the name of the call that it answers.
func nameResults(messages []Message) {
	tools := map[string]string{}
	for i, message := range messages {
		if message.Role == RoleToolCall {
			tools[message.CallID] = message.Tool
		} else if message.Role == RoleToolResult && message.Tool == "" {
			messages[i].Tool = tools[message.CallID]
		}
	}
}

// at is the first value at some places.
func at(value rawjson.Value, places ...string) rawjson.Value {
	for _, place := range places {
		if found := value.At(strings.Split(place, "/")...); found != "" {
			return found
		}
	}
	return ""
}

func asList(value rawjson.Value) []rawjson.Value {
	if value.IsObject() {
		return []rawjson.Value{value}
	}
	return slices.Collect(value.Elements())
}
