package notify

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// parseMarkdown reduces notes to what every channel can show. HTML stays text.
func parseMarkdown(notes string) []paragraph {
	f := flattener{source: []byte(notes)}
	var body []paragraph
	root := goldmark.DefaultParser().Parse(text.NewReader(f.source))
	for block := root.FirstChild(); block != nil; block = block.NextSibling() {
		f.lines = nil
		f.open = nil
		f.walk(block, span{}, "")
		f.endLine()
		if len(f.lines) > 0 {
			body = append(body, f.lines)
		}
	}
	return body
}

// flattener turns one block of Markdown into lines.
type flattener struct {
	source []byte
	lines  paragraph
	open   line
}

func (f *flattener) walk(node ast.Node, style span, indent string) {
	switch n := node.(type) {
	case *ast.Text:
		value := n.Value(f.source)
		if !style.code {
			value = unescape(value)
		}
		f.write(style, string(value))
		if n.SoftLineBreak() || n.HardLineBreak() {
			f.endLine()
		}
	case *ast.RawHTML:
		f.write(style, string(n.Segments.Value(f.source)))
	case *ast.HTMLBlock:
		f.writeLines(style, n.Lines())
		if n.HasClosure() {
			f.write(style, strings.TrimRight(string(n.ClosureLine.Value(f.source)), "\r\n"))
		}
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		f.writeLines(span{code: true}, n.Lines())
	case *ast.AutoLink:
		label := string(n.Label(f.source))
		if n.AutoLinkType == ast.AutoLinkURL {
			style.link = safeLink([]byte(label))
		} else {
			label = "<" + label + ">" // Slack's <!subteam^ID|@name> parses as a mail address
		}
		f.write(style, label)
	case *ast.Link:
		style.link = safeLink(unescape(n.Destination))
	case *ast.Image:
		style.link = safeLink(unescape(n.Destination))
	case *ast.CodeSpan:
		style.code = true
	case *ast.Emphasis:
		style.italic = style.italic || n.Level == 1
		style.bold = style.bold || n.Level > 1
	case *ast.Heading:
		style.bold = true
	case *ast.Blockquote:
		style.italic = true
	case *ast.ListItem:
		f.write(span{}, indent+marker(n))
		indent += "    "
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		f.walk(child, style, indent)
	}
	if node.Type() == ast.TypeBlock {
		f.endLine()
	}
}

func marker(item *ast.ListItem) string {
	list, ok := item.Parent().(*ast.List)
	if !ok || !list.IsOrdered() {
		return "• "
	}
	number := list.Start
	for earlier := item.PreviousSibling(); earlier != nil; earlier = earlier.PreviousSibling() {
		number++
	}
	return fmt.Sprintf("%d. ", number)
}

func unescape(value []byte) []byte {
	return util.UnescapePunctuations(util.ResolveEntityNames(util.ResolveNumericReferences(value)))
}

var linkScheme = regexp.MustCompile(`(?i)^(https?://|mailto:)`)

func safeLink(address []byte) string {
	const longest = 2000
	address = util.URLEscape(address, false)
	if !linkScheme.Match(address) || len(address) > longest {
		return ""
	}
	return string(address)
}

// write joins text to the span before if their styles match, since the parser
// cuts text at each character that might have been markup.
func (f *flattener) write(style span, value string) {
	if last := len(f.open) - 1; last >= 0 {
		style.text = f.open[last].text
		if style == f.open[last] {
			f.open[last].text += value
			return
		}
	}
	style.text = value
	f.open = append(f.open, style)
}

func (f *flattener) writeLines(style span, lines *text.Segments) {
	for _, segment := range lines.Sliced(0, lines.Len()) {
		f.write(style, strings.TrimRight(string(segment.Value(f.source)), "\r\n"))
		f.endLine()
	}
}

func (f *flattener) endLine() {
	var finished line
	for _, s := range f.open {
		finished = append(finished, findMentions(s)...)
	}
	f.open = nil
	if len(finished) > 0 {
		f.lines = append(f.lines, finished)
	}
}

// mentionOrAddress has three groups: Slack's own <…> spelling, a bare @name, and a web address.
var mentionOrAddress = regexp.MustCompile(`<([@#!][\w^]+)(?:\|[^<>&]*)?>|\B@([\w.-]*\w)|(https?://[^\s<>]*[^\s<>.,;:!?)])`)

var slackID = regexp.MustCompile(`^[UWS][A-Z0-9]*\d[A-Z0-9]*$`)

// findMentions cuts plain text of the notes at each mention and web address.
func findMentions(s span) line {
	var found line
	keep := func(part span) {
		if part.text != "" {
			found = append(found, part)
		}
	}
	for !s.code && s.link == "" {
		at := mentionOrAddress.FindStringIndex(s.text)
		if at == nil {
			break
		}
		before := s
		match := s
		groups := mentionOrAddress.FindStringSubmatch(s.text)
		before.text = s.text[:at[0]]
		match.text = groups[0]
		s.text = s.text[at[1]:]
		switch spelled, name := groups[1], groups[2]; {
		case spelled != "":
			_, label, _ := strings.Cut(strings.TrimSuffix(groups[0], ">"), "|")
			match.mention = "<" + spelled + ">"
			match.text = strings.Replace(spelled[:1], "!", "@", 1) + strings.TrimLeft(cmp.Or(label, strings.TrimPrefix(spelled[1:], "subteam^")), "@#")
		case name == "here" || name == "channel" || name == "everyone":
			match.mention = "<!" + name + ">"
		case slackID.MatchString(name) && name[0] == 'S':
			match.mention = "<!subteam^" + name + ">"
		case slackID.MatchString(name):
			match.mention = "<@" + name + ">"
		case name != "":
			match.mention = "@" + name
		default:
			match.link = safeLink([]byte(match.text))
		}
		keep(before)
		keep(match)
	}
	keep(s)
	return found
}
