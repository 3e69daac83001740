package notify

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/monitors"
)

// Slack's limits, past which it refuses a message.
const (
	slackBlocks        = 50
	slackSectionLength = 3000
	slackHeaderLength  = 150
)

type slack struct{ *monitors.Channel }

type slackMessage struct {
	Text        string       `json:"text"`
	Blocks      []slackBlock `json:"blocks"`
	UnfurlLinks bool         `json:"unfurl_links"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim stops Slack from finding mentions and links in bare text.
	Verbatim bool `json:"verbatim,omitempty"`
}

func (s slack) send(ctx context.Context, m *Message) error {
	r, err := postJSON(ctx, s.URL, slackPayload(m))
	if err != nil {
		return err
	}
	return r.err(slackCode.FindString(string(r.body)))
}

var slackCode = regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`)

// probe posts an empty message, which a working webhook refuses as a bad request.
func (s slack) probe(ctx context.Context) (string, error) {
	r, err := postJSON(ctx, s.URL, struct{}{})
	switch {
	case err != nil:
		return "", err
	case r.status == http.StatusBadRequest:
		return "Slack knows the webhook; nothing was posted", nil
	case r.status/100 == 2:
		return "", errors.New("it accepted an empty message, which Slack would not; check the URL")
	}
	return "", r.err(slackCode.FindString(string(r.body)))
}

func slackPayload(m *Message) slackMessage {
	blocks := []slackBlock{{"header", slackText{Type: "plain_text", Text: prose.Clip(m.title(), slackHeaderLength)}}}
	for _, p := range m.body() {
		// Only Slack can look up a group's bare @handle. A paragraph with one is from the notes, and holds no trace text.
		verbatim := !slices.ContainsFunc(slices.Concat(p...), func(s span) bool { return strings.HasPrefix(s.mention, "@") })
		for _, text := range slackSections(p) {
			blocks = append(blocks, slackBlock{"section", slackText{"mrkdwn", text, verbatim}})
		}
	}
	// Notes of very many paragraphs share sections.
	for i := len(blocks) - 1; len(blocks) > slackBlocks && i > 1; i-- {
		if above, below := &blocks[i-1].Text, blocks[i].Text; len(above.Text)+len(below.Text)+2 <= slackSectionLength {
			above.Text = above.Text + "\n\n" + below.Text
			above.Verbatim = above.Verbatim || below.Verbatim
			blocks = slices.Delete(blocks, i, i+1)
		}
	}
	return slackMessage{Text: slackEscaper.Replace(m.title()), Blocks: blocks[:min(len(blocks), slackBlocks)]}
}

// slackSections writes a paragraph in as many sections as it needs, cut between spans or within long ones.
func slackSections(p paragraph) []string {
	const piece = 500 // characters, which escaping makes at most five times longer
	sections := []string{""}
	write := func(text string) {
		if len(sections[len(sections)-1])+len(text) > slackSectionLength {
			sections = append(sections, "")
		}
		sections[len(sections)-1] += text
	}
	for _, line := range p {
		for _, s := range line {
			if whole := slackSpan(s); len(whole) <= slackSectionLength {
				write(whole)
				continue
			}
			for characters := range slices.Chunk([]rune(s.text), piece) {
				write(slackSpan(span{text: string(characters), code: s.code}))
			}
		}
		write("\n")
	}
	for i := range sections {
		sections[i] = strings.TrimSpace(sections[i])
	}
	return slices.DeleteFunc(sections, func(text string) bool { return text == "" })
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackSpan(s span) string {
	// Slack's marks must touch the words that they style.
	words := strings.TrimSpace(s.text)
	if words == "" {
		return s.text
	}
	before, after, _ := strings.Cut(s.text, words)
	text := slackEscaper.Replace(words)
	switch {
	case s.mention != "":
		text = s.mention
	case s.link != "":
		text = "<" + slackEscaper.Replace(strings.ReplaceAll(s.link, "|", "%7C")) + "|" + text + ">"
	case s.code:
		text = "`" + strings.ReplaceAll(text, "`", "'") + "`"
	}
	if s.italic {
		text = "_" + text + "_"
	}
	if s.bold {
		text = "*" + text + "*"
	}
	return before + text + after
}
