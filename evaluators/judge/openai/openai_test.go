package openai

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/monitors"
)

var answer = judgetest.Response{
	Header: map[string]string{"x-ratelimit-limit-requests": "500", "x-ratelimit-limit-tokens": "30000", "x-ratelimit-remaining-tokens": "29000"},
	Body: `{"model":"m-2026","choices":[{"message":{"content":"4","refusal":null},"finish_reason":"stop",
	"logprobs":{"content":[{"token":"4","top_logprobs":[{"token":"4","logprob":-0.5},{"token":"5","logprob":-9999},{"token":"1","logprob":null}]}]}}],
	"usage":{"prompt_tokens":2000,"completion_tokens":300,"total_tokens":2300,"prompt_tokens_details":{"cached_tokens":1024},"completion_tokens_details":{"reasoning_tokens":256}}}`,
}

func TestCall(t *testing.T) {
	t.Parallel()
	w := judgetest.NewWire(t, Open, "", "provider = 'openai'\nmodel = 'm'\napi_key = \"key-123456\\n\"\nheaders = { X-Team = 'evals' }")
	reply := w.Call(false, answer)
	w.ExpectSent(map[string]string{
		"messages":                           `[{"role":"system","content":"Judge."},{"role":"user","content":"<text>"}]`,
		"response_format.json_schema.strict": "true", "response_format.json_schema.schema.required": `["reasoning","label"]`,
		"max_completion_tokens": "99", "temperature": "0", "logprobs": "",
	})
	if reply.Text != "4" || reply.Model != "m-2026" || reply.Usage != (judge.Usage{Prompt: 2000, CacheRead: 1024, Completion: 300}) ||
		reply.Limits != (judge.Limits{RequestsPerMinute: 500, TokensPerMinute: 30000, TokensLeft: 29000}) || reply.Chances["4"] != math.Exp(-0.5) || reply.Chances["1"] != 0 {
		t.Errorf("%+v", reply)
	}
	if header := w.Sent.Header; w.Sent.URL.Path != "/v1/chat/completions" || header.Get("Authorization") != "Bearer key-123456" || header.Get("X-Team") != "evals" {
		t.Errorf("%v %v", w.Sent.URL, header)
	}
	w.ExpectFault(judge.Malformed, 400, `{"error":{"code":"json_validate_failed","failed_generation":"The tool said insufficient_quota"}}`)
	w.ExpectReplyLimit()
	for choice, want := range map[string]judge.Stop{
		`{"message":{"content":null,"refusal":"No."}}`: judge.Refused, `{"message":{"content":""},"finish_reason":"length"}`: judge.CutOff,
		`{"message":{},"finish_reason":"content_filter"}`:            judge.Filtered,
		`{"message":{"content":"{}"},"finish_reason":"error"}`:       judge.Interrupted,
		`{"message":{"content":"4"},"finish_reason":"abort"}`:        judge.Interrupted,
		`{"message":{"content":"4"},"error":{"code":502}}`:           judge.Interrupted,
		`{"message":{"content":"4"},"finish_reason":"unheard_of"}`:   judge.Interrupted,
		`{"message":{"content":"{}"},"finish_reason":"unheard_of"}`:  judge.Finished,
		`{"message":{"content":"4"},"finish_reason":"eos"}`:          judge.Finished,
		`{"message":{"content":"4"},"finish_reason":"model_length"}`: judge.CutOff,
	} {
		if reply := w.Call(false, judgetest.Response{Body: `{"choices":[` + choice + `]}`}); reply.Stop != want {
			t.Errorf("%s: %+v", choice, reply)
		}
	}
}

func TestEachProvidersHabits(t *testing.T) {
	t.Parallel()
	azure := judgetest.NewWire(t, Open, "/openai/deployments/d/chat/completions?api-version=2024-10-21", "provider = 'azure'\nmodel = 'd'\napi_key = 'k'")
	azure.Call(false, answer)
	if azure.Sent.URL.String() != "/openai/v1/chat/completions" || azure.Sent.Header.Get("api-key") != "k" {
		t.Errorf("%v %v", azure.Sent.URL, azure.Sent.Header)
	}
	groq := judgetest.NewWire(t, Open, "", "provider = 'groq'\nmodel = 'm'")
	if reply := groq.Call(true, answer); reply.Limits.RequestsPerMinute != 0 || groq.Body.Get("logprobs").Exists() {
		t.Errorf("Groq's limit a day was taken for a minute, or it was asked for probabilities: %+v", reply)
	}
	ollama := judgetest.NewWire(t, Open, "/", "provider = 'ollama'\nmodel = 'm'")
	ollama.Call(true, answer)
	ollama.ExpectSent(map[string]string{"max_tokens": "99", "max_completion_tokens": "", "top_logprobs": "20", "response_format": ""})
	reasoner := judgetest.NewWire(t, Open, "/v1/", "provider = 'openai'\nmodel = 'gpt-5-mini'\nreasoning_effort = 'low'")
	reasoner.Call(true, answer)
	reasoner.ExpectSent(map[string]string{"temperature": "", "logprobs": "", "reasoning_effort": `"low"`})
}

