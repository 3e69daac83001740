// Package openai calls OpenAI, Azure, Groq, Ollama and other servers that speak Chat Completions.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

// hosts holds each provider's usual address, the variable with its key, and the domains that key may go to.
var hosts = map[string]struct {
	address, variable string
	domains           []string
}{
	"openai": {"https://api.openai.com/v1", "OPENAI_API_KEY", []string{"api.openai.com"}},
	"azure":  {"", "AZURE_OPENAI_API_KEY", []string{"openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"}},
	"groq":   {"https://api.groq.com/openai/v1", "GROQ_API_KEY", []string{"api.groq.com"}},
	"ollama": {"http://127.0.0.1:11434/v1", "OLLAMA_API_KEY", []string{"ollama.com"}},
}

// Provider is one model behind Chat Completions.
type Provider struct {
	model        *monitors.Model
	address, key string
	options      []option.RequestOption
	dropped      judge.Dropped
}

// Open makes no call.
func Open(m *monitors.Model) (judge.Provider, error) {
	host := hosts[m.Provider]
	p := &Provider{model: m, address: apiAddress(m.Provider, cmp.Or(m.BaseURL, host.address))}
	var err error
	p.key, err = judge.APIKey(m, p.address, host.domains, host.variable)
	if err != nil {
		return nil, err
	}
	// The SDK's NewClient is not used: it would send OPENAI_API_KEY to any host.
	p.options = []option.RequestOption{option.WithBaseURL(p.address), option.WithHTTPClient(judge.NewHTTPClient()), option.WithMaxRetries(0)}
	if m.Provider == "azure" && p.key != "" {
		p.options = append(p.options, option.WithHeader("Api-Key", p.key))
	} else if p.key != "" {
		p.options = append(p.options, option.WithAPIKey(p.key))
	}
	for name, value := range m.Headers {
		p.options = append(p.options, option.WithHeader(name, value))
	}
	// Known refusals are spared a failed call, and a batch, which cannot be adjusted, needs them known.
	if judge.Reasons(m.Model) && m.ReasoningEffort != "none" {
		p.dropped.Add("temperature", "logprobs")
	}
	if m.Provider == "groq" {
		p.dropped.Add("logprobs")
	}
	if m.Provider == "ollama" {
		p.dropped.Add("max_completion_tokens") // it is ignored, not refused
	}
	return p, nil
}

// apiAddress completes an address as providers' pages give it.
func apiAddress(provider, given string) string {
	address, err := url.Parse(given)
	if err != nil {
		return given
	}
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/chat/completions")
	switch {
	case provider == "azure" && !strings.HasSuffix(address.Path, "/v1"):
		gateway, _, _ := strings.Cut(address.Path, "/openai")
		address.Path = gateway + "/openai/v1"
		address.RawQuery = ""
	case provider == "groq" && address.Path == "":
		address.Path = "/openai/v1"
	case address.Path == "":
		address.Path = "/v1"
	}
	return address.String()
}

// Name says which model at which host.
func (p *Provider) Name() string { return judge.Describe(p.model, p.address) }

