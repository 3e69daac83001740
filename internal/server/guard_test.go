package server

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/testutil"
)

const token = "a-token-that-is-too-long-to-be-guessed"

func everyRoute() (routes [][2]string) {
	for _, route := range append([]web.Route{{Pattern: "POST /v1/traces"}}, new(server).routes()...) {
		method, path, _ := strings.Cut(strings.NewReplacer("{$}", "", "{name}", "support").Replace(route.Pattern), " ")
		routes = append(routes, [2]string{method, path})
	}
	return routes
}

func TestEveryRouteNeedsTheToken(t *testing.T) {
	t.Parallel()
	f := newEmptyFixture(t, testutil.DuckDB, token, map[string]string{"support": supportMonitor})
	g := newGuard(token, "")
	for _, route := range everyRoute() {
		if strings.HasPrefix(route[1], "/assets/") {
			continue
		}
		for _, headers := range [][]string{
			nil, {"Authorization", "Bearer wrong"}, {"Authorization", "Bearer "}, {"Authorization", token},
			{"Cookie", sessionCookie + "=" + token},
			{"Cookie", sessionCookie + "=" + g.session(time.Now().Unix()-1)},
			{"Cookie", sessionCookie + "=" + newGuard("another", "").session(time.Now().Unix()+60)},
		} {
			if got := f.send(route[0], route[1], nil, headers...); got.status != http.StatusUnauthorized || strings.Contains(got.body, "Is the job done") {
				t.Errorf("%s with %q: status %d", route, headers, got.status)
			}
		}
	}
	f.expect(f.send(http.MethodGet, "/assets/x/../../api/monitors", nil), http.StatusTemporaryRedirect)
	f.expect(f.send(http.MethodGet, "/assets/x/..%2Ftemplates%2Flayout.html", nil), http.StatusNotFound)
	f.expect(f.send(http.MethodGet, "/healthz", nil, "Host", "10.1.2.3:8080"), http.StatusOK, `"ok"`)
	f.expect(f.send(http.MethodGet, "/api/monitors", nil, "Authorization", "bearer "+token, "Host", "any.name"), http.StatusOK, "support")
	f.expect(f.send(http.MethodPost, "/v1/traces", nil, "Authorization", "Bearer "+token), http.StatusUnsupportedMediaType)
}

func TestSigningInLeadsBackAndOnlyToThisServer(t *testing.T) {
	t.Parallel()
	f := newEmptyFixture(t, testutil.DuckDB, token, nil)
	f.expect(f.send(http.MethodGet, "/alerts?state=open", nil), http.StatusUnauthorized, `name="next" value="/alerts?state=open"`)
	for next, want := range map[string]string{
		"/alerts?state=open": "/alerts?state=open", "//other.example": "/", `/\other.example`: "/", "https://other.example/x": "/", "/\t/other.example": "/", "": "/",
	} {
		got := f.expect(f.send(http.MethodPost, "/signin", url.Values{"token": {token + "\n"}, "next": {next}}, "Origin", "https://assay.example"), http.StatusSeeOther)
		cookie := must(http.ParseSetCookie(got.header.Get("Set-Cookie")))
		if got.header.Get("Location") != want || !cookie.HttpOnly || !cookie.Secure || strings.Contains(cookie.Value, token) {
			t.Errorf("next=%q: sent to %q with %v", next, got.header.Get("Location"), cookie)
		}
		f.expect(f.send(http.MethodGet, "/", nil, "Cookie", cookie.Name+"="+cookie.Value), http.StatusOK, "No monitors yet", "Sign out")
	}
}

func TestWrongTokensAreLimited(t *testing.T) {
	t.Parallel()
	ways := map[string]func(f *fixture, given string) int{
		"bearer": func(f *fixture, given string) int {
			return f.send(http.MethodGet, "/api/openapi.json", nil, "Authorization", "Bearer "+given).status
		},
		"session": func(f *fixture, given string) int {
			return f.send(http.MethodGet, "/connections", nil, "Cookie", sessionCookie+"="+newGuard(given, "").session(1<<40)).status
		},
		"form": func(f *fixture, given string) int {
			return f.send(http.MethodPost, "/signin", url.Values{"token": {given}}).status
		},
	}
	for name, send := range ways {
		for _, right := range []string{"short", token} {
			f := newEmptyFixture(t, testutil.DuckDB, right, nil)
			for i := range 3 * mostGuesses {
				if got := send(f, fmt.Sprint("wrong", i%(mostGuesses-1))); got != http.StatusUnauthorized {
					t.Fatalf("%s: try %d, of a few tokens over and over, got %d", name, i, got)
				}
			}
			if before, last, past := send(f, right), send(f, "last"), send(f, "past"); before >= 400 || last != http.StatusUnauthorized || past != http.StatusTooManyRequests {
				t.Errorf("%s: got %d, %d and %d around the limit", name, before, last, past)
			}
			if got := send(f, right); (got == http.StatusTooManyRequests) != (right == "short") {
				t.Errorf("%s: past the limit, %q got %d", name, right, got)
			}
		}
	}
}

func TestGuessesAreCountedByClientAndPeriod(t *testing.T) {
	t.Parallel()
	var g guesses
	now := time.Now()
	for i := range mostGuesses {
		g.try(fmt.Sprintf("[2001:db8::%d]:%d", i, i), fmt.Sprint(i), false, now)
	}
	if same, other := g.try("[2001:db8::ff]:1", "", true, now), g.try("192.0.2.1:1", "", true, now); same != limited || other != admitted {
		t.Errorf("the same network got %d, and another %d", same, other)
	}
	for i := range 2 * mostGuessers {
		g.try(fmt.Sprintf("10.0.%d.%d:1", i/256, i%256), fmt.Sprint(i), false, now)
	}
	if len(g.wrong) > mostGuessers+1 || g.try("[2001:db8::1]:1", "", true, now.Add(guessPeriod)) != admitted {
		t.Errorf("%d clients are remembered, or the limit outlasts its period", len(g.wrong))
	}
}

func TestAnotherSiteCannotDriveTheServer(t *testing.T) {
	t.Parallel()
	f := newEmptyFixture(t, testutil.DuckDB, "", map[string]string{"support": supportMonitor})
	for _, route := range everyRoute() {
		refused := [][]string{
			{"Host", "rebound.example:8080", "Sec-Fetch-Site", "same-origin"}, {"Host", "127.0.0.1.rebound.example"},
			{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "image"}, {"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "empty"},
		}
		if route[0] == http.MethodPost {
			refused = append(refused, []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}, []string{"Origin", "http://other.example"}, []string{"Origin", "null"})
		}
		for _, headers := range refused {
			if got := f.send(route[0], route[1], nil, headers...); got.status != http.StatusForbidden {
				t.Errorf("%s with %q: status %d", route, headers, got.status)
			}
		}
	}
	for _, allowed := range [][]string{
		{"Host", "localhost:9000"}, {"Host", "[::1]:8080"}, {"Host", "assay.example"}, {"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"},
	} {
		got := f.expect(f.send(http.MethodGet, "/", nil, allowed...), http.StatusOK)
		if policy := got.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("the policy is %q", policy)
		}
	}
}

func FuzzLocalPath(f *testing.F) {
	for _, seed := range []string{"/a?b=c", "//host", `/\host`, "/%2F/host", "/%2F/host/a b", "/\n/host", "/.//host"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		path := web.LocalPath(target)
		if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.ContainsAny(path, "\\\t\r\n") {
			t.Errorf("%q leads to %q", target, path)
		}
	})
}
