package notify

import (
	"context"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/assay/assay/monitors"
)

// webhook follows the Standard Webhooks specification.
type webhook struct{ *monitors.Channel }

type webhookEvent struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Title and Text are the message in plain words, ready for a ticket.
	Title string   `json:"title"`
	Text  string   `json:"text"`
	Data  *Message `json:"data"`
}

func (w webhook) send(ctx context.Context, m *Message) error {
	body, err := encode(webhookEvent{m.Event, m.Time, m.title(), plainText(m.body()), m})
	if err != nil {
		return err
	}
	header, err := w.header(m.ID, body, time.Now())
	if err != nil {
		return err
	}
	r, err := post(ctx, w.URL, body, header)
	if err != nil {
		return err
	}
	if r.status == http.StatusGone {
		return answer{text: r.err("").Error(), refused: true, gone: true}
	}
	return r.err("")
}

func (w webhook) header(id string, body []byte, now time.Time) (http.Header, error) {
	header := http.Header{}
	for name, value := range w.Headers {
		header.Set(name, value)
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	key, err := w.SigningKey()
	if err != nil || len(key) == 0 {
		return header, err
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	if err != nil {
		return nil, err
	}
	signature, err := signer.Sign(id, now, body)
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return header, err
}

func (w webhook) probe(ctx context.Context) (string, error) { return reach(ctx, w.URL) }
