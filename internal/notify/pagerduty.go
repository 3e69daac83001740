package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/monitors"
)

// pagerDutySummary is in characters; at four bytes each it is the API's limit of 1,024.
const pagerDutySummary = 256

// pagerDuty keeps one incident for each condition, however many segments breach it.
type pagerDuty struct{ *monitors.Channel }

type pagerDutyEvent struct {
	RoutingKey string            `json:"routing_key"`
	Action     string            `json:"event_action"`
	DedupKey   string            `json:"dedup_key"`
	Payload    *pagerDutyPayload `json:"payload,omitempty"`
	Client     string            `json:"client,omitempty"`
	ClientURL  string            `json:"client_url,omitempty"`
}

type pagerDutyPayload struct {
	Summary   string            `json:"summary"`
	Source    string            `json:"source"`
	Severity  string            `json:"severity"`
	Timestamp time.Time         `json:"timestamp"`
	Component string            `json:"component"`
	Details   map[string]string `json:"custom_details"`
}

var severities = map[string]string{"P1": "critical", "P2": "error", "P3": "warning", "P4": "info", "P5": "info"}

func (p pagerDuty) send(ctx context.Context, m *Message) error {
	event := pagerDutyEvent{Action: "resolve", DedupKey: m.Incident}
	if m.opens() {
		// PagerDuty passes the summary on to chat tools, where brackets could mention or link.
		summary := strings.NewReplacer("<", "‹", ">", "›", "](", "] (").Replace(m.Summary)
		event.Action = "trigger"
		event.Client = "Assay"
		event.ClientURL = m.URL
		event.Payload = &pagerDutyPayload{
			Summary: prose.Clip(m.title()+": "+summary, pagerDutySummary), Source: m.Agent, Component: m.Monitor,
			Severity: severity(m), Timestamp: m.Time,
			Details: map[string]string{"details": plainText(m.body()), "message_id": m.ID},
		}
	} else if m.StillOpen > 0 {
		return nil
	}
	err := p.enqueue(ctx, event)
	if err != nil || m.Event != AlertMissed {
		return err
	}
	return p.enqueue(ctx, pagerDutyEvent{Action: "resolve", DedupKey: m.Incident})
}

func severity(m *Message) string {
	switch {
	case m.Event == AlertMissed:
		return "info"
	case isWarning(m.Failure):
		return "warning"
	}
	return cmp.Or(severities[m.Priority], "error")
}

// probe resolves an incident that never was, which PagerDuty accepts and drops.
func (p pagerDuty) probe(ctx context.Context) (string, error) {
	err := p.enqueue(ctx, pagerDutyEvent{Action: "resolve", DedupKey: "assay-doctor"})
	return "PagerDuty accepts events with this key; nothing was triggered", err
}

func (p pagerDuty) enqueue(ctx context.Context, event pagerDutyEvent) error {
	event.RoutingKey = p.RoutingKey
	r, err := postJSON(ctx, p.URL, event)
	if err != nil {
		return err
	}
	var refusal struct{ Errors []string }
	_ = json.Unmarshal(r.body, &refusal) // without it, the status is the reason
	return r.err(strings.ReplaceAll(strings.Join(refusal.Errors, "; "), p.RoutingKey, "[secret]"))
}
