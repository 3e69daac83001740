package judge

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"
)

// The values of Verdict.Status.
const (
	StatusOK            = "ok"
	StatusNotApplicable = "not_applicable"
	StatusError         = "error"
)

// Verdict is one judge's result for one unit.
type Verdict struct {
	Status string
	// Value is on the judge's own scale. Score is from 0 to 1, and higher is better.
	Value, Score float64
	Passed       bool
	Label        string
	// Reasoning is the judge's, or says why there is no score.
	Reasoning string
	Details   string // a JSON object, or empty
	Model     string
	// Key finds, in the verdict log, the call whose reasoning was kept.
	Key string
	// MissingField is the NULL field that made the judge not applicable.
	MissingField string

	// The tokens, cost and latency are of every call that the verdict rests on, whenever it was paid for.
	PromptTokens, CompletionTokens int64
	CostUSD                        *float64
	Latency                        time.Duration
	// Cached is true if no call was made for it this time.
	Cached bool
	// Retry is true for an error that a later run should try again.
	Retry bool
}

// NotApplicable is the verdict on a unit that lacks a field.
func NotApplicable(field string) Verdict {
	return Verdict{Status: StatusNotApplicable, MissingField: field, Reasoning: "The field " + field + " is NULL."}
}

func (v *Verdict) add(answer Answer) {
	v.PromptTokens += answer.Usage.Prompt
	v.CompletionTokens += answer.Usage.Completion
	v.Latency += answer.Latency
	v.Cached = v.Cached && answer.Cached
	if answer.CostUSD != nil {
		v.CostUSD = new(*cmp.Or(v.CostUSD, new(0.0)) + *answer.CostUSD)
	}
}

// ballot is a vote, as it is shown in Verdict.Details.
type ballot struct {
	Model string   `json:"model"`
	Value *float64 `json:"value"`
	Label string   `json:"label,omitempty"`
	Error string   `json:"error,omitempty"`
}

func ballots(votes []vote) json.RawMessage {
	list := make([]ballot, len(votes))
	for i, v := range votes {
		list[i].Model = v.Model
		if v.Failure != nil {
			list[i].Error = v.Failure.Message
		} else if v.scored() {
			list[i].Value = &v.value
			list[i].Label = v.label
		}
	}
	return toJSON(list)
}

func details(kept vote, votes, overruled []vote) string {
	all := map[string]json.RawMessage{}
	for name, points := range kept.details {
		all[name] = toJSON(points)
	}
	if kept.Shortened {
		all["shortened"] = toJSON(true)
	}
	if kept.probabilities != nil {
		all["probabilities"] = toJSON(kept.probabilities)
	}
	if kept.inspected != nil {
		all["inspected"] = toJSON(kept.inspected)
	}
	if len(votes) > 1 {
		all["votes"] = ballots(votes)
	}
	if overruled != nil {
		all["escalated_from"] = ballots(overruled)
	}
	if len(all) == 0 {
		return ""
	}
	// Postgres refuses an escaped NUL in JSON. Escaped backslashes are stepped over.
	return strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`).Replace(string(toJSON(all)))
}
