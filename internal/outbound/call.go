package outbound

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// stall is how long a server may say nothing.
	stall        = 2 * time.Minute
	tries        = 5
	longestWait  = 90 * time.Second
	maxRedirects = 10
)

// FirstWait doubles with each try, unless the server says how long to wait. Tests shorten it.
var FirstWait = 500 * time.Millisecond

var errStalled = fmt.Errorf("the server sent nothing for %v", stall)

// Watched ends a download that stalls. Time that the caller spends between reads does not count.
func Watched(ctx context.Context, open func(context.Context) (io.ReadCloser, error)) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(stall, func() { cancel(errStalled) })
	body, err := open(ctx)
	timer.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	return &watchedBody{body, timer, cancel}, nil
}

type watchedBody struct {
	body   io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (w *watchedBody) Read(p []byte) (int, error) {
	w.timer.Reset(stall)
	defer w.timer.Stop()
	return w.body.Read(p)
}

func (w *watchedBody) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}

// StatusError is a reply that is not a success.
type StatusError struct {
	Code int
	wait time.Duration
}

func (e StatusError) Error() string {
	message := fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
	if e.Code == http.StatusUnauthorized || e.Code == http.StatusForbidden {
		message += "; check the key"
	}
	return message
}

// Call sends a request that is safe to repeat, and tries again while the server is busy or away.
func Call(ctx context.Context, method, address string, header http.Header, body []byte) (*http.Response, error) {
	for try := 1; ; try++ {
		response, err := callOnce(ctx, method, address, header, body)
		status, answered := errors.AsType[StatusError](err)
		if err == nil || try == tries || status.wait > longestWait || ctx.Err() != nil || errors.Is(err, errStalled) ||
			answered && status.Code < 500 && status.Code != http.StatusTooManyRequests || !answered && try == 2 {
			return response, err
		}
		select {
		case <-time.After(max(status.wait, FirstWait<<(try-1))):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func callOnce(ctx context.Context, method, address string, header http.Header, body []byte) (response *http.Response, err error) {
	client := &http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if !SameOrigin(next.URL, earlier[0].URL) {
			next.Header = http.Header{} // the keys are for the host that was named
		}
		if next.Method != method {
			return http.ErrUseLastResponse // or a POST would seem to succeed as a GET
		} else if len(earlier) == maxRedirects {
			return errors.New("too many redirects")
		}
		return nil
	}}
	content, err := Watched(ctx, func(ctx context.Context) (io.ReadCloser, error) {
		request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
		if err == nil {
			if header != nil {
				request.Header = header.Clone()
			}
			response, err = client.Do(request) //nolint:bodyclose // the caller closes it
		}
		if err != nil {
			return nil, WithoutURL(err)
		}
		return response.Body, nil
	})
	if err != nil {
		return nil, err
	}
	response.Body = content
	if response.StatusCode/100 != 2 {
		content.Close()
		return nil, StatusError{response.StatusCode, RetryAfter(response.Header)}
	}
	return response, nil
}

func SameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }
