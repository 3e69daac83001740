// Package scaffold writes the first files of a project, from a look at its data.
package scaffold

import (
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
)

func quote(text string) string {
	encoded, _ := toml.Marshal(text) // a string always encodes
	return strings.TrimSpace(string(encoded))
}

func key(name string) string { return toml.Key{name}.String() }

// Name makes a name for an agent or a monitor out of a table's or a file's.
func Name(text string) string {
	const longest = 60
	name := []rune(regexp.MustCompile(`[^\pL\pN_]+`).ReplaceAllString(strings.ToLower(text), "-"))
	if trimmed := strings.Trim(string(name[:min(len(name), longest)]), "-"); trimmed != "" {
		return trimmed
	}
	return "my-agent"
}

// HasSecret tells whether a warehouse's URL may hold a password, a token or a key.
func HasSecret(url string) bool {
	return regexp.MustCompile(`(?i)://[^/]*:.*@|[?&][^=&]*(pass|secret|token|key)[^=&]*=`).MatchString(url)
}

// Settings is a new assay.toml.
func Settings(warehouseURL string) string {
	return `[warehouse]
url = ` + quote(warehouseURL) + `  # duckdb:FILE, postgres://… or snowflake://…

# The judge. Its key is read from OPENAI_API_KEY. Other providers: azure, groq, ollama, anthropic, gemini, vertex, cortex.
[models.default]
provider = "openai"
model = "gpt-4o-mini"

# Where alerts go: add notify = ["ops"] to a monitor.
# [channels.ops]
# type = "slack"
# url = "${SLACK_WEBHOOK}"
`
}
