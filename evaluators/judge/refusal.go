package judge

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/outbound"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/trace/rawjson"
)

// Refusal is a provider's error reply.
type Refusal struct {
	Status int
	Header http.Header
	Body   string
	// Key is taken out of the message, since some servers echo it.
	Key string
}

// Mentions tells whether the reply holds any of the lower-case phrases.
func (r Refusal) Mentions(phrases ...string) bool {
	body := strings.ToLower(r.Body)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(body, phrase) })
}

// Invalid tells whether the request itself was found wrong.
func (r Refusal) Invalid() bool {
	return r.Status == http.StatusBadRequest || r.Status == http.StatusUnprocessableEntity
}

// Failure classifies the reply by what all providers have in common.
func (r Refusal) Failure() *Failure {
	body := rawjson.Parse(r.Body)
	message := cmp.Or(body.At("error", "message").Str(), body.At("error").Str(), body.At("message").Str(), body.At("detail").Str(), r.Body)
	if len(r.Key) > 3 {
		message = strings.ReplaceAll(message, r.Key, maskedCredential)
	}
	message = prose.OneLine(Shorten(MaskCredentials(message), 600))
	f := &Failure{Message: strings.TrimSuffix(fmt.Sprintf("status %d: %s", r.Status, message), ": "), RetryAfter: retryAfter(r.Header)}
	switch {
	case r.Status == http.StatusTooManyRequests && r.overWholeLimit():
		f.Fault = TooLong
	case r.Status == http.StatusTooManyRequests:
		f.Fault = RateLimited
	case r.Status == http.StatusRequestEntityTooLarge, r.Invalid() && r.Mentions(tooLong...):
		f.Fault = TooLong
	case r.Invalid():
		f.Fault = BadRequest
	case r.Status >= 500, r.Status == http.StatusRequestTimeout, r.Status == http.StatusConflict:
		f.Fault = Unavailable
	default:
		f.Fault = Fatal
	}
	return f
}

var tokenLimit = regexp.MustCompile(`(?i)tokens per .*?Limit:? (\d+),.*?Requested:? ~?(\d+)`)

// overWholeLimit tells whether the request alone takes more tokens than a rate limit allows, so that no wait helps.
func (r Refusal) overWholeLimit() bool {
	match := tokenLimit.FindStringSubmatch(r.Body)
	if match == nil {
		return r.Mentions("request too large")
	}
	limit, _ := strconv.Atoi(match[1])
	requested, _ := strconv.Atoi(match[2])
	return requested > limit
}

var tooLong = []string{
	"context_length_exceeded", "context length", "context size", "context window", "context limit", "maximum model length",
	"prompt is too long", "string_above_max_length", "reduce the length", "exceeds the maximum number of tokens",
}

func retryAfter(header http.Header) time.Duration {
	if exact := HeaderNumber(header, "Retry-After-Ms"); exact > 0 {
		return time.Duration(min(exact*float64(time.Millisecond), float64(outbound.LongestRetryAfter)))
	}
	return outbound.RetryAfter(header)
}

// HeaderNumber reads a header that holds a positive number, or returns 0.
func HeaderNumber(header http.Header, name string) float64 {
	if text := header.Get(name); text != "" {
		if value, err := strconv.ParseFloat(text, 64); err == nil && value > 0 && value < 1e15 {
			return value
		}
	}
	return 0
}

// Dropped remembers the parameters that a model has refused. The zero value holds none.
type Dropped struct{ names sync.Map }

// Add leaves parameters out from now on.
func (d *Dropped) Add(names ...string) {
	for _, name := range names {
		d.names.Store(name, true)
	}
}

// Has tells whether a parameter is left out.
func (d *Dropped) Has(name string) bool {
	_, has := d.names.Load(name)
	return has
}

// Parameter is an optional part of a request that was sent, and the phrases of an error that blame it.
type Parameter struct {
	Name    string
	Sent    bool
	Phrases []string
}

// Adjust drops the first parameter that was sent and is blamed, and makes the failure say so.
func (d *Dropped) Adjust(r Refusal, f *Failure, parameters ...Parameter) {
	for _, parameter := range parameters {
		if f.Fault == BadRequest && parameter.Sent && r.Mentions(append(parameter.Phrases, parameter.Name)...) {
			d.Add(parameter.Name)
			f.Fault = Adjusted
		}
	}
}
