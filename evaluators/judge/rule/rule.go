// Package rule is a judge that needs no server: a few word lists, not a
// language model. It lets the demo run anywhere. Whatever a judge's prompt asks,
// it rates how well the last answer serves the last request.
package rule

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
)

// Provider is the rule.
type Provider struct{}

// Open ignores the model's settings.
func Open(*monitors.Model) (judge.Provider, error) { return Provider{}, nil }

// Name says what the rule is not.
func (Provider) Name() string { return monitors.RuleModel }

// Call gives a score, higher for a better answer. It cannot choose a label or write anything else.
func (Provider) Call(_ context.Context, r *judge.Request) (judge.Reply, error) {
	var score *judge.Schema
	if r.Schema != nil {
		score = r.Schema.Property("score")
	}
	reply := map[string]any{"reasoning": "The local rule is ready."}
	switch {
	case score != nil && score.Min != nil:
		quality, reason := rate(exchange(judge.Unfence(r.Prompt)))
		value := *score.Min + quality*(*score.Max-*score.Min)
		if score.Type == "integer" {
			value = math.Round(value)
		}
		reply["reasoning"], reply["score"] = reason, value
	case r.Schema == nil || len(r.Schema.Properties) > 1 || r.Schema.Property("reasoning") == nil:
		return judge.Reply{}, &judge.Failure{Fault: judge.Fatal, Message: "it gives only scores on a scale; this needs a language model under [models]"}
	}
	text, err := json.Marshal(reply)
	return judge.Reply{Text: string(text)}, err
}

func exchange(fields map[string]string) (request, answer string) {
	request = cmp.Or(fields["input"], fields["first_prompt"], fields["last_prompt"], fields["prompts"])
	answer = cmp.Or(fields["output"], fields["last_completion"], fields["first_completion"], fields["completions"])
	for line := range strings.Lines(fields["conversation"]) {
		if said, ok := strings.CutPrefix(line, "USER:"); ok {
			request = cmp.Or(request, said)
		} else if said, ok := strings.CutPrefix(line, "ASSISTANT:"); ok {
			answer = said
		}
	}
	return request, answer
}

var givingUp = []string{
	"i can't", "i cannot", "unable to", "not able to", "try again later", "contact support", "something went wrong",
	"not sure", "i don't know", "i don't have", "couldn't find", "could not find", "an error occurred",
}

func rate(request, answer string) (quality float64, reason string) {
	lower := strings.ReplaceAll(strings.ToLower(answer), "’", "'")
	quality = 1
	asked := stems(request)
	said := stems(answer)
	var faults []string
	fault := func(cost float64, format string, args ...any) {
		quality -= cost
		faults = append(faults, fmt.Sprintf(format, args...))
	}
	if i := slices.IndexFunc(givingUp, func(phrase string) bool { return strings.Contains(lower, phrase) }); i >= 0 {
		fault(0.6, "gives up (%q)", givingUp[i])
	}
	if count := len(strings.Fields(answer)); count == 0 {
		fault(1, "is empty")
	} else if count < 6 {
		fault(0.25, "is very short")
	}
	shared := len(slices.DeleteFunc(slices.Clone(asked), func(stem string) bool { return !slices.Contains(said, stem) }))
	if len(asked) > 0 && shared == 0 {
		fault(0.4, "takes up none of the request's words")
	} else if 3*shared < len(asked) {
		fault(0.2, "takes up only %d of the request's %d longer words", shared, len(asked))
	}
	if faults == nil {
		return quality, "The answer takes up the request and does not give up."
	}
	return max(quality, 0), "The answer " + strings.Join(faults, ", and ") + "."
}

// stems lists the first five letters of the longer words, once each.
func stems(text string) []string {
	var found []string
	for word := range strings.FieldsFuncSeq(strings.ToLower(judge.Shorten(text, 4000)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if letters := []rune(word); len(letters) > 3 {
			found = append(found, string(letters[:min(5, len(letters))]))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
