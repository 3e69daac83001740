package judge

import (
	"cmp"
	"strings"

	"github.com/assay/assay/monitors"
)

const defaultContext = 128_000

// EstimateTokens guesses at four ASCII characters a token, and three bytes of other text.
func EstimateTokens(text string) int {
	wide := 0
	for i := range len(text) {
		wide += int(text[i] >> 7)
	}
	return (3*len(text) + wide + 11) / 12
}

// Tokens estimates the request's input.
func (r *Request) Tokens() int { return EstimateTokens(r.Instructions) + EstimateTokens(r.Prompt) }

func contextTokens(m *monitors.Model) int {
	switch {
	case m == nil:
		return defaultContext
	case m.Provider == "ollama":
		// Its default on ordinary machines. It cuts a longer prompt without telling.
		return cmp.Or(m.ContextTokens, 4096)
	}
	return cmp.Or(m.ContextTokens, defaultContext)
}

// Reasons tells whether a name is that of one of OpenAI's reasoning models.
func Reasons(model string) bool {
	return strings.HasPrefix(model, "gpt-5") || len(model) > 1 && model[0] == 'o' && isDigit(model[1])
}

// ReplyTokens is the room that a model's reply gets at first. Thinking counts against it.
func ReplyTokens(m *monitors.Model) int {
	thinks := m.Provider == "gemini" || m.Provider == "vertex" || m.ReasoningEffort != "" || Reasons(m.Model)
	if thinks && m.ReasoningEffort != "none" {
		return cmp.Or(m.MaxTokens, 4096)
	}
	return cmp.Or(m.MaxTokens, 1024)
}

// Cost is in dollars, and nil for a model with no price. Where the price of
// cached input is not given and varies by model, the full price is counted.
func (u Usage) Cost(m *monitors.Model) *float64 {
	if m.Price == nil {
		return nil
	}
	read := m.Price.Input
	write := m.Price.Input
	if m.Provider == "anthropic" {
		read = 0.1 * read
		write = 1.25 * write
	}
	return new((float64(u.Prompt-u.CacheRead-u.CacheWrite)*m.Price.Input +
		float64(u.CacheRead)**cmp.Or(m.Price.CachedInput, &read) +
		float64(u.CacheWrite)**cmp.Or(m.Price.CacheWrite, &write) +
		float64(u.Completion)*m.Price.Output) / 1e6)
}
