package pages

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/trace"
)

const (
	longestMessage = 20_000
	longestPreview = 140
)

// chat is a unit's transcript, with credentials masked.
type chat struct {
	Lines []chatLine
	// Missing says why the lines are only the excerpts in scores.
	Missing string
}

// chatLine is a turn's heading, something said, or, with an icon, an aside that opens on a click.
type chatLine struct {
	Turn                               int
	Speaker, Icon, Tool, Text, Preview string
	FromUser                           bool
}

var speakers = map[string]chatLine{
	trace.RoleUser: {Speaker: "User", FromUser: true}, trace.RoleAssistant: {Speaker: "Assistant"},
	trace.RoleSystem:   {Speaker: "System prompt", Icon: "info"},
	trace.RoleToolCall: {Speaker: "Calls", Icon: "call"}, trace.RoleToolResult: {Speaker: "Result of", Icon: "result"},
	"context": {Speaker: "Context", Icon: "list"}, "expected": {Speaker: "Expected answer", Icon: "check"},
}

func newChat(m *config.Monitor, u *trace.Unit) chat {
	var c chat
	say := func(role, tool, text string) {
		line := speakers[role]
		line.Tool = tool
		line.Text = shorten(m.Masker.Mask(text), longestMessage)
		if line.Icon != "" {
			line.Preview = prose.OneLine(fmt.Sprintf("%.*s", longestPreview, line.Text))
		}
		c.Lines = append(c.Lines, line)
	}
	transcript := u.Transcript()
	if transcript.System != "" {
		say(trace.RoleSystem, "", transcript.System)
	}
	for i, turn := range transcript.Turns {
		if len(transcript.Turns) > 1 {
			c.Lines = append(c.Lines, chatLine{Turn: i + 1})
		}
		for _, message := range turn {
			say(message.Role, message.Tool, message.Text)
		}
	}
	for _, field := range []string{"context", "expected"} {
		if text := u.Fields[field]; text != "" {
			say(field, "", text)
		}
	}
	return c
}

func shorten(text string, characters int) string {
	kept := fmt.Sprintf("%.*s", characters, text)
	if len(kept) == len(text) {
		return text
	}
	return fmt.Sprintf("%s\n\n[%s more bytes are not shown]", kept, web.Count(len(text)-len(kept)))
}

// readChat falls back on a score's excerpts, which outlive the source's rows.
func readChat(ctx context.Context, session *service.Session, m *config.Monitor, score results.Score) chat {
	unit, err := session.Transcript(ctx, m, score)
	if err == nil && unit != nil {
		return newChat(m, unit)
	}
	c := newChat(m, &trace.Unit{Spans: []trace.Span{{Kind: trace.KindLLM, Input: score.Input, Output: score.Output}}})
	c.Missing = "These are the stored excerpts. The source no longer has this unit in this bucket."
	if err != nil {
		c.Missing = "These are the stored excerpts. The source could not be read: " + session.Project.Mask(err.Error())
	}
	return c
}

type unitView struct {
	Monitor *config.Monitor
	Title   string
	Scores  []results.Score
	Alerts  []results.Alert
	Chat    chat
}

func unitPage(r *web.Request) error {
	q := r.Query()
	name := q.Required("monitor")
	id := q.Required("id")
	start := q.Bucket()
	if err := q.Err(); err != nil {
		return err
	}
	m, err := r.Monitor(name)
	if err != nil {
		return err
	}
	view := unitView{Monitor: m, Title: capital(m.Scope) + " " + id}
	err = r.Read(func(ctx context.Context, session *service.Session) (err error) {
		view.Scores, err = session.UnitScores(ctx, m.Name, "", id, start)
		if err != nil {
			return err
		}
		view.Chat = readChat(ctx, session, m, view.Scores[0])
		view.Alerts, err = session.Alerts(ctx, service.AlertQuery{Monitor: m.Name, State: service.ActiveAlerts})
		return err
	})
	if err != nil {
		return err
	}
	view.Alerts = slices.DeleteFunc(view.Alerts, func(a results.Alert) bool {
		return start.Before(a.FirstBucket) || start.After(a.LastBucket) || a.Segment != results.WholeBucket && a.Segment != view.Scores[0].Segment
	})
	slices.SortStableFunc(view.Scores, func(a, b results.Score) int { return firstIf(verdict(a).Tone == "bad", verdict(b).Tone == "bad") })
	return render(r, "unit", view.Title, view)
}
