package gate

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// WriteMarkdown writes the report for a pull request or a job's summary.
func (r *Report) WriteMarkdown(w io.Writer) error {
	var page strings.Builder
	fmt.Fprintf(&page, "## %s\n\n", literal(r.Headline()))
	for _, ground := range r.Grounds() {
		fmt.Fprintf(&page, "- %s\n", literal(ground))
	}
	row := func(cells []string) {
		for _, cell := range cells {
			page.WriteString("| " + literal(cell) + " ")
		}
		page.WriteString("|\n")
	}
	for _, t := range r.Tables() {
		page.WriteString("\n")
		if t.Title != "" {
			fmt.Fprintf(&page, "### %s\n\n", t.Title)
		}
		row(t.Header)
		page.WriteString(strings.Repeat("|---", len(t.Header)) + "|\n")
		for _, cells := range t.Rows {
			row(cells)
		}
	}
	_, err := io.WriteString(w, page.String())
	return err
}

// literal keeps text from being read as Markdown. GitHub finds mentions, issue
// numbers and addresses even in escaped text, so text with any mark goes in a code span.
func literal(text string) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if !strings.ContainsAny(text, "\\`*[]<>|~&@#$/") && !strings.Contains(" "+text, " _") && !strings.Contains(strings.ToLower(text), "www.") {
		return text
	}
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	// A backslash of the text's own, before the escaped bar, could end the cell.
	text = strings.NewReplacer(`\|`, `\ \|`, "|", `\|`).Replace(text)
	return fence + " " + text + " " + fence
}
