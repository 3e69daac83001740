package scoring

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
)

// Question asks a model for a JSON object that is no verdict on a unit.
type Question struct {
	// Purpose stands in the log in place of an evaluator's name.
	Purpose string
	// Model is a name under [models]; empty is the default, or the only one.
	Model string
	// Prompt must hold trace text only masked and in a judge.Fence, with judge.FenceRule among the Instructions.
	Instructions, Prompt string
	Schema               *judge.Schema
	MaxTokens            int
	Temperature          float64
}

// Ask decodes a model's answer into what a pointer points to. It is paced,
// budgeted, logged and reused as a verdict is.
func (e *Engine) Ask(ctx context.Context, job Job, q Question, into any) (Tally, error) {
	if names := slices.Collect(maps.Keys(job.Settings.Models)); q.Model == "" && len(names) == 1 {
		q.Model = names[0]
	}
	q.Model = cmp.Or(q.Model, monitors.DefaultModel)
	job.Batch = false
	job.RunID = ""
	s, err := e.begin(ctx, job, []string{q.Model})
	if err != nil {
		return Tally{}, err
	}
	// A model with no structured output learns the shape only from here.
	instructions := q.Instructions + "\n\nReply with one JSON object and nothing else. Its JSON Schema:\n" + string(q.Schema.JSON())
	d, _ := s.hold(judge.Hash(instructions, q.Prompt, fmt.Sprint(q.Temperature)))
	var answer judge.Answer
	err = s.lookUp(map[string]*caseLog{d.key: d})
	if err == nil {
		answer, err = (&asker{session: s, caseLog: d, evaluator: q.Purpose, begun: func() {}}).ask(&judge.Question{
			Model:   q.Model,
			Request: judge.Request{Instructions: instructions, Prompt: q.Prompt, Schema: q.Schema, MaxTokens: q.MaxTokens, Temperature: q.Temperature},
			Read:    func(reply judge.Reply) error { return decode(reply, q, into) },
		})
	}
	s.fail(err)
	if answer.Failure != nil && err == nil {
		s.fail(fmt.Errorf("the model %s gave no answer: %w", q.Model, answer.Failure))
	}
	return s.end()
}

func decode(reply judge.Reply, q Question, into any) error {
	text, found := judge.ReplyObject(reply.Text, q.Prompt)
	if !found || reply.Stop == judge.CutOff {
		return judge.ErrNoVerdict
	}
	object := []byte(text)
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(object, &keys); err != nil {
		return err
	}
	for _, property := range q.Schema.Properties {
		if keys[property.Name] == nil {
			return fmt.Errorf("the reply lacks %q", property.Name)
		}
	}
	return json.Unmarshal(object, into)
}

// Try makes one small call to a model, and says why it failed.
func (e *Engine) Try(ctx context.Context, job Job, model string) error {
	var reply struct{}
	job.Fresh = true
	_, err := e.Ask(ctx, job, Question{
		Purpose: "doctor", Model: model, Instructions: "This call only tests the connection.", Prompt: `Give "ready" as your reasoning.`,
		Schema: judge.Object(judge.Key("reasoning", judge.Text())),
	}, &reply)
	return err
}
