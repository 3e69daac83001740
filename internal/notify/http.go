package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/assay/assay/internal/outbound"
	"github.com/assay/assay/internal/prose"
)

// connections are enough for every channel to be sent to at once.
const connections = 100

var client = outbound.NewClient(connections)

// encode writes JSON that is no longer than it need be.
func encode[T any](payload T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(payload)
	return bytes.TrimSpace(out.Bytes()), err
}

// reply is the start of an HTTP response.
type reply struct {
	status     int
	retryAfter time.Duration
	body       []byte
}

func postJSON[T any](ctx context.Context, address string, payload T) (reply, error) {
	body, err := encode(payload)
	if err != nil {
		return reply{}, err
	}
	return post(ctx, address, body, http.Header{})
}

func post(ctx context.Context, address string, body []byte, header http.Header) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return reply{}, errors.New("its url is not valid")
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), "Assay"))
	response, err := client.Do(request)
	if err != nil {
		return reply{}, withoutAddress(err, request.URL)
	}
	defer response.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // the status alone decides
	return reply{response.StatusCode, outbound.RetryAfter(response.Header), start}, nil
}

// withoutAddress keeps the cause of an error, and no part of the URL: for some
// services the host's name alone is the secret.
func withoutAddress(err error, address *url.URL) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("it did not answer in time")
	}
	return errors.New(strings.NewReplacer(address.Host, "[its host]", address.Hostname(), "[its host]").Replace(outbound.WithoutURL(err).Error()))
}

// err is nil for a success. A body may echo the request, so only a reason that
// the caller has picked out of it is kept.
func (r reply) err(reason string) error {
	const longestPause = time.Hour
	if r.status/100 == 2 {
		return nil
	}
	said := answer{text: strings.TrimSpace(fmt.Sprintf("it answered %d %s", r.status, http.StatusText(r.status)))}
	if reason != "" {
		said.text += ": " + prose.Clip(reason, nameLength)
	}
	said.refused = r.status < 500 && r.status != http.StatusTooManyRequests && r.status != http.StatusRequestTimeout
	said.pause = min(r.retryAfter, longestPause)
	return said
}

// reach connects and hangs up, for a service where any request might set something off.
func reach(ctx context.Context, address string) (string, error) {
	target, err := url.Parse(address)
	if err != nil {
		return "", errors.New("its url is not valid")
	}
	checked := "its host accepts connections; no request was sent, so the rest of the URL is untried"
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: target}); proxy != nil {
		target = proxy
		checked = "its proxy accepts connections; no request was sent, so the URL is untried"
	}
	dial := new(net.Dialer).DialContext
	if target.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), target.Scheme)))
	if err != nil {
		return "", withoutAddress(err, target)
	}
	return checked, conn.Close()
}
