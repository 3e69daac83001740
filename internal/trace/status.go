package trace

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// StatusSpelling is how sources write one of the values of Span.Status, in lower case.
// `load` applies it in Go, and the compiler turns it into SQL.
type StatusSpelling struct {
	Status string
	Words  []string
	// http is a pattern for the HTTP statuses.
	http string
}

// StatusSpellings has an entry for each status.
var StatusSpellings = []StatusSpelling{
	{
		Status: StatusOK,
		Words: []string{
			"ok", "unset", "status_code_ok", "status_code_unset", "statuscode.ok", "statuscode.unset", "0", "1",
			"success", "successful", "succeeded", "complete", "completed", "done", "finished",
			"200", // the commonest HTTP status, since words are found sooner than patterns
		},
		http: `[1-3][0-9][0-9]`,
	},
	{
		Status: StatusError,
		Words: []string{
			"error", "status_code_error", "statuscode.error", "2", "failed", "failure", "timeout",
			"errored", "fail", "fatal", "exception", "crashed", "timed_out", "timed out", "deadline_exceeded",
			"cancelled", "canceled", "aborted", "rate_limited", "rate limited",
		},
		http: `[45][0-9][0-9]`,
	},
}

// Pattern matches the words and HTTP statuses, also with space around them, as
// floats and with a reason, as in "500.0" and "404 not found".
func (s StatusSpelling) Pattern() string {
	words := make([]string, len(s.Words))
	for i, word := range s.Words {
		words[i] = regexp.QuoteMeta(word)
	}
	return `^\s*(?:` + strings.Join(words, "|") + `|` + s.http + `(?: [a-z ]+)?)(?:\.0)?\s*$`
}

var statusPatterns = sync.OnceValue(func() []*regexp.Regexp {
	var patterns []*regexp.Regexp
	for _, spelling := range StatusSpellings {
		patterns = append(patterns, regexp.MustCompile(spelling.Pattern()))
	}
	return patterns
})

// StatusOf reads a word, OpenTelemetry's code or an HTTP status. It is "" for anything else.
func StatusOf(text string) string {
	text = strings.ToLower(text)
	for _, spelling := range StatusSpellings {
		if slices.Contains(spelling.Words, text) {
			return spelling.Status
		}
	}
	for i, pattern := range statusPatterns() {
		if pattern.MatchString(text) {
			return StatusSpellings[i].Status
		}
	}
	return ""
}

// StatusCodeKeys are where a status that is an object has its code. With neither, it is ok.
var StatusCodeKeys = []string{"code", "status_code"}
