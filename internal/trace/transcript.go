package trace

import (
	"fmt"
	"strings"
	"unicode"
)

// Transcript is what was said in some spans, each thing once.
type Transcript struct {
	System string
	Turns  [][]Message
}

// String is the text of {{conversation}}.
func (t *Transcript) String() string {
	var out strings.Builder
	if t.System != "" {
		writeMessage(&out, Message{Role: RoleSystem, Text: t.System})
	}
	for i, turn := range t.Turns {
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		fmt.Fprintf(&out, "# Turn %d\n", i+1)
		for _, message := range turn {
			writeMessage(&out, message)
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func (t *Transcript) texts(role string) []string {
	var texts []string
	for _, turn := range t.Turns {
		for _, message := range turn {
			if message.Role == role {
				texts = append(texts, message.Text)
			}
		}
	}
	return texts
}

// writeMessage quotes each line of the text that could pass for the transcript's own.
func writeMessage(out *strings.Builder, m Message) {
	out.WriteString(m.Role)
	if m.Tool != "" {
		out.WriteString(" " + strings.Join(strings.Fields(m.Tool), " "))
	}
	out.WriteString(": ")
	text := strings.TrimRightFunc(m.Text, unicode.IsSpace)
	written := 0
	for i, r := range text {
		if isLineBreak(r) {
			if next := i + len(string(r)); startsLikeMarker(text[next:]) {
				out.WriteString(text[written:next] + "> ")
				written = next
			}
		}
	}
	out.WriteString(text[written:])
	out.WriteByte('\n')
}

func isLineBreak(r rune) bool {
	return r >= '\n' && r <= '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

var markers = []string{RoleSystem + ":", RoleUser + ":", RoleAssistant + ":", RoleToolCall, RoleToolResult, "# Turn "}

func startsLikeMarker(line string) bool {
	line = strings.TrimLeftFunc(line, func(r rune) bool {
		return !isLineBreak(r) && (unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r))
	})
	for _, marker := range markers {
		if len(line) >= len(marker) && strings.EqualFold(line[:len(marker)], marker) {
			return true
		}
	}
	return false
}