func TestTheUsualKeyGoesOnlyToItsOwnHost(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "from-the-environment")
	w := judgetest.NewWire(t, Open, "", "provider = 'openai'\nmodel = 'm'")
	w.Call(false, answer)
	if w.Sent.Header.Get("Authorization") != "" {
		t.Errorf("sent %v", w.Sent.Header)
	}
	// Opening makes no call.
	for address, want := range map[string]string{"": "from-the-environment", "http://api.openai.com/v1": "", "https://api.openai.com.example/v1": ""} {
		if p, err := Open(&monitors.Model{Provider: "openai", BaseURL: address}); err != nil || p.(*Provider).key != want {
			t.Errorf("%q: %v", address, err)
		}
	}
	t.Setenv("GROQ_API_KEY", "")
	if _, err := Open(&monitors.Model{Provider: "groq"}); err == nil || !strings.Contains(err.Error(), "set GROQ_API_KEY") {
		t.Error(err)
	}
}

func TestErrors(t *testing.T) {
	t.Parallel()
	w := judgetest.NewWire(t, Open, "", "provider = 'openai'\nmodel = 'm'\napi_key = 'key-123456'")
	w.ExpectFault(judge.RateLimited, 429, `{"error":{"message":"Rate limit reached","type":"requests","code":"rate_limit_exceeded"}}`)
	w.ExpectFault(judge.Fatal, 429, `{"error":{"message":"You exceeded your current quota","type":"insufficient_quota"}}`)
	w.ExpectFault(judge.Fatal, 429, `{"error":{"code":"project_spend_limit_exceeded"}}`)
	w.ExpectFault(judge.TooLong, 429, `{"error":{"message":"Request too large for m on tokens per min"}}`)
	w.ExpectFault(judge.TooLong, 429, `{"error":{"message":"Rate limit reached on tokens per minute (TPM): Limit 6000, Used 0, Requested ~9000."}}`)
	w.ExpectFault(judge.RateLimited, 429, `{"error":{"message":"Rate limit reached on tokens per minute (TPM): Limit 6000, Used 5000, Requested 2000."}}`)
	w.ExpectFault(judge.TooLong, 413, `{"error":{"code":"rate_limit_exceeded"}}`)
	w.ExpectFault(judge.TooLong, 400, `{"object":"error","message":"This model's maximum context length is 4096 tokens."}`)
	w.ExpectFault(judge.Blocked, 400, `{"error":{"code":"content_filter","innererror":{"code":"ResponsibleAIPolicyViolation"}}}`)
	w.ExpectFault(judge.Malformed, 400, `{"error":{"code":"json_validate_failed","failed_generation":"the temperature is over the context length"}}`)
	w.ExpectFault(judge.Unavailable, 498, `{"error":{"code":"capacity_exceeded"}}`)
	w.ExpectFault(judge.Unavailable, 502, `<html>Bad gateway</html>`)
	w.ExpectFault(judge.Unavailable, 200, `{"error":{"message":"upstream"}}`)
	w.ExpectFault(judge.Fatal, 404, `{"error":"model 'm' not found"}`)
	w.ExpectFault(judge.Fatal, 307, ``)
	if f := w.ExpectFault(judge.Fatal, 401, `{"error":{"message":"Incorrect API key: key-123456"}}`); f.Message != "status 401: Incorrect API key: [masked credential]" {
		t.Error(f.Message)
	}
	for want, header := range map[time.Duration][]string{2 * time.Second: {"retry-after", "2"}, 250 * time.Millisecond: {"retry-after", "1", "retry-after-ms", "250"}, 0: {"retry-after", "NaN"}} {
		if f := w.ExpectFault(judge.RateLimited, 429, "", header...); f.RetryAfter != want {
			t.Errorf("%v: %v", header, f.RetryAfter)
		}
	}
}

func TestRefusedParametersAreRemembered(t *testing.T) {
	t.Parallel()
	w := judgetest.NewWire(t, Open, "", "provider = 'openai'\nmodel = 'm'")
	w.ExpectFault(judge.Adjusted, 400, `{"error":{"message":"Unsupported value: 'temperature' does not support 0","param":"temperature"}}`)
	w.ExpectFault(judge.Adjusted, 422, `{"detail":[{"type":"extra_forbidden","loc":["body","max_completion_tokens"]}]}`)
	w.ExpectFault(judge.Adjusted, 400, "{\"error\":{\"message\":\"This model does not support response format `json_schema`\"}}")
	w.Call(false, answer)
	w.ExpectSent(map[string]string{"temperature": "", "max_tokens": "99", "response_format": `{"type":"json_object"}`})
	w.ExpectFault(judge.Adjusted, 400, `{"error":"'response_format' is not supported"}`)
	w.ExpectFault(judge.BadRequest, 400, `{"error":"temperature, response_format"}`)
	w.ExpectSent(map[string]string{"response_format": ""})
}

func TestAnAnswerFiledAsThinkingIsFound(t *testing.T) {
	t.Parallel()
	w := judgetest.NewWire(t, Open, "", "provider = 'openai'\nmodel = 'm'")
	for message, want := range map[string]string{
		`{"content":"","reasoning_content":"{\"score\":2}"}`:       `{"score":2}`,
		`{"content":null,"reasoning":"{\"score\":2}"}`:             `{"score":2}`,
		`{"content":"","reasoning_content":"Maybe {\"score\":2}"}`: "",
		`{"content":"4","reasoning_content":"{\"score\":2}"}`:      "4",
	} {
		reply := w.Call(false, judgetest.Response{Body: `{"choices":[{"finish_reason":"stop","message":` + message + `}]}`})
		if reply.Text != want {
			t.Errorf("%s gave %q", message, reply.Text)
		}
	}
}
