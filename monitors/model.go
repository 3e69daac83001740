package monitors

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Providers lists every value of Model.Provider.
var Providers = []string{"openai", "azure", "groq", "ollama", "anthropic", "gemini", "vertex", "cortex", ProviderRule}

const (
	// ProviderRule is a small local rule that needs no server.
	ProviderRule = "rule"
	// RuleModel is the name under which that rule's verdicts are shown.
	RuleModel = "local rule (not a language model)"
	// DefaultModel is the model of a judge that names none.
	DefaultModel = "default"
)

// Model is a table under [models]. A ceiling of 0 is not set.
type Model struct {
	Provider string            `toml:"provider"`
	Model    string            `toml:"model"`
	BaseURL  string            `toml:"base_url"`
	APIKey   string            `toml:"api_key" secret:"true"`
	Headers  map[string]string `toml:"headers" secret:"true"`
	Price    *Price            `toml:"price"`
	Batch    bool              `toml:"batch"`

	Temperature     *float64  `toml:"temperature"`
	MaxTokens       int       `toml:"max_tokens"`
	ReasoningEffort string    `toml:"reasoning_effort"`
	Timeout         *Duration `toml:"timeout"`

	Concurrency       int `toml:"concurrency"`
	RequestsPerMinute int `toml:"requests_per_minute"`
	TokensPerMinute   int `toml:"tokens_per_minute"`
	ContextTokens     int `toml:"context_tokens"`

	// Project, Location and Credentials (the path of a key file) are Vertex's.
	Project     string `toml:"project"`
	Location    string `toml:"location"`
	Credentials string `toml:"credentials"`
}

// Price is in dollars per million tokens.
type Price struct {
	Input       float64  `toml:"input"`
	Output      float64  `toml:"output"`
	CachedInput *float64 `toml:"cached_input"`
	CacheWrite  *float64 `toml:"cache_write"`
}

const smallestContext = 1000

func (m *Model) validate(at Place) {
	at.Key("provider").OneOf(&m.Provider, Providers...)
	if m.Provider == ProviderRule {
		m.Model = RuleModel
		m.Price = &Price{}
	}
	if m.Model == "" {
		at.Key("model").Errorf("is required: the provider's name for the model")
	}
	m.validateAddress(at)
	m.Timeout = cmp.Or(m.Timeout, &Duration{2 * time.Minute})
	if m.Timeout.Duration == 0 {
		at.Key("timeout").Errorf("must be more than zero")
	}
	for i, ceiling := range []int{m.MaxTokens, m.Concurrency, m.RequestsPerMinute, m.TokensPerMinute} {
		if ceiling < 0 {
			at.Key([]string{"max_tokens", "concurrency", "requests_per_minute", "tokens_per_minute"}[i]).Errorf("cannot be negative")
		}
	}
	if m.ContextTokens != 0 && m.ContextTokens < smallestContext {
		at.Key("context_tokens").Errorf("must be at least %d", smallestContext)
	}
	if m.Temperature != nil && (*m.Temperature < 0 || *m.Temperature > 2) {
		at.Key("temperature").Errorf("must be between 0 and 2")
	}
	if m.ReasoningEffort != "" {
		at.Key("reasoning_effort").OneOf(&m.ReasoningEffort, "none", "minimal", "low", "medium", "high")
	}
	if p := m.Price; p != nil && min(p.Input, p.Output, *cmp.Or(p.CachedInput, &p.Input), *cmp.Or(p.CacheWrite, &p.Input)) < 0 {
		at.Key("price").Errorf("cannot be negative")
	}
	if m.Batch && !slices.Contains([]string{"openai", "anthropic"}, m.Provider) {
		at.Key("batch").Errorf("is only for the providers openai and anthropic")
	}
	if m.Credentials != "" && !filepath.IsAbs(m.Credentials) {
		at.Key("credentials").Errorf(`must be the whole path of a key file, such as "${HOME}/keys/assay.json"`)
	}
	if m.Provider != "vertex" && m.Project+m.Location+m.Credentials != "" {
		at.Errorf("project, location and credentials are only for the provider vertex")
	}
}

func (m *Model) validateAddress(at Place) {
	// A key read from a file or pasted from a page often ends in a line break.
	m.APIKey = strings.TrimSpace(m.APIKey)
	m.BaseURL = strings.TrimSpace(m.BaseURL)
	if m.BaseURL == "" {
		if m.Provider == "azure" {
			at.Key("base_url").Errorf("is required: the resource's endpoint, such as https://NAME.openai.azure.com")
		}
		return
	}
	if address, err := url.Parse(m.BaseURL); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		at.Key("base_url").Errorf("must start with http:// or https://, as in http://127.0.0.1:8000/v1")
	} else if address.User != nil {
		at.Key("base_url").Errorf("must not hold a user or password; use api_key or headers")
	}
}
