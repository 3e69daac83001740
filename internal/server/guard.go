package server

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/monitors"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func setSafeHeaders(header http.Header) {
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}

// guard decides who may use the server.
type guard struct {
	token string
	// public is where people reach the pages, perhaps through a proxy; it may be empty.
	public  url.URL
	origins *http.CrossOriginProtection
	guesses guesses
}

func newGuard(token, publicURL string) *guard {
	g := &guard{token: token, origins: http.NewCrossOriginProtection()}
	if public, err := url.Parse(publicURL); err == nil && g.origins.AddTrustedOrigin(public.Scheme+"://"+public.Host) == nil {
		g.public = *public
	}
	return g
}

// checkSite refuses what another web site makes a visitor's browser send.
func (g *guard) checkSite(r *http.Request) error {
	// A site that points its own name at 127.0.0.1 is same-origin to the browser, but still
	// sends that name. It has no cookie of ours, so a token stops it without this test.
	host := (&url.URL{Host: r.Host}).Hostname()
	if g.token == "" && !monitors.IsLoopback(host) && (host == "" || !strings.EqualFold(host, g.public.Hostname())) {
		return web.Refuse(http.StatusForbidden, "With no token, this server answers only to localhost, a loopback address, or the host of url under [server].")
	}
	// Another site may link here, as messages do. It may not read in the background, which would wake the warehouse.
	site := r.Header.Get("Sec-Fetch-Site")
	embedded := (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
	if embedded || g.origins.Check(r) != nil {
		return web.Refuse(http.StatusForbidden, "This request came from another web site.")
	}
	return nil
}
