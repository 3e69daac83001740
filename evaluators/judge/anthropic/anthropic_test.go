package anthropic

import (
	"testing"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/judge/judgetest"
)

const keys = "provider = 'anthropic'\nmodel = 'claude'\n"

var answer = judgetest.Response{
	Header: map[string]string{"anthropic-ratelimit-requests-limit": "50", "anthropic-ratelimit-input-tokens-limit": "30000"},
	Body: `{"type":"message","role":"assistant","model":"claude-1","stop_reason":"end_turn",
	"content":[{"type":"thinking","thinking":"Score: 1","signature":"s"},{"type":"text","text":"4"}],
	"usage":{"input_tokens":10,"cache_read_input_tokens":2000,"cache_creation_input_tokens":100,"output_tokens":30}}`,
}

func TestCall(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "from-the-environment")
	w := judgetest.NewWire(t, Open, "/v1", keys)
	reply := w.Call(false, answer)
	w.ExpectSent(map[string]string{
		"system.0.text": `"Judge."`, "system.0.cache_control.type": `"ephemeral"`, "max_tokens": "99", "temperature": "", "messages.0.role": `"user"`,
		"output_config.format.type": `"json_schema"`, "output_config.format.schema.properties.@keys": `["reasoning","label"]`,
	})
	if reply.Text != "4" || reply.Usage != (judge.Usage{Prompt: 2110, CacheRead: 2000, CacheWrite: 100, Completion: 30}) ||
		reply.Limits != (judge.Limits{RequestsPerMinute: 50, TokensPerMinute: 30000}) {
		t.Errorf("%+v", reply)
	}
	if header := w.Sent.Header; w.Sent.URL.Path != "/v1/messages" || header.Get("x-api-key")+header.Get("Authorization") != "" || header.Get("anthropic-version") == "" {
		t.Errorf("%v %v", w.Sent.URL, header)
	}
	for reason, want := range map[string]judge.Stop{"max_tokens": judge.CutOff, "refusal": judge.Refused, "pause_turn": judge.Interrupted, "error": judge.Interrupted} {
		if reply := w.Call(false, judgetest.Response{Body: `{"content":[],"stop_reason":"` + reason + `"}`}); reply.Stop != want {
			t.Errorf("%s: %+v", reason, reply)
		}
	}
}

func TestErrors(t *testing.T) {
	t.Parallel()
	w := judgetest.NewWire(t, Open, "", keys+"api_key = 'k'\ntemperature = 0")
	w.ExpectReplyLimit()
	refusal := func(kind, message string) string {
		return `{"type":"error","error":{"type":"` + kind + `","message":"` + message + `"}}`
	}
	w.ExpectFault(judge.RateLimited, 429, refusal("rate_limit_error", "This request would exceed the rate limit"))
	w.ExpectSent(map[string]string{"temperature": "0"})
	w.ExpectFault(judge.Fatal, 429, `{"type":"error","error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`)
	w.ExpectFault(judge.Fatal, 400, refusal("invalid_request_error", "You have reached your specified API usage limits."))
	w.ExpectFault(judge.Fatal, 402, refusal("billing_error", "Pay."))
	w.ExpectFault(judge.Fatal, 401, `not JSON`)
	w.ExpectFault(judge.Unavailable, 529, refusal("overloaded_error", "Overloaded"))
	w.ExpectFault(judge.TooLong, 400, refusal("invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"))
	w.ExpectFault(judge.Adjusted, 400, refusal("invalid_request_error", "temperature is deprecated for this model."))
	w.ExpectFault(judge.Adjusted, 400, refusal("invalid_request_error", "'claude' does not support output format."))
	w.Call(false, answer)
	w.ExpectSent(map[string]string{"temperature": "", "output_config": ""})
	if w.Sent.Header.Get("Authorization") != "Bearer k" {
		t.Error(w.Sent.Header)
	}
}
