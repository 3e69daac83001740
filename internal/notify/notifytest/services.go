// Package notifytest has local servers that stand in for each kind of channel,
// and refuse what the service's documentation says it refuses.
package notifytest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// The secrets that the services expect.
const (
	SecretPath    = "/hooks/T0PLANTED/B0PLANTED/pathSecret7Qx"
	RoutingKey    = "plantedRoutingKey0123456789abcde"
	SigningSecret = "whsec_cGxhbnRlZCBzaWduaW5nIHNlY3JldCAwMTIz"
)

// Request is one that a service accepted.
type Request struct {
	Header http.Header
	Body   string
}

// Service is Slack, Teams, PagerDuty or a webhook's receiver.
type Service struct {
	Type, URL string

	mu       sync.Mutex
	accepted []Request
	before   func(http.ResponseWriter, Request) bool
}

// Start serves a type of channel on loopback until the test ends.
func Start(t interface{ Cleanup(func()) }, channelType string) *Service {
	s := &Service{Type: channelType}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL + SecretPath
	return s
}

// TOML is the table of a channel that leads here.
func (s *Service) TOML(name string) string {
	further := map[string]string{"pagerduty": `routing_key = "` + RoutingKey + `"`, "webhook": `secret = "` + SigningSecret + `"`}
	return fmt.Sprintf("[channels.%s]\ntype = %q\nurl = %q\n%s\n", name, s.Type, s.URL, further[s.Type])
}

// Intercept calls before at each request; it returns true if it has answered. Nil ends that.
func (s *Service) Intercept(before func(http.ResponseWriter, Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = before
}

// Fail answers every request with a status and, as careless servers do, with the secrets it was sent.
func (s *Service) Fail(status int) {
	s.Intercept(func(w http.ResponseWriter, r Request) bool {
		http.Error(w, fmt.Sprint("cannot POST ", s.URL, r.Header, r.Body), status)
		return true
	})
}

// Accepted lists the requests that succeeded, in order.
func (s *Service) Accepted() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.accepted)
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	request := Request{r.Header, string(body)}
	s.mu.Lock()
	before := s.before
	s.mu.Unlock()
	if err != nil || before != nil && before(w, request) {
		return
	}
	if r.URL.Path != SecretPath || r.Method != http.MethodPost {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, "no_service")
		return
	}
	refuse := map[string]func(Request) string{"slack": slack, "teams": teams, "pagerduty": pagerDuty, "webhook": webhook}[s.Type]
	if refusal := refuse(request); refusal != "" {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, refusal)
		return
	}
	s.mu.Lock()
	s.accepted = append(s.accepted, request)
	s.mu.Unlock()
	if s.Type != "slack" {
		w.WriteHeader(http.StatusAccepted)
	}
}

func slack(r Request) string {
	var message struct {
		Text   string
		Blocks []struct {
			Type string
			Text struct{ Type, Text string }
		}
	}
	if json.Unmarshal([]byte(r.Body), &message) != nil {
		return "invalid_payload"
	}
	if message.Text == "" && len(message.Blocks) == 0 {
		return "no_text"
	}
	for i, block := range message.Blocks {
		limit := map[string]int{"header/plain_text": 150, "section/plain_text": 3000, "section/mrkdwn": 3000}[block.Type+"/"+block.Text.Type]
		if length := utf8.RuneCountInString(block.Text.Text); i >= 50 || length < 1 || length > limit {
			return "invalid_blocks"
		}
	}
	return ""
}

func teams(r Request) string {
	var message struct {
		Type        string
		Attachments []struct {
			ContentType string
			Content     struct{ Type, Version string }
		}
	}
	if json.Unmarshal([]byte(r.Body), &message) != nil || message.Type != "message" || len(message.Attachments) != 1 ||
		message.Attachments[0].ContentType != "application/vnd.microsoft.card.adaptive" || message.Attachments[0].Content.Type != "AdaptiveCard" {
		return "not an adaptive card"
	}
	if len(r.Body) > 28_000 {
		return "too large"
	}
	return ""
}

func pagerDuty(r Request) string {
	var event struct {
		RoutingKey string `json:"routing_key"`
		Action     string `json:"event_action"`
		DedupKey   string `json:"dedup_key"`
		Payload    struct {
			Summary, Source, Severity string
			Timestamp                 time.Time
		}
	}
	var refusal string
	switch err, payload := json.Unmarshal([]byte(r.Body), &event), &event.Payload; {
	case err != nil || len(r.Body) > 512_000 || !slices.Contains([]string{"trigger", "acknowledge", "resolve"}, event.Action):
		refusal = "not an event"
	case event.RoutingKey != RoutingKey:
		refusal = "Invalid routing key"
	case len(event.DedupKey) > 255 || event.DedupKey == "" && event.Action != "trigger":
		refusal = "bad dedup_key"
	case event.Action == "trigger" && (payload.Summary == "" || len(payload.Summary) > 1024 || payload.Source == "" ||
		!slices.Contains(strings.Fields("critical error warning info"), payload.Severity)):
		refusal = "bad payload"
	default:
		return ""
	}
	return fmt.Sprintf(`{"status":"invalid event","errors":[%q]}`, refusal)
}

func webhook(r Request) string {
	verifier, err := standardwebhooks.NewWebhook(SigningSecret)
	if err == nil {
		err = verifier.Verify([]byte(r.Body), r.Header)
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
