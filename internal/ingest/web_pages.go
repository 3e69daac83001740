package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/assay/assay/internal/outbound"
)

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
		response, err := outbound.Call(ctx, http.MethodGet, address.String(), l.Header, nil) //nolint:bodyclose // its reader closes it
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
		if err != nil || !outbound.SameOrigin(address, first) {
			return errors.New("its next page is on another host, and was not fetched")
		}
	}
	return nil
}
