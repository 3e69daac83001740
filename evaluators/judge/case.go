package judge

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/trace"
)

// Case is one judge's work on one unit.
type Case struct {
	// Key is a hash of all that the models are shown. Every call of the case is logged under it.
	Key string

	judge     *Judge
	unit      *trace.Unit
	values    []*string
	prompt    string
	overflows bool
}

// Question is one call that a case needs.
type Question struct {
	Request
	Model string // its name under [models]
	// Variant tells apart the calls of one case to one model.
	Variant string
	// Read says why a reply is of no use. It is called last with the reply that is returned.
	Read func(Reply) error
	// Shorter writes the prompt in about so many bytes. If it is nil, TooLong is the answer.
	Shorter func(bytes int) string
}

// Answer is the outcome of a question, after any retries.
type Answer struct {
	Key, Model string
	Usage      Usage
	CostUSD    *float64
	Latency    time.Duration
	// Shortened is true if the prompt had to be cut after the model refused it.
	Shortened, Cached bool
	// Failure is set if there is no reply of use; Retry, if a later run should try again.
	Failure *Failure
	Retry   bool
}

// Asker answers a question, from the log or from a model. It is safe for
// concurrent use. Its error ends the case with no verdict.
type Asker func(*Question) (Answer, error)

// Open writes the prompt for a unit, or names the NULL field that makes the judge not applicable.
func (j *Judge) Open(u *trace.Unit) (c *Case, missing string) {
	c = &Case{judge: j, unit: u, values: make([]*string, len(j.prompt.variables))}
	for i, v := range j.prompt.variables {
		if text, ok := u.Field(v.name); ok {
			c.values[i] = new(j.setting.Masker.MaskValue(v.name, text))
		} else if !v.optional {
			return nil, v.name
		}
	}
	if !slices.ContainsFunc(c.values, func(value *string) bool { return value != nil }) {
		return nil, j.prompt.variables[0].name
	}
	whole := j.prompt.render(c.values)
	c.prompt = whole
	for len(c.prompt) > j.room { // a token is at least a byte
		tokens := EstimateTokens(c.prompt)
		shorter := c.prompt
		if tokens > j.room {
			shorter = j.prompt.fit(c.values, len(c.prompt)*j.room/tokens)
		}
		if len(shorter) >= len(c.prompt) {
			break
		}
		c.prompt = shorter
		c.overflows = true
	}
	c.Key = Hash(j.question, c.prompt)
	return c, ""
}

// Size is about how many bytes the case holds.
func (c *Case) Size() int {
	size := len(c.prompt)
	for _, value := range c.values {
		size += len(*cmp.Or(value, new("")))
	}
	return size
}

// repeatTemperature lets a model that is asked again answer differently.
const repeatTemperature = 1

func (c *Case) question(model string, repeat int) *Question {
	j := c.judge
	q := &Question{Model: model, Request: Request{Instructions: j.instructions, Prompt: c.prompt, Schema: j.schema, Chances: j.decides()}}
	if repeat > 0 {
		q.Variant = strconv.Itoa(repeat)
		q.Temperature = repeatTemperature
	}
	if !j.inspects() {
		q.Shorter = func(bytes int) string { return j.prompt.fit(c.values, bytes) }
	}
	return q
}

// vote is one model's opinion, with the calls that it took.
type vote struct {
	opinion
	Answer    // the last call
	earlier   []Answer
	inspected []int
}

func (c *Case) vote(ask Asker, model string, repeat int) (v vote, err error) {
	if c.overflows && c.judge.inspects() {
		return c.newInspection(c.judge.room).run(ask, model, repeat)
	}
	q := c.question(model, repeat)
	q.Read = func(reply Reply) (err error) {
		v.opinion, err = c.judge.read(reply, q.Prompt)
		return err
	}
	v.Answer, err = ask(q)
	if err == nil && v.Failure != nil && v.Failure.Fault == TooLong && c.judge.inspects() {
		return c.newInspection(EstimateTokens(c.prompt)/2).run(ask, model, repeat)
	}
	v.Shortened = v.Shortened || c.overflows
	return v, err
}