// body is a request. The SDK's own type takes several times as long to encode.
type body struct {
	Model               string    `json:"model"`
	Messages            []message `json:"messages"`
	ResponseFormat      *format   `json:"response_format,omitempty"`
	MaxCompletionTokens int       `json:"max_completion_tokens,omitempty"`
	MaxTokens           int       `json:"max_tokens,omitempty"`
	Temperature         *float64  `json:"temperature,omitempty"`
	ReasoningEffort     string    `json:"reasoning_effort,omitempty"`
	Logprobs            bool      `json:"logprobs,omitempty"`
	TopLogprobs         int       `json:"top_logprobs,omitempty"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type format struct {
	Type   string  `json:"type"`
	Schema *schema `json:"json_schema,omitempty"`
}

type schema struct {
	Name   string          `json:"name"`
	Strict bool            `json:"strict,omitempty"`
	Schema json.RawMessage `json:"schema"`
}

func (p *Provider) body(r *judge.Request) *body {
	b := &body{Model: p.model.Model, Messages: []message{{"system", r.Instructions}, {"user", r.Prompt}}, MaxCompletionTokens: r.MaxTokens}
	if p.dropped.Has("system role") {
		b.Messages = []message{{"user", r.Text()}}
	}
	if p.dropped.Has("max_completion_tokens") {
		b.MaxCompletionTokens = 0
		b.MaxTokens = r.MaxTokens
	}
	if !p.dropped.Has("temperature") {
		b.Temperature = &r.Temperature
	}
	if !p.dropped.Has("reasoning_effort") {
		b.ReasoningEffort = p.model.ReasoningEffort
	}
	if r.Chances && !p.dropped.Has("logprobs") {
		b.Logprobs = true
		b.TopLogprobs = 20
		if p.dropped.Has("top_logprobs") {
			b.TopLogprobs = 5 // Azure's limit
		}
	}
	switch {
	case r.Schema == nil, p.dropped.Has("json_object"):
	case p.dropped.Has("json_schema"):
		b.ResponseFormat = &format{Type: "json_object"}
	default:
		b.ResponseFormat = &format{"json_schema", &schema{"verdict", !p.dropped.Has("strict"), r.Schema.JSON()}}
	}
	return b
}

// Call sends one request.
func (p *Provider) Call(ctx context.Context, r *judge.Request) (judge.Reply, error) {
	sent := p.body(r)
	var response *http.Response
	var text []byte
	client := sdk.Client{Options: p.options}
	if err := client.Post(ctx, "chat/completions", sent, &text, option.WithResponseInto(&response)); err != nil || response.StatusCode != http.StatusOK {
		return judge.Reply{}, p.failure(err, response, sent)
	}
	reply, err := p.readCompletion(string(text))
	reply.Limits = p.limits(response.Header)
	return reply, err
}

func (p *Provider) readCompletion(body string) (judge.Reply, error) {
	completion := rawjson.Parse(body)
	choice := completion.At("choices", "0")
	usage := completion.At("usage")
	if !choice.IsObject() { // some gateways report an error with status 200
		failure := judge.Refusal{Status: http.StatusOK, Body: body, Key: p.key}.Failure()
		failure.Fault = judge.Unavailable
		failure.Message = "the reply is no chat completion: " + failure.Message
		return judge.Reply{}, failure
	}
	content := choice.At("message", "content")
	reply := judge.Reply{Text: content.Str(), Model: completion.At("model").Str(), Usage: judge.Usage{
		Prompt: usage.At("prompt_tokens").Int(), Completion: usage.At("completion_tokens").Int(),
		CacheRead: usage.At("prompt_tokens_details", "cached_tokens").Int(), CacheWrite: usage.At("prompt_tokens_details", "cache_write_tokens").Int(),
	}}
	// Some servers count thinking in the total alone.
	reply.Usage.Completion = max(reply.Usage.Completion, usage.At("total_tokens").Int()-reply.Usage.Prompt)
	if content.IsArray() {
		for part := range content.Elements() {
			if part.At("type").Str() == "text" {
				reply.Text += part.At("text").Str()
			}
		}
	}
	// A server that looks for the end of thinking, and finds none, files the whole answer as thinking.
	thinking := cmp.Or(choice.At("message", "reasoning_content").Str(), choice.At("message", "reasoning").Str())
	if strings.TrimSpace(reply.Text) == "" && rawjson.Parse(thinking).IsObject() {
		reply.Text = thinking
	}
	reply.Stop = stopOf(choice, reply.Text)
	if refusal := choice.At("message", "refusal").Str(); refusal != "" {
		reply.Stop = judge.Refused
		reply.Text = refusal
	}
	for candidate := range choice.At("logprobs", "content", "0", "top_logprobs").Elements() {
		if candidate.At("logprob") == "" { // JSON has no minus infinity, so some servers write null for no chance
			continue
		}
		if reply.Chances == nil {
			reply.Chances = map[string]float64{}
		}
		reply.Chances[candidate.At("token").Str()] += math.Exp(min(candidate.At("logprob").Float(), 0))
	}
	return reply, nil
}

// stopOf reads a choice's finish_reason, to which compatible servers add words of their own.
func stopOf(choice rawjson.Value, text string) judge.Stop {
	if choice.At("error").IsObject() {
		return judge.Interrupted
	}
	switch strings.ToLower(choice.At("finish_reason").Str()) {
	case "", "stop", "stop_sequence", "end_turn", "eos", "eos_token":
		return judge.Finished
	case "length", "model_length", "max_tokens":
		return judge.CutOff
	case "content_filter":
		return judge.Filtered
	case "error", "abort", "insufficient_system_resource":
		return judge.Interrupted
	}
	// After an unknown word, only an object that is closed is known to be whole.
	if rawjson.Parse(text).IsObject() {
		return judge.Finished
	}
	return judge.Interrupted
}

func (p *Provider) limits(header http.Header) judge.Limits {
	limits := judge.Limits{
		TokensPerMinute: judge.HeaderNumber(header, "X-Ratelimit-Limit-Tokens"), TokensLeft: judge.HeaderNumber(header, "X-Ratelimit-Remaining-Tokens"),
	}
	if p.model.Provider != "groq" && !strings.Contains(p.address, "api.groq.com") { // Groq's is for a day
		limits.RequestsPerMinute = judge.HeaderNumber(header, "X-Ratelimit-Limit-Requests")
	}
	return limits
}

// failure classifies a call's error. The response is nil if none came, and sent is nil outside Call.
func (p *Provider) failure(err error, response *http.Response, sent *body) error {
	if refused, ok := errors.AsType[*sdk.Error](err); ok {
		response = refused.Response
	}
	if response == nil || response.StatusCode == http.StatusOK && err != nil {
		return err
	}
	text, _ := io.ReadAll(response.Body)
	r := judge.Refusal{Status: response.StatusCode, Header: response.Header, Body: string(text), Key: p.key}
	f := classify(r)
	f.Limits = p.limits(r.Header)
	if sent != nil {
		kind := cmp.Or(sent.ResponseFormat, &format{})
		formats := []string{"response_format", "response format", "structured output", "json mode", "grammar"}
		p.dropped.Adjust(r, f,
			judge.Parameter{Name: "temperature", Sent: sent.Temperature != nil},
			judge.Parameter{Name: "reasoning_effort", Sent: sent.ReasoningEffort != ""},
			judge.Parameter{Name: "max_completion_tokens", Sent: sent.MaxCompletionTokens > 0 && !r.Mentions("too large", "at most", "less than")},
			judge.Parameter{Name: "top_logprobs", Sent: sent.TopLogprobs > 5},
			judge.Parameter{Name: "logprobs", Sent: sent.Logprobs},
			judge.Parameter{Name: "system role", Sent: len(sent.Messages) > 1, Phrases: []string{"support 'system'", "developer instruction", "roles must alternate"}},
			judge.Parameter{Name: "strict", Sent: kind.Schema != nil && kind.Schema.Strict},
			judge.Parameter{Name: "json_schema", Sent: kind.Type == "json_schema", Phrases: formats},
			judge.Parameter{Name: "json_object", Sent: kind.Type == "json_object", Phrases: formats},
		)
	}
	return f
}

// flexTierFull is Groq's own status for a lack of capacity that passes.
const flexTierFull = 498

func classify(r judge.Refusal) *judge.Failure {
	f := r.Failure()
	switch {
	case r.Invalid() && r.Mentions("json_validate_failed"): // first, since it holds the model's words, which may quote any error
		f.Fault = judge.Malformed
	case r.Mentions("insufficient_quota", "credit_balance_exhausted", "usage_limit_exceeded", "spend_limit_exceeded", "billing_hard_limit"):
		f.Fault = judge.Fatal
	case r.Status == flexTierFull:
		f.Fault = judge.Unavailable
	case r.Invalid() && r.Mentions("content_filter", "responsibleaipolicyviolation", "invalid_prompt", "content_policy_violation"):
		f.Fault = judge.Blocked
	}
	return f
}
