// Package gemini calls Gemini models, through the Gemini API or Vertex AI.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strings"
	"time"

	"google.golang.org/genai"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

// Provider is one Gemini model.
type Provider struct {
	model        *monitors.Model
	address, key string
	models       *genai.Models
	dropped      judge.Dropped
}

// Open makes no call.
func Open(m *monitors.Model) (judge.Provider, error) {
	config := &genai.ClientConfig{Backend: genai.BackendGeminiAPI, HTTPClient: judge.NewHTTPClient()}
	config.HTTPOptions = genai.HTTPOptions{BaseURL: strings.TrimRight(m.BaseURL, "/"), APIVersion: "v1beta", Headers: http.Header{}}
	if m.Provider == "vertex" {
		config.HTTPOptions.APIVersion = "v1"
	}
	for _, version := range []string{"v1", "v1beta", "v1beta1"} {
		if base, given := strings.CutSuffix(config.HTTPOptions.BaseURL, "/"+version); given {
			config.HTTPOptions.BaseURL = base
			config.HTTPOptions.APIVersion = version
		}
	}
	for name, value := range m.Headers {
		config.HTTPOptions.Headers.Set(name, value)
	}
	p := &Provider{model: m, key: m.APIKey}
	var err error
	if m.Provider == "vertex" {
		err = useVertex(config, m)
	} else {
		config.HTTPOptions.BaseURL = cmp.Or(config.HTTPOptions.BaseURL, "https://generativelanguage.googleapis.com")
		p.key, err = judge.APIKey(m, config.HTTPOptions.BaseURL, []string{"generativelanguage.googleapis.com"}, "GEMINI_API_KEY", "GOOGLE_API_KEY")
		config.APIKey = cmp.Or(p.key, "none") // given no key, the SDK would send the environment's to any host
	}
	if err != nil {
		return nil, err
	}
	client, err := genai.NewClient(context.Background(), config)
	if err != nil { // its text would hold the key
		return nil, errors.New("has settings that Google's SDK does not accept")
	}
	p.address = config.HTTPOptions.BaseURL
	p.models = client.Models
	return p, nil
}

// Name says which model at which host.
func (p *Provider) Name() string { return judge.Describe(p.model, p.address) }

// thinkingBudgets stand in for the levels, for models that take only a budget.
var thinkingBudgets = map[string]int32{"none": 0, "minimal": 512, "low": 1024, "medium": 8192, "high": 24576}

func (p *Provider) config(r *judge.Request) *genai.GenerateContentConfig {
	config := &genai.GenerateContentConfig{MaxOutputTokens: int32(min(r.MaxTokens, math.MaxInt32))}
	if !p.dropped.Has("developer instruction") {
		config.SystemInstruction = &genai.Content{Parts: []*genai.Part{{Text: r.Instructions}}}
	}
	if !p.dropped.Has("temperature") {
		config.Temperature = new(float32(r.Temperature))
	}
	if r.Schema != nil && !p.dropped.Has("json mode") {
		config.ResponseMIMEType = "application/json"
		if !p.dropped.Has("schema") {
			// The SDK's own field would sort the keys, and put a label before its reasoning.
			config.HTTPOptions = &genai.HTTPOptions{ExtraBody: map[string]any{"generationConfig": map[string]any{"responseJsonSchema": r.Schema.JSON()}}}
		}
	}
	if r.Chances && !p.dropped.Has("logprobs") {
		config.ResponseLogprobs = true
		config.Logprobs = new(int32(19))
	}
	switch effort := p.model.ReasoningEffort; {
	case effort == "", p.dropped.Has("thinking"):
	case effort == "none", p.dropped.Has("thinking_level"):
		config.ThinkingConfig = &genai.ThinkingConfig{ThinkingBudget: new(thinkingBudgets[effort])}
	default:
		config.ThinkingConfig = &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevel(strings.ToUpper(effort))}
	}
	return config
}

