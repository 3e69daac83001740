package trace

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/trace/rule"
)

// The rules here read one message, in the shape of any model's API or any framework.

func firstAt(at places, read func(place string) rule.JSON) rule.JSON {
	values := make([]rule.JSON, len(at))
	for i, place := range at {
		values[i] = read(place)
	}
	return rule.First(values...)
}

func within(value rule.JSON, at places) rule.JSON {
	return firstAt(at, func(place string) rule.JSON { return value.At(strings.Split(place, "/")...) })
}

func roleOf(message rule.JSON) rule.Text {
	return within(message, rolePlaces).Text().Lower().Lookup(roles)
}

func textOf(message rule.JSON) rule.Text { return contentText(within(message, contentPlaces)) }

// contentText reads a string, or the parts of a list that are meant to be read.
func contentText(content rule.JSON) rule.Text {
	return rule.Join(content.Elements(), "\n", func(part rule.JSON) rule.Text {
		kind := rule.First(part.At("type").Text(), part.At("block_type").Text(), rule.Literal("text"))
		readable := rule.All(kind.In(textParts...), rule.Not(part.At("thought").Text().In("true")))
		return rule.First(part.IfString(), rule.If(readable, within(part, places{"text", "content", "refusal"}).IfString().NonEmpty()))
	})
}

// ifMessages is the value, if it is a message or a list that ends or starts with one.
func ifMessages(value rule.JSON) rule.JSON {
	marks := slices.Concat(roles[RoleSystem], roles[RoleUser], roles[RoleAssistant], []string{"tool", "function_call", "function_call_output", "reasoning"})
	return rule.If(rule.Exists(rule.Last(value.Elements(), func(message rule.JSON) rule.JSON {
		return rule.If(within(message, rolePlaces).Text().Lower().In(marks...), message)
	})), value)
}

// isBlocks tells a model's list of content blocks from a list that it wrote.
func isBlocks(value rule.JSON) rule.Test {
	return rule.AnyOf(
		value.At("0", "type").Text().In("tool_use", "thinking", "reasoning"),
		rule.All(value.At("0", "type").Text().In("text"), rule.Exists(value.At("0", "text"))),
	)
}

// unblocked decodes a string that holds a list of parts.
func unblocked(content rule.JSON) rule.JSON {
	return rule.If(content.IfString().Starts(`[{"type`, `[{"text`, `[{"tool`, `[{"cont`, `[{"reas`), content.Decoded(), content)
}

func eventRole(event rule.JSON) rule.Text {
	return within(event, places{"event.name", "name"}).Text().Lookup(eventRoles)
}

// eventMessage is an event's message, which is its attributes, lies in one of them, or is the event itself.
func eventMessage(event rule.JSON) rule.JSON {
	return rule.First(event.At("attributes", "gen_ai.event.content").Decoded(), event.At("attributes"), event)
}

func eventText(event rule.JSON) rule.Text {
	// A list of one names the value, which would otherwise be written out at each use.
	return rule.Last(eventMessage(event).Elements(), func(message rule.JSON) rule.Text {
		content := rule.First(message.At("message").Decoded().At("content"), within(message, places{"message.content", "content", "message"}))
		return rule.If(rule.Exists(content.At("0")), contentText(content), rule.Last(content.Elements(), func(content rule.JSON) rule.Text {
			return rule.If(rule.Not(rule.Exists(content.Decoded().At("role"))), contentText(unblocked(content)))
		}))
	})
}
