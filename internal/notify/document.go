package notify

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
)

// span is a run of text in one style. Only notes and Assay's own words ever
// set link or mention; trace text is only ever text, which each channel escapes.
type span struct {
	text               string
	bold, italic, code bool
	link               string
	// mention is Slack's spelling of whom text names.
	mention string
}

type line []span

// paragraph is lines that belong together.
type paragraph []line

func plain(format string, args ...any) span { return span{text: fmt.Sprintf(format, args...)} }

// title holds no trace text.
func (m *Message) title() string {
	title := m.Monitor + ": " + cmp.Or(m.Condition, wordings[m.Failure].title)
	if m.Failure == FailedWarehouse {
		title = "Assay cannot use its warehouse"
	}
	if m.AlertCount > 1 {
		title += fmt.Sprintf(" (%d alerts)", m.AlertCount)
	}
	switch {
	case m.Retired:
		return "Retired: " + title
	case m.Event == AlertMissed:
		return "Already over: " + title
	case isWarning(m.Failure):
		return "Warning: " + title
	case !m.opens() && m.StillOpen > 0:
		return "Partly resolved: " + title
	case !m.opens():
		return "Resolved: " + title
	case m.Priority != "":
		return "[" + m.Priority + "] " + title
	}
	return title
}

// body lays out what is under the title, the same for every channel.
func (m *Message) body() []paragraph {
	const shown = 5
	var body []paragraph
	if len(m.Alerts) == 0 {
		body = append(body, paragraph{{{text: m.Summary}}})
	}
	if m.NextStep != "" {
		body = append(body, paragraph{
			{{text: "Next step:", bold: true}, {text: " " + m.NextStep}},
			{plain("Other monitors with the same cause send no message; "), {text: "assay status", code: true}, plain(" lists them all.")},
		})
	}
	if m.Event == AlertMissed {
		body = append(body, paragraph{{plain("This began and ended before a run could see it.")}})
	}
	for _, a := range m.Alerts[:min(len(m.Alerts), shown)] {
		body = append(body, a.paragraph(m.opens()))
	}
	if m.AlertCount > shown {
		body = append(body, paragraph{{plain("And %d more, which ", m.AlertCount-shown), {text: "assay alerts", code: true}, plain(" lists.")}})
	}
	if !m.opens() && m.StillOpen > 0 {
		body = append(body, paragraph{{plain("Still open for this condition: %d.", m.StillOpen)}})
	}
	body = append(body, parseMarkdown(m.Notes)...)
	for i, example := range m.Examples {
		body = append(body, example.paragraph())
		if i == 0 {
			body[len(body)-1] = append(paragraph{{{text: "Worst units", bold: true}}}, body[len(body)-1]...)
		}
	}
	return append(body, paragraph{m.footer()})
}

func (a Alert) paragraph(opens bool) paragraph {
	where := line{plain("All traffic")}
	if a.Segment != results.WholeBucket {
		where = line{plain("Segment "), {text: a.Segment, code: true}}
	}
	where = append(where, plain(", since %s, alert ", prose.Time(a.FirstBucket)), span{text: a.ID, code: true})
	if !opens {
		ending := map[string]string{
			results.ResolvedByRecovery: "Recovered.", results.ResolvedByPerson: "Resolved by a person.",
			results.ResolvedByWorsening: "Replaced by a new alert, because it fell further.",
			results.ResolvedByRevision:  "No longer a breach, now that its buckets have been revised.",
			results.ResolvedByRetiring:  "Closed without a recovery, because its monitor, condition or segment changed or is gone.",
		}[a.Resolution]
		return paragraph{{{text: cmp.Or(ending, "Resolved."), bold: true}, plain(" It was: %s", a.Summary)}, where}
	}
	var p paragraph
	for _, part := range [][2]string{{"", a.Summary}, {"Likely cause: ", a.Cause}, {"", a.JudgeNote}} {
		if part[1] != "" {
			p = append(p, line{{text: part[0] + part[1]}})
		}
	}
	return append(p, where)
}

func (e Example) paragraph() paragraph {
	head := line{plain("Unit "), {text: e.UnitID, code: true}}
	if e.TraceID != "" && e.TraceID != e.UnitID {
		head = append(head, plain(" in trace "), span{text: e.TraceID, code: true})
	}
	if e.Label != "" {
		head = append(head, plain(": %s", e.Label))
	} else if e.Value != nil {
		head = append(head, plain(": %s", strconv.FormatFloat(*e.Value, 'g', 6, 64)))
	}
	p := paragraph{head}
	for _, part := range [][2]string{{"Reason", e.Reasoning}, {"Input", e.Input}, {"Output", e.Output}} {
		if part[1] != "" {
			p = append(p, line{{text: part[0] + ":", italic: true}, {text: " " + part[1]}})
		}
	}
	return p
}

func (m *Message) footer() line {
	footer := line{plain("Monitor %s", m.Monitor)}
	if m.Agent != "" { // which is not known once the monitor's file is gone
		footer = append(footer, plain(", agent %s", prose.Clip(m.Agent, nameLength)))
	}
	if len(m.Tags) > 0 {
		footer = append(footer, plain(", tags %s", prose.Clip(strings.Join(m.Tags, ", "), nameLength)))
	}
	if m.URL != "" {
		footer = append(footer, plain(". "), span{text: "Open in Assay", link: m.URL})
	}
	return footer
}

// render writes each span in a channel's form, and joins the lines.
func (p paragraph) render(write func(span) string, newline string) string {
	var out strings.Builder
	for i, line := range p {
		if i > 0 {
			out.WriteString(newline)
		}
		for _, span := range line {
			out.WriteString(write(span))
		}
	}
	return out.String()
}

func plainText(body []paragraph) string {
	paragraphs := make([]string, len(body))
	for i, p := range body {
		paragraphs[i] = p.render(func(s span) string {
			if s.link != "" && strings.TrimPrefix(s.link, "mailto:") != s.text {
				return s.text + " (" + s.link + ")"
			}
			return s.text
		}, "\n")
	}
	return strings.Join(paragraphs, "\n\n")
}
