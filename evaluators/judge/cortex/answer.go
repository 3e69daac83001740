package cortex

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/trace/rawjson"
)

// readAnswer reads {"value": …, "error": …}.
func readAnswer(answer string, request *judge.Request) judge.Result {
	row := rawjson.Parse(answer)
	if message := row.At("error").Text(); message != "" {
		return judge.Result{Err: classify(message, judge.BadRequest)}
	}
	details := row.At("value").Decoded() // an object, or the same serialized
	content := details.At("choices", "0", "messages")
	if request.Schema != nil {
		content = details.At("structured_output", "0", "raw_message")
	}
	if content == "" {
		return judge.Result{Err: &judge.Failure{Fault: judge.Malformed, Message: "AI_COMPLETE gave neither a reply nor an error"}}
	}
	reply := judge.Reply{Text: content.Text(), Usage: judge.Usage{
		Prompt:     details.At("usage", "prompt_tokens").Int(),
		Completion: details.At("usage", "completion_tokens").Int(),
	}}
	// Cortex gives no reason for stopping. An object is whole, however long.
	if !content.IsObject() && reply.Usage.Completion >= int64(maxTokens(request)) {
		reply.Stop = judge.CutOff
	}
	return judge.Result{Reply: reply}
}

const modelAdvice = "; check the model's name, that the account's region has it or CORTEX_ENABLED_CROSS_REGION is set, and that the role may use it"

// faults go by a message's words, since a row's error has no code. The first that fits counts.
var faults = []struct {
	fault  judge.Fault
	advice string
	words  []string
}{
	{judge.Fatal, "; GRANT DATABASE ROLE SNOWFLAKE.CORTEX_USER to Assay's role", []string{"unknown function", "unknown user-defined function"}},
	{judge.Malformed, "", []string{"output validation error", "unmarshalling the model output"}},
	{judge.Fatal, modelAdvice, []string{"unknown model", "unavailable in your region", "not available in", "not allowed to access", "not authorized"}},
	{judge.Fatal, "", []string{"budget exceeded", "input schema validation error", "invalid options", "no active warehouse"}},
	{judge.TooLong, "", []string{"max tokens of", "context window", "context length", "too long"}},
	{judge.RateLimited, "", []string{"too many requests", "rate limit"}},
	{judge.Blocked, "", []string{"content filter", "cortex guard"}},
	{judge.Unavailable, "", []string{"internal error", "internal server error", "timed out", "unavailable", "overloaded"}},
}

func classify(message string, otherwise judge.Fault) *judge.Failure {
	lower := strings.ToLower(message)
	message = prose.OneLine(message)
	for _, known := range faults {
		if slices.ContainsFunc(known.words, func(words string) bool { return strings.Contains(lower, words) }) {
			return &judge.Failure{Fault: known.fault, Message: message + known.advice}
		}
	}
	return &judge.Failure{Fault: otherwise, Message: message}
}

func statementFailure(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return classify(err.Error(), judge.Unavailable)
}
