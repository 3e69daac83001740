package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/server/pages"
	"github.com/assay/assay/internal/server/web"
)

const (
	sessionCookie = "assay_session"
	sessionLength = web.CookieLifetime
)

// access is what a request's credentials earn it.
type access int

const (
	denied access = iota
	// limited says nothing of whether they were right.
	limited
	admitted
)

type accessKey struct{}

func accessOf(r *http.Request) access {
	earned, _ := r.Context().Value(accessKey{}).(access)
	return earned
}

// admit goes by the request's bearer token or its session. Either can be made from a guess at the token.
func (g *guard) admit(r *http.Request) access {
	var bearer, session string
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		bearer = token
	}
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		session = cookie.Value
	}
	switch {
	case g.token == "":
		return admitted
	case bearer+session == "":
		return denied
	}
	return g.try(r, bearer+" "+session, g.isToken(bearer) || g.isSession(session))
}

// unguessable is the length of a token that no rate of guessing finds.
const unguessable = 32

// try holds a client to its share of wrong tries. Behind a proxy all clients have one
// address, so the right token is shut out with them only where it could be guessed.
func (g *guard) try(r *http.Request, given string, right bool) access {
	if right && len(g.token) >= unguessable {
		return admitted
	}
	return g.guesses.try(r.RemoteAddr, given, right, time.Now())
}

func (g *guard) isSession(given string) bool {
	expiry, _, _ := strings.Cut(given, ".")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	return err == nil && time.Now().Unix() < seconds && hmac.Equal([]byte(given), []byte(g.session(seconds)))
}

// isToken compares hashes, so that its time tells nothing of the token, not even its length.
func (g *guard) isToken(given string) bool {
	got := sha256.Sum256([]byte(strings.TrimSpace(given)))
	want := sha256.Sum256([]byte(strings.TrimSpace(g.token)))
	return hmac.Equal(got[:], want[:])
}

// session is signed with the token, so it holds on every server that shares the token and ends when that changes.
func (g *guard) session(expiry int64) string {
	mac := hmac.New(sha256.New, []byte(g.token))
	fmt.Fprintf(mac, "assay session until %d", expiry)
	return fmt.Sprintf("%d.%s", expiry, base64.RawURLEncoding.EncodeToString(mac.Sum(nil)))
}

func (s *server) askForToken(r *web.Request) error {
	if accessOf(r.Request) == limited {
		return tooManyGuesses(r)
	}
	r.Writer.Header().Set("WWW-Authenticate", "Bearer")
	if wantsJSON(r) {
		return web.Refuse(http.StatusUnauthorized, "Send the server's token in the header `Authorization: Bearer TOKEN`.")
	}
	view := pages.SignInView{Next: "/"}
	if r.Method == http.MethodGet {
		view.Next = r.URL.RequestURI()
	}
	return pages.ShowSignIn(r, view)
}

func tooManyGuesses(r *web.Request) error {
	r.Writer.Header().Set("Retry-After", fmt.Sprint(guessPeriod.Seconds()))
	return web.Refuse(http.StatusTooManyRequests, "Too many wrong tokens came from this address. Try again in a minute.")
}

func (s *server) signIn(r *web.Request) error {
	next := web.LocalPath(r.PostFormValue("next"))
	given := r.PostFormValue("token")
	switch s.guard.try(r.Request, given, s.guard.isToken(given)) {
	case limited:
		return tooManyGuesses(r)
	case denied:
		return pages.ShowSignIn(r, pages.SignInView{Next: next, Wrong: true})
	case admitted:
	}
	r.SetCookie(sessionCookie, s.guard.session(time.Now().Add(sessionLength).Unix()))
	return r.Redirect(next)
}

func signOut(r *web.Request) error {
	r.SetCookie(sessionCookie, "")
	return r.Redirect("/")
}
