package notify

import (
	"context"
	"net/http"

	"github.com/assay/assay/monitors"
)

// teamsBytes is the size past which Teams drops a message.
const teamsBytes = 28_000

type teams struct{ *monitors.Channel }

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string    `json:"contentType"`
	Content     teamsCard `json:"content"`
}

type teamsCard struct {
	Type    string      `json:"type"`
	Version string      `json:"version"`
	Body    []teamsLine `json:"body"`
}

// teamsLine is a RichTextBlock, whose text, unlike a TextBlock's, is never read as Markdown.
type teamsLine struct {
	Type    string     `json:"type"`
	Spacing string     `json:"spacing,omitempty"`
	Inlines []teamsRun `json:"inlines"`
}

type teamsRun struct {
	Type         string     `json:"type"`
	Text         string     `json:"text"`
	Size         string     `json:"size,omitempty"`
	Weight       string     `json:"weight,omitempty"`
	Color        string     `json:"color,omitempty"`
	FontType     string     `json:"fontType,omitempty"`
	Italic       bool       `json:"italic,omitempty"`
	SelectAction *teamsLink `json:"selectAction,omitempty"`
}

type teamsLink struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

func (t teams) send(ctx context.Context, m *Message) error {
	body, err := teamsPayload(m)
	if err != nil {
		return err
	}
	r, err := post(ctx, t.URL, body, http.Header{})
	if err != nil {
		return err
	}
	return r.err("")
}

func (t teams) probe(ctx context.Context) (string, error) { return reach(ctx, t.URL) }

// teamsPayload leaves out lines from the end, where the examples are, until the card fits.
func teamsPayload(m *Message) ([]byte, error) {
	title := teamsRun{Type: "TextRun", Text: m.title(), Size: "Medium", Weight: "Bolder", Color: "Good"}
	if m.opens() {
		title.Color = "Attention"
	}
	lines := []teamsLine{{Type: "RichTextBlock", Inlines: []teamsRun{title}}}
	for _, p := range m.body() {
		spacing := ""
		for _, line := range p {
			lines = append(lines, newTeamsLine(line, spacing))
			spacing = "None"
		}
	}
	ending := []teamsLine{newTeamsLine(line{{text: "Shortened to fit Teams.", italic: true}}, ""), lines[len(lines)-1]}
	for kept := len(lines) - 1; ; {
		body, err := encode(teamsMessage{"message", []teamsAttachment{
			{"application/vnd.microsoft.card.adaptive", teamsCard{"AdaptiveCard", "1.4", lines}},
		}})
		if err != nil || len(body) <= teamsBytes || kept == 1 {
			return body, err
		}
		kept -= max(1, kept/10)
		lines = append(lines[:kept], ending...)
	}
}

func newTeamsLine(spans line, spacing string) teamsLine {
	runs := make([]teamsRun, len(spans))
	for i, s := range spans {
		runs[i] = teamsRun{Type: "TextRun", Text: s.text, Italic: s.italic}
		if s.bold {
			runs[i].Weight = "Bolder"
		}
		if s.code {
			runs[i].FontType = "Monospace"
		}
		if s.link != "" {
			runs[i].Color = "Accent"
			runs[i].SelectAction = &teamsLink{"Action.OpenUrl", s.link}
		}
	}
	return teamsLine{"RichTextBlock", spacing, runs}
}
