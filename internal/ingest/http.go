package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/outbound"
)

const (
	// stall is how long a server may say nothing.
	stall        = 2 * time.Minute
	tries        = 5
	longestWait  = 90 * time.Second
	maxRedirects = 10
)

// firstWait doubles with each try, unless the server says how long to wait.
var firstWait = 500 * time.Millisecond

var errStalled = fmt.Errorf("the server sent nothing for %v", stall)

// watched ends a download that stalls. Time that the caller spends between reads does not count.
func watched(ctx context.Context, open func(context.Context) (io.ReadCloser, error)) (io.ReadCloser, error) {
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

// statusError is a reply that is not a success.
type statusError struct {
	code int
	wait time.Duration
}

func (e statusError) Error() string {
	message := fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
	if e.code == http.StatusUnauthorized || e.code == http.StatusForbidden {
		message += "; check the key"
	}
	return message
}

// call sends a request that is safe to repeat, and tries again while the server is busy or away.
func call(ctx context.Context, method, address string, header http.Header, body []byte) (*http.Response, error) {
	for try := 1; ; try++ {
		response, err := callOnce(ctx, method, address, header, body)
		status, answered := errors.AsType[statusError](err)
		if err == nil || try == tries || status.wait > longestWait || ctx.Err() != nil || errors.Is(err, errStalled) ||
			answered && status.code < 500 && status.code != http.StatusTooManyRequests || !answered && try == 2 {
			return response, err
		}
		select {
		case <-time.After(max(status.wait, firstWait<<(try-1))):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func callOnce(ctx context.Context, method, address string, header http.Header, body []byte) (response *http.Response, err error) {
	client := &http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if !sameOrigin(next.URL, earlier[0].URL) {
			next.Header = http.Header{} // the keys are for the host that was named
		}
		if next.Method != method {
			return http.ErrUseLastResponse // or a POST would seem to succeed as a GET
		} else if len(earlier) == maxRedirects {
			return errors.New("too many redirects")
		}
		return nil
	}}
	content, err := watched(ctx, func(ctx context.Context) (io.ReadCloser, error) {
		request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
		if err == nil {
			if header != nil {
				request.Header = header.Clone()
			}
			response, err = client.Do(request) //nolint:bodyclose // the caller closes it
		}
		if err != nil {
			return nil, outbound.WithoutURL(err)
		}
		return response.Body, nil
	})
	if err != nil {
		return nil, err
	}
	response.Body = content
	if response.StatusCode/100 != 2 {
		content.Close()
		return nil, statusError{response.StatusCode, outbound.RetryAfter(response.Header)}
	}
	return response, nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

var nextLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<([^>]*)>[^<]*\brel="?next\b`) })

// webPages fetches an address, then each that its Link header calls the next, on the same host.
func (l *Loader) webPages(ctx context.Context, source string, yield func(object) bool) error {
	first, err := url.Parse(source)
	if err != nil {
		return errors.New("this is not a valid address")
	}
	seen := map[string]bool{}
	for address := first; !seen[address.String()]; {
		seen[address.String()] = true
		response, err := call(ctx, http.MethodGet, address.String(), l.Header, nil) //nolint:bodyclose // its reader closes it
		if err != nil {
			return err
		}
		page := object{name: ShownSource(source), open: func(context.Context) (io.ReadCloser, error) { return response.Body, nil }}
		if len(seen) > 1 {
			page.name += fmt.Sprintf(", page %d", len(seen))
		}
		if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
			response.Body.Close()
			return errors.New("the server sent a web page, not data; is it a sign-in page?")
		}
		next := nextLink().FindStringSubmatch(strings.Join(response.Header.Values("Link"), ", "))
		if !yield(page) || next == nil {
			return nil
		}
		address, err = address.Parse(next[1])
		if err != nil || !sameOrigin(address, first) {
			return errors.New("its next page is on another host, and was not fetched")
		}
	}
	return nil
}
