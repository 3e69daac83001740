// Package outbound holds what every HTTP call that Assay makes has in common.
package outbound

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// NewClient keeps a connection for each of so many calls in flight. It follows no
// redirect, which would drop the request's body, or carry it and its key to another address.
func NewClient(connections int) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns = connections
	transport.MaxIdleConnsPerHost = connections
	transport.WriteBufferSize = 16 << 10 // so that most prompts go in one write
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// WithoutURL drops the address from a request's error, since it may hold a key.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// LongestRetryAfter bounds what a reply can ask for.
const LongestRetryAfter = 24 * time.Hour

// RetryAfter is how long a reply asks to wait, in seconds or until a date, or 0 if it does not say.
func RetryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	seconds, _ := strconv.ParseFloat(text, 64)
	if date, err := http.ParseTime(text); err == nil {
		seconds = time.Until(date).Seconds()
	}
	if seconds > 0 { // and so not NaN
		return time.Duration(min(seconds, LongestRetryAfter.Seconds()) * float64(time.Second))
	}
	return 0
}

// ParseHeader reads "Name: value" lines. Its error does not repeat them.
func ParseHeader(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		if !found || name == "" || strings.ContainsAny(name, " =") || strings.ContainsAny(line, "\r\n") {
			return nil, errors.New(`write each header as "Name: value", on one line`)
		}
		header.Add(name, strings.TrimSpace(value))
	}
	return header, nil
}
