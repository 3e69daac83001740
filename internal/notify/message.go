// Package notify tells people about alerts and failures. Messages are queued in
// the warehouse's outbox with what they tell of, and sent from there.
package notify

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// The values of Message.Event.
const (
	AlertOpened   = "alert.opened"
	AlertResolved = "alert.resolved"
	// AlertMissed tells of an alert that was over before a run could see it.
	AlertMissed      = "alert.missed"
	MonitorFailing   = "monitor.failing"
	MonitorRecovered = "monitor.recovered"
)

// Message is what every channel is told, each in its own form. As JSON it is
// the outbox's payload, and the data of a webhook.
type Message struct {
	ID       string    `json:"id"`
	Event    string    `json:"event"`
	Time     time.Time `json:"time"`
	Incident string    `json:"incident"`
	Monitor  string    `json:"monitor"`
	Agent    string    `json:"agent"`
	Priority string    `json:"priority"`
	Tags     []string  `json:"tags"`
	URL      string    `json:"url"`
	Summary  string    `json:"summary"`
	// Notes are Markdown, with their variables filled in.
	Notes string `json:"notes"`

	Condition string `json:"alert,omitempty"`
	Evaluator string `json:"evaluator,omitempty"`
	// AlertCount may be more than Alerts lists.
	AlertCount int       `json:"alert_count"`
	Alerts     []Alert   `json:"alerts"`
	Examples   []Example `json:"examples"`
	// StillOpen counts the condition's alerts that this channel has heard open and not resolve.
	StillOpen int `json:"still_open"`

	// Retired is set on an end that is no recovery: what was watched is gone.
	Retired bool `json:"retired,omitempty"`

	Failure  string `json:"failure,omitempty"`
	NextStep string `json:"next_step,omitempty"`
}

// Alert is one segment's part in a message.
type Alert struct {
	ID           string    `json:"alert_id"`
	Segment      string    `json:"segment"`
	Metric       string    `json:"metric"`
	Summary      string    `json:"summary"`
	Cause        string    `json:"cause,omitempty"`
	JudgeNote    string    `json:"judge_note,omitempty"`
	Resolution   string    `json:"resolution,omitempty"`
	FirstBucket  time.Time `json:"first_bucket"`
	LastBucket   time.Time `json:"last_bucket"`
	Observed     *float64  `json:"observed"`
	ExpectedLow  *float64  `json:"expected_low"`
	ExpectedHigh *float64  `json:"expected_high"`
}

// Example is one of the worst units.
type Example struct {
	UnitID    string   `json:"unit_id"`
	TraceID   string   `json:"trace_id"`
	Value     *float64 `json:"value"`
	Label     string   `json:"label,omitempty"`
	Reasoning string   `json:"reasoning"`
	Input     string   `json:"input"`
	Output    string   `json:"output"`
}

// How much a message holds; the lengths are in characters.
const (
	maxAlerts     = 25
	maxExamples   = 3
	nameLength    = 200
	excerptLength = 300
	reasonLength  = 600
	notesLength   = 5000
)

// Origin is the monitor that messages are about.
type Origin struct {
	Settings *monitors.Settings
	Monitor  *monitors.Monitor
	Dir      string // the project's folder, for git
	// Project tells this project from others on the schema.
	Project string
	// Mask hides secrets, and all that the project redacts.
	Mask func(string) string
}

func (o Origin) message(event string, now time.Time) *Message {
	return &Message{
		Event: event, Time: now.UTC(), Monitor: o.Monitor.Name, Agent: o.Monitor.Agent, Priority: o.Monitor.Priority,
		Tags: append([]string{}, o.Monitor.Tags...), URL: o.link("monitors", o.Monitor.Name),
		Alerts: []Alert{}, Examples: []Example{},
	}
}

// alertMessage tells of alerts of one condition.
func (o Origin) alertMessage(ctx context.Context, event string, alerts []alert.Change, now time.Time) *Message {
	m := o.message(event, now)
	first := alerts[0].Alert
	m.Condition = first.Alert
	m.Evaluator = first.Evaluator
	m.AlertCount = len(alerts)
	m.Priority = cmp.Or(string(first.Priority), m.Priority)
	m.URL = o.link("alerts", first.AlertID)
	for _, a := range alerts[:min(len(alerts), maxAlerts)] {
		m.Alerts = append(m.Alerts, Alert{
			ID: a.AlertID, Segment: o.line(a.Segment, nameLength), Metric: a.Metric, Resolution: string(a.Resolution),
			Summary: o.line(string(a.Summary), reasonLength), Cause: o.line(string(a.Cause), reasonLength),
			JudgeNote: o.line(string(a.JudgeNote), reasonLength), FirstBucket: a.FirstBucket.UTC(), LastBucket: a.LastBucket.UTC(),
			Observed: a.Observed, ExpectedLow: a.ExpectedLow, ExpectedHigh: a.ExpectedHigh,
		})
	}
	m.Summary = m.Alerts[0].Summary
	m.Retired = !slices.ContainsFunc(alerts, func(a alert.Change) bool { return a.Resolution != results.ResolvedByRetiring })
	var examples []results.Score
	for _, a := range alerts {
		for _, example := range a.Examples {
			if !slices.ContainsFunc(examples, func(s results.Score) bool { return s.UnitID == example.UnitID }) {
				examples = append(examples, example)
			}
		}
	}
	for _, s := range examples[:min(len(examples), maxExamples)] {
		m.Examples = append(m.Examples, Example{
			UnitID: o.line(s.UnitID, nameLength), TraceID: o.line(string(s.TraceID), nameLength),
			Value: s.Value, Label: o.line(string(s.Label), nameLength), Reasoning: o.line(string(s.Reasoning), reasonLength),
			Input: o.line(*cmp.Or(s.Input, new("")), excerptLength), Output: o.line(*cmp.Or(s.Output, new("")), excerptLength),
		})
	}
	if m.opens() {
		m.Notes = o.Notes(ctx, m.Condition, m.Evaluator, m.Priority)
	}
	return m
}

func (o Origin) link(page, name string) string {
	if o.Settings.Server.URL == "" || o.Settings.Unset("server.url") != nil {
		return ""
	}
	return o.Settings.Server.URL + "/" + page + "/" + url.PathEscape(name)
}

// line makes outside text one short line with no secrets, so that it can pass
// neither for a header nor for another part of the message.
func (o Origin) line(text string, length int) string {
	words := strings.FieldsFunc(o.Mask(text), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	return prose.Clip(strings.Join(words, " "), length)
}

// opens tells bad news from good.
func (m *Message) opens() bool { return m.Event != AlertResolved && m.Event != MonitorRecovered }
