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
)

const (
	sessionCookie = "assay_session"
	sessionLength = 30 * 24 * time.Hour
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

func (r *request) access() access {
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

func (s *server) askForToken(r *request) error {
	if r.access() == limited {
		return r.tooManyGuesses()
	}
	r.w.Header().Set("WWW-Authenticate", "Bearer")
	if r.wantsJSON() {
		return refuse(http.StatusUnauthorized, "Send the server's token in the header `Authorization: Bearer TOKEN`.")
	}
	view := signInView{Next: "/"}
	if r.Method == http.MethodGet {
		view.Next = r.URL.RequestURI()
	}
	return r.renderStatus(http.StatusUnauthorized, "signin", "Sign in", view)
}

func (r *request) tooManyGuesses() error {
	r.w.Header().Set("Retry-After", fmt.Sprint(guessPeriod.Seconds()))
	return refuse(http.StatusTooManyRequests, "Too many wrong tokens came from this address. Try again in a minute.")
}

// signInView is the page that asks for the token.
type signInView struct {
	Next  string
	Wrong bool
}

func (s *server) signIn(r *request) error {
	next := localPath(r.PostFormValue("next"))
	switch given := r.PostFormValue("token"); s.guard.try(r.Request, given, s.guard.isToken(given)) {
	case limited:
		return r.tooManyGuesses()
	case denied:
		return r.renderStatus(http.StatusUnauthorized, "signin", "Sign in", signInView{Next: next, Wrong: true})
	case admitted:
	}
	s.guard.setCookie(r.w, r.Request, sessionCookie, s.guard.session(time.Now().Add(sessionLength).Unix()))
	return r.redirect(next)
}

func (s *server) signOut(r *request) error {
	s.guard.setCookie(r.w, r.Request, sessionCookie, "")
	return r.redirect("/")
}
