package trace

import (
	"strings"
	"sync"

	"github.com/assay/assay/internal/trace/rule"
)

// Rules is Conventions, made into one rule for each field that they give.
type Rules struct {
	// The variables: a span's attributes, its events if they lie apart, and its name.
	Attributes, Events rule.JSON
	Name               rule.Text
	Fields             map[string]rule.Text

	members           rule.Object
	events            rule.JSON
	request, response payload
	// For transcripts, which read every message in turn.
	item                                     rule.JSON
	index                                    rule.Text
	role, text, eventRole, eventText, blocks rule.Text
	eventMessage, toolCalls                  rule.JSON
	numberedText                             map[*Numbered]rule.Text
}

// payload is a request or a response.
type payload struct {
	raw, decoded rule.JSON
	members      rule.Object
	messages     rule.JSON // one, or an array of them
}

// ConventionRules returns the rules, which are built on first use.
var ConventionRules = sync.OnceValue(func() *Rules {
	r := &Rules{
		Attributes: rule.JSONVariable("attributes"), Events: rule.JSONVariable("events"), Name: rule.TextVariable("name"),
		item: rule.JSONVariable("message"), index: rule.TextVariable("index"), numberedText: map[*Numbered]rule.Text{},
	}
	r.members = rule.Named("attribute_map", r.Attributes.Members())
	r.events = rule.Named("event_list", rule.First(r.Events, r.members.Get(EventsKey), r.members.Get("events").Decoded()))
	r.request = r.payload("request", sentPlaces, func(c *Convention) places { return c.Request })
	r.response = r.payload("response", repliedPlaces, func(c *Convention) places { return c.Response })
	r.toolCalls = r.find(func(c *Convention) places { return c.ToolCalls }).Decoded()
	r.role = roleOf(r.item)
	r.text = textOf(r.item)
	r.blocks = contentText(r.item)
	r.eventRole = eventRole(r.item)
	r.eventMessage = eventMessage(r.item)
	r.eventText = eventText(r.item)

	kind := rule.Named("span_kind", r.kind())
	isLLM := kind.In(KindLLM)
	isTool := kind.In(KindTool)
	documents := rule.Named("documents_text", r.documents(kind))
	text := func(in func(*Convention) places) rule.Text { return r.find(in).Text().NonEmpty() }
	traceloopTask := r.members.Get("traceloop.span.kind").Text().In("task")
	r.Fields = map[string]rule.Text{
		"kind":            kind,
		"name":            rule.First(rule.If(isTool, text(func(c *Convention) places { return c.ToolName })), r.Name),
		"conversation_id": text(func(c *Convention) places { return c.Conversation }),
		"workflow":        text(func(c *Convention) places { return c.Workflow }),
		"task":            rule.If(traceloopTask, r.members.Get("traceloop.entity.name").Text(), text(func(c *Convention) places { return c.Task })),
		"expected":        text(func(c *Convention) places { return c.Expected }),
		"input":           rule.If(isTool, r.toolInput(), r.input(isLLM)),
		"output":          rule.If(isTool, r.toolOutput(), rule.If(kind.In(KindRetriever), documents), r.output(isLLM)),
		"system_prompt":   r.system(),
		"context":         documents,
		// Other spans repeat or add up their model calls' tokens, and name embedding models.
		"model":             rule.If(isLLM, text(func(c *Convention) places { return c.Model })),
		"prompt_tokens":     rule.If(isLLM, text(func(c *Convention) places { return c.PromptTokens })),
		"completion_tokens": rule.If(isLLM, text(func(c *Convention) places { return c.CompletionTokens })),
	}
	return r
})

// find is the first value at the places that the conventions give for something.
func (r *Rules) find(in func(*Convention) places) rule.JSON {
	var found []rule.JSON
	for i := range Conventions {
		for _, place := range in(&Conventions[i]) {
			found = append(found, r.at(place))
		}
	}
	return rule.First(found...)
}

func (r *Rules) at(place string) rule.JSON {
	key, path, inside := strings.Cut(place, "/")
	follow := func(value rule.JSON) rule.JSON { return value.Decoded().At(strings.FieldsFunc(path, isSlash)...) }
	if key, ofEvent := strings.CutPrefix(key, "#"); ofEvent {
		return rule.Last(r.events.Elements(), func(event rule.JSON) rule.JSON {
			if inside {
				return rule.Last(event.At("attributes", key).Elements(), follow)
			}
			return event.At("attributes", key)
		})
	}
	if inside {
		return follow(r.members.Get(key))
	}
	return r.members.Get(key)
}

func isSlash(r rune) bool { return r == '/' }

