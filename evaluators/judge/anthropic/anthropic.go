// Package anthropic calls Claude through the Messages API.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

// Provider is one Claude model.
type Provider struct {
	model        *monitors.Model
	address, key string
	messages     sdk.MessageService
	dropped      judge.Dropped
}

// Open makes no call.
func Open(m *monitors.Model) (judge.Provider, error) {
	address := strings.TrimRight(cmp.Or(m.BaseURL, "https://api.anthropic.com"), "/")
	p := &Provider{model: m, address: strings.TrimSuffix(strings.TrimSuffix(address, "/messages"), "/v1")}
	var err error
	p.key, err = judge.APIKey(m, p.address, []string{"api.anthropic.com"}, "ANTHROPIC_API_KEY")
	if err != nil {
		return nil, err
	}
	// The SDK's NewClient is not used: it would send ANTHROPIC_API_KEY to any host.
	options := []option.RequestOption{
		option.WithBaseURL(p.address), option.WithHTTPClient(judge.NewHTTPClient()), option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	}
	if p.key != "" {
		options = append(options, option.WithAPIKey(p.key))
	}
	for name, value := range m.Headers {
		options = append(options, option.WithHeader(name, value))
	}
	p.messages = sdk.NewMessageService(options...)
	// Newer models refuse any temperature, so it is sent only if the user set one.
	if m.Temperature == nil {
		p.dropped.Add("temperature")
	}
	return p, nil
}

// Name says which model at which host.
func (p *Provider) Name() string { return judge.Describe(p.model, p.address) }

func (p *Provider) params(r *judge.Request) sdk.MessageNewParams {
	params := sdk.MessageNewParams{
		Model: p.model.Model, MaxTokens: int64(r.MaxTokens),
		System:   []sdk.TextBlockParam{{Text: r.Instructions, CacheControl: sdk.NewCacheControlEphemeralParam()}},
		Messages: []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock(r.Prompt))},
	}
	if r.Schema != nil && !p.dropped.Has("output_config.format") {
		// Each member stays raw, which keeps the reasoning before the score.
		params.OutputConfig.Format.Schema = map[string]any{}
		for key, value := range rawjson.Parse(string(r.Schema.WithoutBounds())).Members() {
			params.OutputConfig.Format.Schema[key] = json.RawMessage(value)
		}
	}
	if effort := p.model.ReasoningEffort; effort != "" && !p.dropped.Has("effort") {
		params.OutputConfig.Effort = sdk.OutputConfigEffort(effort)
		if !slices.Contains([]string{"medium", "high"}, effort) {
			params.OutputConfig.Effort = sdk.OutputConfigEffortLow
		}
	}
	if !p.dropped.Has("temperature") {
		params.SetExtraFields(map[string]any{"temperature": min(r.Temperature, 1)})
	}
	return params
}

// Call sends one request.
func (p *Provider) Call(ctx context.Context, r *judge.Request) (judge.Reply, error) {
	var response *http.Response
	params := p.params(r)
	// Without a timeout of its own, the SDK refuses a large max_tokens.
	message, err := p.messages.New(ctx, params, option.WithResponseInto(&response), option.WithRequestTimeout(2*p.model.Timeout.Duration))
	if err != nil {
		return judge.Reply{}, p.failure(err,
			judge.Parameter{Name: "temperature", Sent: params.ExtraFields() != nil},
			judge.Parameter{Name: "effort", Sent: params.OutputConfig.Effort != ""},
			judge.Parameter{Name: "output_config.format", Sent: params.OutputConfig.Format.Schema != nil, Phrases: []string{"output_config", "output format", "structured output"}},
		)
	}
	reply := replyOf(message)
	reply.Limits = limits(response.Header)
	return reply, nil
}

func replyOf(message *sdk.Message) judge.Reply {
	usage := message.Usage
	reply := judge.Reply{Model: message.Model, Usage: judge.Usage{
		Prompt:    usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens,
		CacheRead: usage.CacheReadInputTokens, CacheWrite: usage.CacheCreationInputTokens, Completion: usage.OutputTokens,
	}}
	for _, block := range message.Content {
		if block.Type == "text" {
			reply.Text += block.Text
		}
	}
	switch message.StopReason {
	case "", sdk.StopReasonEndTurn, sdk.StopReasonStopSequence:
	case sdk.StopReasonMaxTokens, sdk.StopReasonModelContextWindowExceeded:
		reply.Stop = judge.CutOff
	case sdk.StopReasonRefusal:
		reply.Stop = judge.Refused
	default:
		reply.Stop = judge.Interrupted
	}
	return reply
}

func limits(header http.Header) judge.Limits {
	return judge.Limits{
		RequestsPerMinute: judge.HeaderNumber(header, "Anthropic-Ratelimit-Requests-Limit"),
		TokensPerMinute:   judge.HeaderNumber(header, "Anthropic-Ratelimit-Input-Tokens-Limit"),
		TokensLeft:        judge.HeaderNumber(header, "Anthropic-Ratelimit-Input-Tokens-Remaining"),
	}
}

func (p *Provider) failure(err error, sent ...judge.Parameter) error {
	refused, ok := errors.AsType[*sdk.Error](err)
	if !ok {
		return err
	}
	body, _ := io.ReadAll(refused.Response.Body)
	r := judge.Refusal{Status: refused.StatusCode, Header: refused.Response.Header, Body: string(body), Key: p.key}
	f := r.Failure()
	f.Limits = limits(r.Header)
	switch {
	case r.Mentions("enforced_spend_limit_reached", "credit balance is too low", "api usage limits", "billing_error"):
		f.Fault = judge.Fatal
	case r.Invalid() && r.Mentions("content filtering policy"):
		f.Fault = judge.Blocked
	}
	p.dropped.Adjust(r, f, sent...)
	return f
}