// Call sends one request.
func (p *Provider) Call(ctx context.Context, r *judge.Request) (judge.Reply, error) {
	config := p.config(r)
	prompt := r.Prompt
	if config.SystemInstruction == nil {
		prompt = r.Text()
	}
	thinking := cmp.Or(config.ThinkingConfig, &genai.ThinkingConfig{})
	sent := []judge.Parameter{
		{Name: "developer instruction", Sent: config.SystemInstruction != nil},
		{Name: "temperature", Sent: config.Temperature != nil},
		{Name: "json mode", Sent: config.ResponseMIMEType != ""},
		{Name: "schema", Sent: config.HTTPOptions != nil},
		{Name: "logprobs", Sent: config.ResponseLogprobs},
		{Name: "thinking_level", Sent: thinking.ThinkingLevel != "", Phrases: []string{"thinking"}},
		{Name: "thinking", Sent: thinking.ThinkingBudget != nil},
	}
	response, err := p.models.GenerateContent(ctx, p.model.Model, genai.Text(prompt), config)
	if err != nil {
		return judge.Reply{}, p.failure(err, sent)
	}
	return replyOf(response), nil
}

func replyOf(response *genai.GenerateContentResponse) judge.Reply {
	reply := judge.Reply{Model: response.ModelVersion}
	if usage := response.UsageMetadata; usage != nil {
		reply.Usage = judge.Usage{
			Prompt: int64(usage.PromptTokenCount), CacheRead: int64(usage.CachedContentTokenCount),
			Completion: int64(usage.CandidatesTokenCount + usage.ThoughtsTokenCount),
		}
	}
	if len(response.Candidates) == 0 {
		if response.PromptFeedback != nil && response.PromptFeedback.BlockReason != "" {
			reply.Stop = judge.Filtered
		}
		return reply
	}
	candidate := response.Candidates[0]
	for _, part := range cmp.Or(candidate.Content, &genai.Content{}).Parts {
		if !part.Thought {
			reply.Text += part.Text
		}
	}
	switch candidate.FinishReason {
	case "", genai.FinishReasonStop:
	case genai.FinishReasonMaxTokens:
		reply.Stop = judge.CutOff
	case genai.FinishReasonSafety, genai.FinishReasonRecitation, genai.FinishReasonBlocklist, genai.FinishReasonProhibitedContent,
		genai.FinishReasonSPII, genai.FinishReasonLanguage, genai.FinishReasonModelArmor:
		reply.Stop = judge.Filtered
	default:
		reply.Stop = judge.Interrupted
	}
	if chances := candidate.LogprobsResult; chances != nil && len(chances.TopCandidates) > 0 {
		reply.Chances = map[string]float64{}
		for _, token := range chances.TopCandidates[0].Candidates {
			reply.Chances[token.Token] += math.Exp(min(float64(token.LogProbability), 0))
		}
	}
	return reply
}

func (p *Provider) failure(err error, sent []judge.Parameter) error {
	refused, ok := errors.AsType[genai.APIError](err)
	if !ok {
		return err
	}
	body, _ := json.Marshal(refused)
	r := judge.Refusal{Status: refused.Code, Body: string(body), Key: p.key}
	f := r.Failure()
	for detail := range rawjson.Parse(r.Body).At("details").Elements() {
		if delay, err := time.ParseDuration(detail.At("retryDelay").Str()); err == nil {
			f.RetryAfter = delay
		}
		// A limit a day and a limit a minute have the same message, so only the quota's id tells them apart.
		for violation := range detail.At("violations").Elements() {
			quota := violation.At("quotaId").Str()
			if strings.Contains(quota, "PerDay") {
				f.Fault = judge.Fatal
			}
			if strings.Contains(quota, "InputTokens") && strings.Contains(quota, "PerMinute") {
				f.Limits.TokensPerMinute = violation.At("quotaValue").Float()
			}
		}
	}
	if r.Mentions("api_key_invalid", "api key not valid", "failed_precondition") {
		f.Fault = judge.Fatal
	}
	p.dropped.Adjust(r, f, sent...)
	return f
}