func (r *Rules) payload(name string, messagePlaces places, in func(*Convention) places) payload {
	var p payload
	p.raw = rule.Named(name+"_value", r.find(in))
	p.decoded = rule.Named(name+"_json", p.raw.Decoded())
	p.members = rule.Named(name+"_map", p.decoded.Members())
	var candidates []rule.JSON
	for _, place := range messagePlaces {
		if candidate := p.at(place); place == "messages/0" { // LangChain sends a batch of one conversation
			candidates = append(candidates, rule.If(rule.Exists(candidate.At("0")), candidate))
		} else {
			candidates = append(candidates, ifMessages(candidate))
		}
	}
	p.messages = rule.Named(name+"_messages", rule.First(append([]rule.JSON{ifMessages(p.decoded)}, candidates...)...))
	return p
}

func (p payload) at(place string) rule.JSON {
	path := strings.Split(place, "/")
	return p.members.Get(path[0]).At(path[1:]...)
}

// firstString is the first text at the places that is not empty.
func (p payload) firstString(at places) rule.Text {
	texts := make([]rule.Text, len(at))
	for i, place := range at {
		texts[i] = p.at(place).IfString().NonEmpty()
	}
	return rule.First(texts...)
}

// whole is the payload with no more than a string's quotes taken off.
func (p payload) whole() rule.Text { return rule.First(p.decoded.IfString(), p.raw.Text()) }

func (r *Rules) kind() rule.Text {
	var kinds []rule.Text
	for _, c := range Conventions {
		if key := c.KindKey; key == "mlflow.spanType" { // its values are JSON within strings
			kinds = append(kinds, r.at(key+"/").Text().Lower().Lookup(c.Kinds))
		} else if key != "" {
			kinds = append(kinds, r.at(key).Text().Lower().Lookup(c.Kinds))
		}
	}
	model := r.find(func(c *Convention) places { return c.Model })
	written := r.find(func(c *Convention) places { return c.CompletionTokens })
	return rule.First(append(kinds,
		rule.If(rule.Exists(r.members.Get("gen_ai.tool.name"), r.response.members.Get("tool_call_id")), rule.Literal(KindTool)),
		rule.If(rule.AnyOf(rule.Exists(r.find(func(c *Convention) places { return c.ModelCall })), rule.All(rule.Exists(model), rule.Exists(written))), rule.Literal(KindLLM)),
		rule.If(rule.Exists(rule.Last(r.events.Elements(), eventRole)), rule.Literal(KindLLM)),
		rule.If(rule.Exists(r.request.raw, r.response.raw), rule.Literal(KindChain)),
		rule.Literal(KindOther),
	)...)
}

// input is the last thing that the user said.
func (r *Rules) input(isLLM rule.Test) rule.Text {
	said := func(role, text rule.Text) rule.Text { return rule.If(role.In(RoleUser), text) }
	var texts []rule.Text
	for _, c := range Conventions {
		if c.Sent != nil {
			texts = append(texts, rule.Last(r.indexes(c.Sent), func(n rule.Text) rule.Text {
				return said(rule.First(r.numberedRole(c.Sent, n), rule.Literal(RoleUser)), r.numbered(c.Sent, n, true))
			}))
			r.numberedText[c.Sent] = r.numbered(c.Sent, r.index, true)
		}
	}
	return rule.First(append(texts,
		r.find(func(c *Convention) places { return c.Prompt }).Text(),
		rule.Last(r.request.messages.Elements(), func(m rule.JSON) rule.Text { return said(roleOf(m), textOf(m)) }),
		rule.Last(r.events.Elements(), func(e rule.JSON) rule.Text { return said(eventRole(e), eventText(e)) }),
		// JSON that is given to a model is its prompt, unless it is the request around one.
		rule.If(rule.AnyOf(rule.Not(isLLM), rule.Exists(r.request.at("model"), r.request.at("prompt"))), r.request.firstString(questionPlaces)),
		rule.If(rule.Not(rule.Exists(r.request.messages)), r.request.whole()),
	)...)
}

// output is the last thing that the agent said. A reply that only calls tools says nothing.
func (r *Rules) output(isLLM rule.Test) rule.Text {
	reply := rule.Named("reply_message", rule.Last(r.response.messages.Elements(), func(m rule.JSON) rule.JSON {
		return rule.If(roleOf(m).In(RoleAssistant), m)
	}))
	var texts []rule.Text
	calls := []rule.JSON{r.toolCalls.At("0")}
	structure := []rule.JSON{r.response.messages}
	for _, place := range toolCallPlaces {
		if path := strings.Split(place, "/"); place == "function_call" {
			calls = append(calls, reply.At(path...))
		} else {
			calls = append(calls, reply.At(append(path, "0")...))
		}
	}
	for _, c := range Conventions {
		if n := c.Replied; n != nil {
			texts = append(texts, rule.Last(r.indexes(n), func(index rule.Text) rule.Text { return r.numbered(n, index, false).NonEmpty() }), r.members.Get(n.Prefix+"0"+n.Content).Text())
			calls = append(calls, r.members.Get(n.Prefix+"0"+strings.Replace(n.CallName, "M", "0", 1)))
			structure = append(structure, r.members.Get(n.Prefix+"0"+n.Role))
			r.numberedText[n] = r.numbered(n, r.index, false)
		}
	}
	content := reply.At("content")
	text := rule.Named("reply_text", rule.First(append(texts,
		r.find(func(c *Convention) places { return c.Answer }).Text(),
		rule.If(rule.Not(isLLM), r.response.firstString(answerPlaces)),
		textOf(reply),
		rule.If(rule.Not(rule.Exists(content.At("0"))), rule.If(rule.Not(content.Text().In("[]")), content.Text())), // a structured answer that was stored parsed
		r.response.firstString(completionPlaces),
		rule.Last(r.events.Elements(), func(e rule.JSON) rule.Text { return rule.If(eventRole(e).In(roleChoice), eventText(e)) }),
		rule.If(rule.Not(rule.Exists(structure...)), rule.If(isBlocks(r.response.decoded), contentText(r.response.decoded), r.response.whole())),
	)...))
	return rule.If(rule.Exists(calls...), text.NonEmpty(), text)
}

