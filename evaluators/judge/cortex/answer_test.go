package cortex

import (
	"testing"

	"github.com/assay/assay/evaluators/judge"
)

// The whole provider is tested through the driver, in cmd/assay. These are the
// shapes of an answer that the test server does not give.

func TestAnswers(t *testing.T) {
	t.Parallel()
	structured := &judge.Request{Schema: judge.Object(), MaxTokens: 50}
	plain := &judge.Request{MaxTokens: 50}
	const usage = `"usage": {"prompt_tokens": 7, "completion_tokens": 50}`
	for _, c := range []struct {
		request      *judge.Request
		answer, text string
		stop         judge.Stop
	}{
		{structured, `{"error": null, "value": {"structured_output": [{"raw_message": {"score": 4}}], ` + usage + `}}`, `{"score": 4}`, judge.Finished},
		{structured, `{"value": "{\"structured_output\": [{\"raw_message\": {\"score\": 4}}], \"usage\": {\"prompt_tokens\": 7}}"}`, `{"score": 4}`, judge.Finished},
		{plain, `{"value": {"choices": [{"messages": "It was"}], ` + usage + `}}`, "It was", judge.CutOff},
	} {
		got := readAnswer(c.answer, c.request)
		if got.Err != nil || got.Reply.Text != c.text || got.Reply.Stop != c.stop || got.Reply.Usage.Prompt != 7 {
			t.Errorf("%s: got %+v", c.answer, got)
		}
	}
}

func TestARowsErrorIsNeverAReply(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]judge.Fault{
		`{"value": null, "error": "max tokens of 8192 exceeded"}`:                                     judge.TooLong,
		`{"value": null, "error": "json mode output validation error: unexpected end of JSON input"}`: judge.Malformed,
		`{"value": null, "error": "unknown model \"llama9\""}`:                                        judge.Fatal,
		`{"value": null, "error": "Too many requests"}`:                                               judge.RateLimited,
		`{"value": null, "error": "something new"}`:                                                   judge.BadRequest,
		`{"value": {"structured_output": []}}`:                                                        judge.Malformed,
		``:                                                                                            judge.Malformed,
	} {
		got := readAnswer(answer, &judge.Request{Schema: judge.Object()})
		if got.Err == nil || judge.AsFailure(got.Err).Fault != want {
			t.Errorf("%s: got %+v", answer, got)
		}
	}
}