// poll asks each model at once, for each of a range of repeats.
func (c *Case) poll(ask Asker, models []string, from, to int) ([]vote, error) {
	votes := make([]vote, len(models)*(to-from))
	var group errgroup.Group
	cast := func(i int) (err error) {
		votes[i], err = c.vote(ask, models[i%len(models)], from+i/len(models))
		return err
	}
	for i := 1; i < len(votes); i++ {
		group.Go(func() error { return cast(i) })
	}
	err := cast(0)
	return votes, errors.Join(err, group.Wait())
}

// Decide asks the judge's models, then again if the result is borderline, or a stronger one if it is unsure.
func (c *Case) Decide(ask Asker) (Verdict, error) {
	j := c.judge
	models := c.judge.panel
	votes, err := c.poll(ask, models, 0, 1)
	var overruled []vote
	if err == nil && j.definition.EscalateTo != "" && j.unsure(votes) {
		models = []string{j.definition.EscalateTo}
		overruled = votes
		votes, err = c.poll(ask, models, 0, 1)
	}
	if err != nil {
		return Verdict{}, err
	}
	if kept := median(votes); j.repeats() > 1 && kept.scored() && j.scale.borderline(kept.value) {
		more, err := c.poll(ask, models, 1, j.repeats())
		if err != nil {
			return Verdict{}, err
		}
		votes = append(votes, more...)
	}
	return j.conclude(votes, overruled), nil
}

func (v vote) scored() bool { return v.Failure == nil && !v.abstained }

func (j *Judge) unsure(votes []vote) bool {
	return slices.ContainsFunc(votes, func(v vote) bool {
		return v.Failure != nil || v.unsure || v.abstained != votes[0].abstained || j.scale.Passes(v.value) != j.scale.Passes(votes[0].value)
	})
}

// median returns the vote nearest the median, with the median as its value. It
// is a failure unless most votes were cast, and abstains if most of those did.
func median(votes []vote) vote {
	var failed, abstained, scored []vote
	for _, v := range votes {
		switch {
		case v.Failure != nil:
			failed = append(failed, v)
		case v.abstained:
			abstained = append(abstained, v)
		default:
			scored = append(scored, v)
		}
	}
	if 2*len(failed) >= len(votes) {
		return failed[0]
	}
	if len(abstained) > len(scored) {
		return abstained[0]
	}
	sorted := slices.SortedFunc(slices.Values(scored), func(a, b vote) int { return cmp.Compare(a.value, b.value) })
	middle := (sorted[(len(sorted)-1)/2].value + sorted[len(sorted)/2].value) / 2
	nearest := slices.MinFunc(scored, func(a, b vote) int { return cmp.Compare(math.Abs(a.value-middle), math.Abs(b.value-middle)) })
	if nearest.label == "" { // a label keeps its own value
		nearest.value = middle
	}
	return nearest
}

func (j *Judge) conclude(votes, overruled []vote) Verdict {
	kept := median(votes)
	verdict := Verdict{Status: StatusOK, Key: kept.Key, Reasoning: kept.reasoning, Cached: true}
	switch {
	case kept.Failure != nil:
		verdict.Status = StatusError
		verdict.Reasoning = kept.Failure.Message
		verdict.Retry = slices.ContainsFunc(votes, func(v vote) bool { return v.Retry })
		kept.opinion = opinion{}
	case kept.abstained:
		verdict.Status = StatusNotApplicable
	default:
		verdict.Value = kept.value
		verdict.Label = kept.label
		verdict.Score = j.scale.Score(kept.value)
		verdict.Passed = j.scale.Passes(kept.value)
	}
	verdict.Details = details(kept, votes, overruled)
	var models []string
	for _, v := range votes {
		if !slices.Contains(models, v.Model) {
			models = append(models, v.Model)
		}
	}
	verdict.Model = strings.Join(models, ", ")
	for _, v := range slices.Concat(votes, overruled) {
		for _, answer := range append(v.earlier, v.Answer) {
			verdict.add(answer)
		}
	}
	return verdict
}