func (r *Rules) system() rule.Text {
	stated := rule.Named("system_value", rule.First(
		r.find(func(c *Convention) places { return c.System }),
		firstAt(systemPlaces, r.request.at), r.response.at("instructions"),
	))
	instruction := func(role, text rule.Text) rule.Text { return rule.If(role.In(RoleSystem), text) }
	texts := []rule.Text{contentText(rule.First(stated.At("parts"), unblocked(stated)))}
	for _, c := range Conventions {
		if c.Sent != nil {
			texts = append(texts, rule.Join(r.indexes(c.Sent), "\n\n", func(n rule.Text) rule.Text {
				return instruction(r.numberedRole(c.Sent, n), r.numbered(c.Sent, n, true))
			}))
		}
	}
	return rule.First(append(texts,
		rule.Join(r.request.messages.Elements(), "\n\n", func(m rule.JSON) rule.Text { return instruction(roleOf(m), textOf(m)) }),
		rule.Join(r.events.Elements(), "\n\n", func(e rule.JSON) rule.Text { return instruction(eventRole(e), eventText(e)) }),
	)...)
}

func (r *Rules) documents(kind rule.Text) rule.Text {
	var texts []rule.Text
	for _, c := range Conventions {
		if prefix, suffix, found := strings.Cut(c.NumberedDocuments, "N"); found {
			texts = append(texts, rule.Join(r.members.Indexes(rule.Literal(prefix)), "\n\n", func(n rule.Text) rule.Text {
				return r.members.Member(rule.Concat(rule.Literal(prefix), n, rule.Literal(suffix))).Text()
			}))
		}
	}
	list := rule.Named("document_list", rule.First(
		r.find(func(c *Convention) places { return c.Documents }),
		rule.If(kind.In(KindRetriever), rule.First(r.response.at("documents"), r.response.decoded)),
	))
	return rule.First(append(texts, rule.Join(list.Decoded().Elements(), "\n\n", func(document rule.JSON) rule.Text {
		return rule.First(within(document, documentPlaces), document).Text()
	}))...)
}

func (r *Rules) toolInput() rule.Text {
	return rule.First(
		r.find(func(c *Convention) places { return c.ToolInput }).Text(), r.request.whole(),
		rule.Last(r.events.Elements(), func(e rule.JSON) rule.Text { return rule.If(eventRole(e).In(RoleToolResult), eventText(e)) }),
	)
}

func (r *Rules) toolOutput() rule.Text {
	return rule.First(
		r.find(func(c *Convention) places { return c.ToolOutput }).Text(),
		rule.If(rule.Exists(r.response.at("tool_call_id")), r.response.at("content").Text()), r.response.whole(),
		rule.Last(r.events.Elements(), func(e rule.JSON) rule.Text { return rule.If(eventRole(e).In(roleChoice), eventText(e)) }),
	)
}

func (r *Rules) indexes(messages *Numbered) rule.List[rule.Text] {
	return r.members.Indexes(rule.Literal(messages.Prefix))
}

func (r *Rules) numberedRole(messages *Numbered, n rule.Text) rule.Text {
	return r.members.Member(rule.Concat(rule.Literal(messages.Prefix), n, rule.Literal(messages.Role))).Text().Lower().Lookup(roles)
}

// numbered is the text of message n. A prompt's content may be a list of parts in a string.
func (r *Rules) numbered(messages *Numbered, n rule.Text, prompt bool) rule.Text {
	content := r.members.Member(rule.Concat(rule.Literal(messages.Prefix), n, rule.Literal(messages.Content)))
	text := content.Text()
	if prompt {
		text = contentText(unblocked(content))
	}
	before, after, hasParts := strings.Cut(messages.Part, "M")
	if !hasParts {
		return text
	}
	parts := rule.Concat(rule.Literal(messages.Prefix), n, rule.Literal(before))
	return rule.First(text, rule.Join(r.members.Indexes(parts), "\n", func(m rule.Text) rule.Text {
		return r.members.Member(rule.Concat(parts, m, rule.Literal(after))).Text()
	}))
}
