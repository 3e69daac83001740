package judge

import (
	"regexp"
	"strings"

	"github.com/assay/assay/internal/trace/rawjson"
)

// thoughts are the marks between which models think aloud before they answer.
var thoughts = []struct{ opening, closing string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<|channel|>analysis<|message|>", "<|channel|>final<|message|>"}, // gpt-oss
}

var (
	// unopenedThought ends the thinking of a model whose chat template writes the opening tag for it.
	unopenedThought = regexp.MustCompile(`[\n.!?}](</think(?:ing)?>)`)
	codeBlock       = regexp.MustCompile("(?s)^```\\w*\\s(.*)```$")
	// objectOnItsLines captures the text before, within and after the outermost braces, in a code block or not.
	objectOnItsLines = regexp.MustCompile("(?s)^([^{]*?\n)??\\s*(?:```\\w*\\s+)?(\\{.*\\})(?:\\s*```)?\\s*?(\n.*)?$")
)

func isObject(text string) bool { return rawjson.Parse(text).IsObject() }

// finalAnswer is a reply without the thinking before it, or a code fence around it.
func finalAnswer(reply, prompt string) string {
	text := withoutThinking(strings.TrimSpace(reply), prompt)
	text = strings.TrimSpace(strings.TrimSuffix(text, "<|return|>"))
	return withoutFence(text)
}

func withoutThinking(text, prompt string) string {
	for _, marks := range thoughts {
		if strings.HasPrefix(text, marks.opening) {
			_, answer, _ := strings.Cut(text, marks.closing)
			return answer
		}
	}
	if isObject(withoutFence(text)) {
		return text
	}
	match := unopenedThought.FindStringSubmatchIndex(text)
	// A closing tag that the prompt holds too may be a quotation, and so may all that follows it.
	if match == nil || strings.Contains(prompt, text[match[2]:match[3]]) {
		return text
	}
	return text[match[1]:]
}

func withoutFence(text string) string {
	match := codeBlock.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	return strings.TrimSpace(match[1])
}

// cutObject splits off a text's only JSON object, if that opens or closes it on lines of its own.
func cutObject(text string) (object, rest string, found bool) {
	match := objectOnItsLines.FindStringSubmatch(text)
	if match == nil || !isObject(match[2]) || match[1] != "" && match[3] != "" {
		return "", "", false
	}
	return match[2], match[1] + match[3], true
}

// ReplyObject finds the JSON object that a reply to a prompt opens or closes with.
func ReplyObject(reply, prompt string) (object string, found bool) {
	object, _, found = cutObject(finalAnswer(reply, prompt))
	return object, found
}
