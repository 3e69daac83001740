package judge

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	ahocorasick "github.com/BobuSumisu/aho-corasick"
	"github.com/BurntSushi/toml"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// shortestKey is the length of the shortest key that is known by its shape.
const shortestKey = 16

// keyShapes are the keys that agents meet most. Gitleaks lacks several of them,
// and knows the others only at their exact length, and so not when they are cut short.
var keyShapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[^A-Za-z0-9])(` + strings.Join([]string{
		`(?:sk|pk-lf|xai|pplx|nvapi|glpat|pypi)-[\w-]{16,}`,
		`(?:[sr]k_(?:live|test)|whsec|gsk|hf|npm|gh[pousr]|github_pat|lsv2|r8|shpat|dop_v1)_[\w+/]{16,}=*`,
		`(?:AKIA|ASIA)[A-Z0-9]{16}\b`, `AIza[\w-]{30,}`, `ya29\.[\w.-]{20,}`, `dapi[0-9a-f]{32}`,
		`(?:xox[abeprs]|xapp)-[\w-]{10,}`, `SG\.[\w-]{16,}\.[\w-]{16,}`, `eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`,
		`hooks\.slack\.com/services/[\w/]{20,}`,
	}, "|") + `)`)
})

// keyRule is one of Gitleaks' rules.
type keyRule struct {
	Keywords []string
	Regex    string
}

// keyRules are Gitleaks' patterns by their keywords. Each is compiled when a word first holds its keyword.
type keyRules struct {
	keywords *ahocorasick.Trie
	patterns map[string][]func() *regexp.Regexp
}

var gitleaksRules = sync.OnceValue(func() keyRules {
	var config struct{ Rules []keyRule }
	if _, err := toml.Decode(gitleaks.DefaultConfig, &config); err != nil {
		panic(err) // the text is part of the program
	}
	patterns := map[string][]func() *regexp.Regexp{}
	for _, rule := range config.Rules {
		// A rule with no pattern is for a file's name, and one that needs a sign after a name cannot match one word.
		if rule.Regex == "" || strings.Contains(rule.Regex, "(?:=|>|") {
			continue
		}
		pattern := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + rule.Regex + `)`) })
		for _, keyword := range rule.Keywords {
			patterns[keyword] = append(patterns[keyword], pattern)
		}
	}
	keywords := slices.Collect(maps.Keys(patterns))
	return keyRules{ahocorasick.NewTrieBuilder().AddStrings(keywords).Build(), patterns}
})

// findKeys looks in one long word for keys that are known by their shape, or by the word Bearer.
func (s *credentialSearch) findKeys(start, end int) {
	if start > 0 && s.text[start-1] == '\\' && strings.IndexByte("nrt", s.text[start]) >= 0 {
		start++ // after an escaped line break in JSON
	}
	word := s.text[start:end]
	matches := keyShapes().FindAllStringSubmatchIndex(word, -1)
	for _, match := range matches {
		if !isDashedName(word[match[2]:match[3]]) {
			s.add(start+match[2], start+match[3])
		}
	}
	word = strings.TrimRight(word, ".")
	if hasDigit(word) && (endsWith(s.text[:start], "bearer ") || len(matches) == 0 && isKnownKey(word)) {
		s.add(start, start+len(word))
	}
}

// isDashedName tells lower-case words joined by dashes, such as sk-learn-for-beginners.
func isDashedName(word string) bool {
	return strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-_") == "" && strings.Count(word, "-")+strings.Count(word, "_") >= 3
}

// isKnownKey holds the rules to the word's start, since the middle of an encoded image may look like any key.
func isKnownKey(word string) bool {
	const furthestKeyword = 100
	start := strings.ToLower(word[:min(len(word), furthestKeyword)])
	rules := gitleaksRules()
	for _, keyword := range rules.keywords.MatchString(start) {
		for _, pattern := range rules.patterns[keyword.MatchString()] {
			if pattern().MatchString(word) {
				return true
			}
		}
	}
	return false
}
