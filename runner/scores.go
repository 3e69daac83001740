package runner

import (
	"cmp"
	"iter"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/sql/compile"
)

// excerptLength is how many characters of a unit's input and output a score keeps.
const excerptLength = 500

// evaluatedUnit is a unit's rows of scores, but for their weight, which is
// known only when its bucket is finished.
type evaluatedUnit struct {
	BucketStart, Time               time.Time
	ID, Segment                     string
	TraceID, SpanID, ConversationID string
	Input, Output                   excerpt
	Stratum                         int64
	Sampled                         bool
	Outcomes                        []outcome
}

type excerpt struct {
	Text    string
	Present bool
}

// outcome is one evaluator's verdict. Priced keeps a cost of 0 apart from none, which gob does not.
type outcome struct {
	Evaluator int
	Verdict   judge.Verdict
	Priced    bool
}

// addEvaluated takes a unit that the judges are done with, or that needs none, and applies the checks.
func (b *batch) addEvaluated(pick *compile.Pick, unit *trace.Unit, verdicts []judge.Verdict) error {
	evaluated := evaluatedUnit{
		BucketStart: pick.BucketStart, Time: pick.Time, ID: pick.ID, Segment: pick.Segment, Stratum: pick.Stratum, Sampled: pick.Draw > 0,
		TraceID: unit.Fields["trace_id"], ConversationID: unit.Fields["conversation_id"], SpanID: unit.Fields["span_id"],
		Input: b.excerpt(unit, "input"), Output: b.excerpt(unit, "output"),
	}
	for i, e := range b.evaluators {
		if !evaluated.Sampled && !pick.Checks[e.Name].Example {
			continue
		}
		o := outcome{Evaluator: i}
		if e.Judge != nil {
			o.Verdict = verdicts[i]
			o.Priced = verdicts[i].CostUSD != nil
		} else {
			o.Verdict = e.check.Verdict(pick, unit)
		}
		if e.check != nil && (e.check.InSQL == nil || o.Verdict.Status == results.StatusError) {
			o.Verdict.Reasoning = b.monitor.Masker.Mask(o.Verdict.Reasoning) // it may quote the text
		}
		e.saw(o.Verdict.MissingField)
		e.total.Model = cmp.Or(e.total.Model, o.Verdict.Model)
		if o.Verdict.Status == results.StatusError {
			e.total.FirstError = cmp.Or(e.total.FirstError, o.Verdict.Reasoning)
		}
		evaluated.Outcomes = append(evaluated.Outcomes, o)
	}
	if evaluated.Sampled {
		b.count(pick, evaluated.Outcomes)
		b.progress.UnitsDone++
		b.tellProgress()
	}
	return b.evaluated.Add(&evaluated)
}

func (b *batch) excerpt(unit *trace.Unit, field string) excerpt {
	text, present := unit.Fields[field]
	text, _ = firstCharacters(text, compile.ExcerptSource)
	text, cut := firstCharacters(b.monitor.Masker.Mask(text), excerptLength)
	if cut {
		text += "…"
	}
	return excerpt{text, present}
}

func firstCharacters(text string, count int) (start string, cut bool) {
	if len(text) > count {
		for offset := range text {
			count--
			if count < 0 {
				return text[:offset], true
			}
		}
	}
	return text, false
}

func (e *excerpt) column() *string {
	if !e.Present {
		return nil
	}
	return &e.Text
}

// scores lists the rows of the finished buckets.
func (b *batch) scores(now time.Time) iter.Seq2[*results.Score, error] {
	return func(yield func(*results.Score, error) bool) {
		var row results.Score
		for unit, err := range b.evaluated.All() {
			if err != nil {
				yield(nil, err)
				return
			}
			results := b.buckets[unit.BucketStart]
			for i := 0; i < len(unit.Outcomes) && results.finished(); i++ {
				row = b.score(unit, &unit.Outcomes[i], now)
				if unit.Sampled {
					row.Weight = results.strata[unit.Stratum].weight()
				}
				if !yield(&row, nil) {
					return
				}
			}
		}
	}
}

func (b *batch) score(unit *evaluatedUnit, o *outcome, now time.Time) results.Score {
	e := b.evaluators[o.Evaluator]
	v := &o.Verdict
	row := results.Score{
		Monitor: b.monitor.Name, Evaluator: e.Name, BucketStart: unit.BucketStart, UnitID: unit.ID,
		Version: e.Version, Segment: unit.Segment, UnitTime: unit.Time,
		TraceID: results.Text(unit.TraceID), SpanID: results.Text(unit.SpanID), ConversationID: results.Text(unit.ConversationID),
		Status: v.Status, Label: results.Text(v.Label), Reasoning: results.Text(b.Project.Mask(v.Reasoning)), Details: results.JSON(v.Details),
		Input: unit.Input.column(), Output: unit.Output.column(),
		Model: results.Text(v.Model), VerdictKey: results.Text(v.Key), RunID: b.RunID, ScoredAt: now,
	}
	if v.Status == results.StatusOK {
		row.Value = &v.Value
		row.Score = &v.Score
		row.Passed = &v.Passed
	}
	if v.Key != "" {
		row.PromptTokens = &v.PromptTokens
		row.CompletionTokens = &v.CompletionTokens
	}
	if o.Priced {
		row.CostUSD = cmp.Or(v.CostUSD, new(0.0))
	}
	return row
}
