package judgetest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
)

// Wire is a provider whose server, on loopback, gives any reply in any format. It is for one call at a time.
type Wire struct {
	t        testing.TB
	provider judge.Caller
	next     Response
	// Sent is the last request, and Body its JSON.
	Sent *http.Request
	Body gjson.Result
}

// NewWire opens a model with the given keys, and the path after its base_url.
func NewWire(t testing.TB, open func(*monitors.Model) (judge.Provider, error), path, keys string) *Wire {
	t.Helper()
	w := &Wire{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Sent = r
		w.Body = gjson.ParseBytes(body)
		w.next.write(out, w.next.Body)
	}))
	t.Cleanup(server.Close)
	var problems monitors.Problems
	text := fmt.Sprintf("[models.m]\nbase_url = %q\n%s", server.URL+path, keys)
	settings := monitors.ParseSettings([]byte(text), "", func(string) (string, bool) { return "", false }, &problems)
	if problems != nil {
		t.Fatal(problems)
	}
	provider, err := open(settings.Models["m"])
	if err != nil {
		t.Fatal(err)
	}
	w.provider = provider.(judge.Caller)
	return w
}

// call asks for a label after its reasoning, or with chances for one token.
func (w *Wire) call(chances bool, response Response) (judge.Reply, error) {
	request := &judge.Request{Instructions: "Judge.", Prompt: "<text>", MaxTokens: 99, Chances: chances}
	if !chances {
		request.Schema = judge.Object(judge.Key("reasoning", judge.Text()), judge.Key("label", judge.Text("a", "b")))
	}
	w.next = response
	return w.provider.Call(w.t.Context(), request)
}

// Call makes a call that must succeed when it is given a response.
func (w *Wire) Call(chances bool, response Response) judge.Reply {
	w.t.Helper()
	reply, err := w.call(chances, response)
	if err != nil {
		w.t.Fatal(err)
	}
	return reply
}

// ExpectFault checks what an error reply is taken for. Headers are names and values in turn.
func (w *Wire) ExpectFault(want judge.Fault, status int, body string, headers ...string) judge.Failure {
	w.t.Helper()
	response := Response{Status: status, Body: body, Header: map[string]string{}}
	for header := range slices.Chunk(headers, 2) {
		response.Header[header[0]] = header[1]
	}
	_, err := w.call(false, response)
	if err == nil || judge.AsFailure(err).Fault != want {
		w.t.Fatalf("%d %s gave %#v, want fault %d", status, body, err, want)
	}
	return *judge.AsFailure(err)
}

// ExpectSent checks the raw JSON at paths of the last request; "" is absent.
func (w *Wire) ExpectSent(want map[string]string) {
	w.t.Helper()
	for path, raw := range want {
		if got := w.Body.Get(path).Raw; got != raw {
			w.t.Errorf("%s is %s, want %s, in %s", path, got, raw, w.Body.Raw)
		}
	}
}

func (r Response) write(out http.ResponseWriter, body string) {
	out.Header().Set("Content-Type", "application/json")
	for name, value := range r.Header {
		out.Header().Set(name, value)
	}
	out.WriteHeader(cmp.Or(r.Status, http.StatusOK))
	fmt.Fprint(out, body)
}

// ExpectReplyLimit checks that a reply too large to hold fails its call, and is not asked for again.
func (w *Wire) ExpectReplyLimit() {
	w.ExpectFault(judge.BadRequest, http.StatusOK, strings.Repeat(" ", 16<<20)+"{}")
}
