// Package judgetest is an OpenAI-compatible server for tests.
package judgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Server answers in the schema that a request carries. [[verdict=X]] in the
// prompt makes X the score or label; otherwise a hash of the prompt picks one.
type Server struct {
	// URL is the model's base_url.
	URL string

	mu     sync.Mutex
	calls  []Call
	script func(Call) Response
}

// Call is a request that the server received.
type Call struct {
	Number               int // from 1
	Model                string
	Instructions, Prompt string
	Body                 gjson.Result
	Header               http.Header
	// Gone is closed when the client hangs up.
	Gone <-chan struct{}
}

// Response changes the usual reply; its zero value changes nothing.
type Response struct {
	Status int
	Header map[string]string
	// Content is the model's text, and Body the whole reply in its place.
	Content, FinishReason, Body string
}

// New starts a server on loopback, until the test ends.
func New(t interface{ Cleanup(func()) }) *Server {
	s := &Server{}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.URL = listener.URL + "/v1"
	return s
}

// Settings is the text of a [models.NAME] table for this server, whose model is also NAME.
func (s *Server) Settings(name string) string {
	return fmt.Sprintf("[models.%s]\nprovider = \"openai\"\nmodel = %q\nbase_url = %q\n", name, name, s.URL)
}

// Script decides the reply to each call from now on. It is called concurrently.
func (s *Server) Script(script func(Call) Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Calls lists the requests so far.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	if r.URL.Path != "/v1/chat/completions" && r.URL.Path != "/openai/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	call := ReadCall(gjson.ParseBytes(text))
	call.Header = r.Header
	call.Gone = r.Context().Done()
	s.mu.Lock()
	call.Number = len(s.calls) + 1
	s.calls = append(s.calls, call)
	script := s.script
	s.mu.Unlock()
	var response Response
	if script != nil {
		response = script(call)
	}
	response.write(w, cmp.Or(response.Body, call.Completion(response)))
}

// ReadCall reads the body of a request.
func ReadCall(body gjson.Result) Call {
	return Call{
		Model: body.Get("model").Str, Body: body,
		Instructions: body.Get(`messages.#(role=="system").content`).Str, Prompt: body.Get(`messages.#(role=="user").content`).Str,
	}
}

// Completion is the body of the reply to a call.
func (c Call) Completion(response Response) string {
	if response.Status >= http.StatusBadRequest {
		return fmt.Sprintf(`{"error":{"message":%s,"type":"error","param":null,"code":null}}`, quote(cmp.Or(response.Content, http.StatusText(response.Status))))
	}
	content := cmp.Or(response.Content, Answer(c.Body.Get("response_format.json_schema.schema"), c.Prompt))
	return fmt.Sprintf(`{"object":"chat.completion","model":%s,"choices":[{"index":0,"message":{"role":"assistant","content":%s},"finish_reason":%q}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`,
		quote(c.Model), quote(content), cmp.Or(response.FinishReason, "stop"), (len(c.Instructions)+len(c.Prompt))/4, len(content)/4)
}

var marker = regexp.MustCompile(`\[\[verdict=(.*?)\]\]`)

// Answer is a model's text for a prompt, in a schema, which may be absent.
func Answer(schema gjson.Result, prompt string) string {
	if !schema.Exists() {
		schema = gjson.Parse(`{"type":"object","properties":{"reasoning":{},"score":{"type":"integer"}}}`)
	}
	verdict := ""
	if match := marker.FindStringSubmatch(prompt); match != nil {
		verdict = match[1]
	}
	return value(schema, "", verdict, int64(crc32.ChecksumIEEE([]byte(prompt))))
}

func value(schema gjson.Result, name, verdict string, hash int64) string {
	kind := cmp.Or(schema.Get("type.0").Str, schema.Get("type").Str)
	choices := schema.Get("enum").Array()
	switch {
	case verdict != "" && name == "score" && gjson.Valid(verdict):
		return verdict
	case verdict != "" && (name == "score" || name == "label"):
		return quote(verdict)
	case name == "confidence":
		return `"high"`
	case len(choices) > 0:
		return choices[hash%int64(len(choices))].Raw
	case kind == "object":
		var members []string
		for key, property := range schema.Get("properties").ForEach {
			members = append(members, key.Raw+":"+value(property, key.Str, verdict, hash))
		}
		return "{" + strings.Join(members, ",") + "}"
	case kind == "array":
		return "[" + value(schema.Get("items"), "", "", hash) + "]"
	case kind == "boolean":
		return fmt.Sprint(hash%2 == 0)
	case kind == "integer" || kind == "number":
		low := int64(1)
		high := int64(5)
		if schema.Get("maximum").Exists() {
			low = schema.Get("minimum").Int()
			high = schema.Get("maximum").Int()
		}
		return fmt.Sprint(low + hash%(high-low+1))
	}
	return `"A test server's reasoning."`
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
