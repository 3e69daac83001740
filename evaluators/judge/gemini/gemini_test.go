package gemini

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/monitors"
)

const keys = "provider = 'gemini'\nmodel = 'flash'\n"

var answer = judgetest.Response{Body: `{"modelVersion":"flash-001","candidates":[{"finishReason":"STOP",
	"content":{"role":"model","parts":[{"text":"Score: 1","thought":true},{"text":"4"}]},
	"logprobsResult":{"topCandidates":[{"candidates":[{"token":"4","logProbability":0}]}]}}],
	"usageMetadata":{"promptTokenCount":2000,"cachedContentTokenCount":1024,"candidatesTokenCount":30,"thoughtsTokenCount":500}}`}

func TestCall(t *testing.T) {
	t.Setenv("GEMINI_API_KEY", "from-the-environment")
	w := judgetest.NewWire(t, Open, "", keys)
	reply := w.Call(false, answer)
	w.ExpectSent(map[string]string{
		"systemInstruction.parts.0.text": `"Judge."`, "generationConfig.maxOutputTokens": "99", "generationConfig.temperature": "0",
		"generationConfig.responseMimeType": `"application/json"`, "generationConfig.responseJsonSchema.properties.@keys": `["reasoning","label"]`,
	})
	if reply.Text != "4" || reply.Usage != (judge.Usage{Prompt: 2000, CacheRead: 1024, Completion: 530}) || reply.Chances["4"] != 1 {
		t.Errorf("%+v", reply)
	}
	if w.Sent.URL.Path != "/v1beta/models/flash:generateContent" || w.Sent.Header.Get("x-goog-api-key") == "from-the-environment" {
		t.Errorf("%v %v", w.Sent.URL, w.Sent.Header)
	}
	for body, want := range map[string]judge.Stop{
		`{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}}`: judge.Filtered, `{"candidates":[{"finishReason":"SAFETY"}]}`: judge.Filtered,
		`{"candidates":[{"finishReason":"MAX_TOKENS","content":{"role":"model"}}]}`:    judge.CutOff,
		`{"candidates":[{"finishReason":"OTHER","content":{"parts":[{"text":"4"}]}}]}`: judge.Interrupted,
		`{"candidates":[{"finishReason":"MALFORMED_RESPONSE"}]}`:                       judge.Interrupted,
	} {
		if reply := w.Call(false, judgetest.Response{Body: body}); reply.Stop != want {
			t.Errorf("%s: %+v", body, reply)
		}
	}
}

func TestErrors(t *testing.T) {
	t.Parallel()
	w := judgetest.NewWire(t, Open, "/v1beta", keys+"api_key = 'k'\nreasoning_effort = 'low'")
	w.ExpectReplyLimit()
	quota := func(id string) string {
		return `{"error":{"code":429,"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED","details":[
		{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"` + id + `","quotaValue":"16000"}]},
		{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"34.07s"}]}}`
	}
	if f := w.ExpectFault(judge.RateLimited, 429, quota("GenerateRequestsPerMinutePerProjectPerModel")); f.RetryAfter != 34070*time.Millisecond || f.Limits.TokensPerMinute != 0 {
		t.Errorf("%+v", f)
	}
	if f := w.ExpectFault(judge.RateLimited, 429, quota("GenerateContentInputTokensPerModelPerMinute-FreeTier")); f.Limits.TokensPerMinute != 16000 {
		t.Errorf("%+v", f)
	}
	w.ExpectFault(judge.Fatal, 429, quota("GenerateRequestsPerDayPerProjectPerModel"))
	invalid := func(message string) string {
		return `{"error":{"code":400,"status":"INVALID_ARGUMENT","message":"` + message + `"}}`
	}
	w.ExpectFault(judge.Fatal, 400, invalid("API key not valid. Please pass a valid API key."))
	w.ExpectFault(judge.TooLong, 400, invalid("The input token count (2000000) exceeds the maximum number of tokens allowed (1048576)."))
	w.ExpectFault(judge.Unavailable, 503, `overloaded`)
	w.ExpectFault(judge.Adjusted, 400, invalid("Thinking level is not supported for this model."))
	w.ExpectFault(judge.Adjusted, 400, invalid("JSON mode is not enabled for models/flash"))
	w.Call(false, answer)
	w.ExpectSent(map[string]string{"generationConfig.thinkingConfig": `{"thinkingBudget":1024}`, "generationConfig.responseMimeType": ""})
}

func TestVertex(t *testing.T) {
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path != "/good" {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, `{"access_token":"the-token","token_type":"Bearer","expires_in":3600}`)
	}))
	defer tokens.Close()
	key, _ := rsa.GenerateKey(rand.Reader, 1024)
	open := func(tokenPath string) *judgetest.Wire {
		file := filepath.Join(t.TempDir(), "key.json")
		private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
		account := fmt.Sprintf(`{"type":"service_account","project_id":"shop","client_email":"a@shop.example","private_key":%q,"token_uri":%q}`, private, tokens.URL+tokenPath)
		if err := os.WriteFile(file, []byte(account), 0o600); err != nil {
			t.Fatal(err)
		}
		return judgetest.NewWire(t, Open, "", fmt.Sprintf("provider = 'vertex'\nmodel = 'flash'\nlocation = 'europe-west4'\ncredentials = %q", file))
	}
	t.Setenv("GOOGLE_CLOUD_PROJECT", "")
	w := open("/good")
	if reply := w.Call(false, answer); reply.Text != "4" || w.Sent.Header.Get("Authorization") != "Bearer the-token" ||
		w.Sent.URL.Path != "/v1/projects/shop/locations/europe-west4/publishers/google/models/flash:generateContent" {
		t.Errorf("%+v, at %+v", reply, w.Sent)
	}
	open("/revoked").ExpectFault(judge.Fatal, 200, answer.Body)

	// The environment's credentials are for Google's hosts alone.
	if _, err := Open(&monitors.Model{Provider: "vertex", BaseURL: tokens.URL}); err == nil || !strings.Contains(err.Error(), "has no credentials") {
		t.Error(err)
	}
}
