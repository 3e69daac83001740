package align

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

// The values of a dataset's column "drawn".
const (
	drawnAtRandom = "random"
	drawnByChoice = "chosen"
)

// MostExported is the most units in one dataset.
const MostExported = 100_000

// Choice says which units to export. With only a Range and a Limit, they are drawn at random.
type Choice struct {
	Range     bucket.Range
	Limit     int
	Evaluator string
	Filters   []monitors.Filter
	// Failed, MinValue and MaxValue go by the evaluator's published verdicts.
	Failed             bool
	MinValue, MaxValue *float64
	Alert              string
	Disagreeing        bool
	Unlabelled         bool
}

func (c Choice) byVerdict() bool { return c.Failed || c.MinValue != nil || c.MaxValue != nil }

// Dataset is a table of units to label, or to test an agent on. It leaves out
// the judge's verdicts, which would sway whoever labels it.
type Dataset struct {
	Columns []string
	// Rows lack the columns that are NULL.
	Rows []map[string]string
}

// Dataset exports units, with what is private masked. A private id is given as its alias, which Import knows.
func (a *Aligner) Dataset(ctx context.Context, c Choice) (*Dataset, error) {
	ids, scored, err := a.choose(ctx, &c)
	if err != nil {
		return nil, err
	}
	fields := a.exportedFields()
	drawn := drawnAtRandom
	if c.byVerdict() || c.Alert != "" || c.Disagreeing || len(c.Filters) > 0 {
		drawn = drawnByChoice
	}
	if a.Monitor.Judge(c.Evaluator) == nil {
		c.Evaluator = "" // labels are for judges
		if len(a.Monitor.Judges) == 1 {
			c.Evaluator = a.Monitor.Judges[0].Name
		}
	}
	found := map[string]map[string]string{}
	keep := func(u *trace.Unit) error {
		row := map[string]string{"unit_id": a.Monitor.Masker.MaskID(u.ID), "drawn": drawn}
		if c.Evaluator != "" {
			row["evaluator"] = c.Evaluator
		}
		for _, name := range fields {
			if text, has := u.Field(name); has {
				row[name] = a.Monitor.Masker.MaskValue(name, text)
			}
		}
		found[u.ID] = row
		return nil
	}
	m := a.filtered(slices.Concat(a.Monitor.Filters, c.Filters))
	if !scored {
		err = a.Sources.Units(ctx, m, source.Selection{Range: c.Range, Limit: c.Limit + len(ids), Fields: fields}, func(u *source.Found) error { return keep(u.Unit) })
		ids = remaining(found, ids)
	}
	// Filters may drop any of the chosen units, so more are read until there are enough.
	for read := 0; scored && err == nil && read < len(ids) && len(found) < c.Limit; {
		next := min(len(ids), read+max(c.Limit-len(found), min(4*read, store.ListedUnits)))
		err = a.unitsByID(ctx, m, ids[read:next], fields, keep)
		read = next
	}
	d := &Dataset{Columns: slices.Concat([]string{"unit_id", "evaluator", "value", "note"}, fields, []string{"drawn"})}
	for _, id := range ids {
		if found[id] != nil && len(d.Rows) < c.Limit {
			d.Rows = append(d.Rows, found[id])
		}
	}
	return d, err
}

func remaining(found map[string]map[string]string, skipped []string) []string {
	for _, id := range skipped {
		delete(found, id)
	}
	return slices.SortedFunc(maps.Keys(found), byShuffle)
}

// choose lists the scored units to export, in order. If scored is false, units
// are to come straight from the source, and the ids are those to skip.
func (a *Aligner) choose(ctx context.Context, c *Choice) (ids []string, scored bool, err error) {
	evaluators := a.Monitor.EvaluatorNames()
	switch only := len(evaluators) == 1 || len(a.Monitor.Judges) == 1; {
	case c.Alert != "":
		ids, err = a.ofAlert(ctx, c)
		return ids, true, err
	case c.Evaluator == "" && only:
		c.Evaluator = evaluators[0]
	case c.Evaluator == "" && (c.byVerdict() || c.Disagreeing):
		return nil, false, monitors.Problems{{File: a.Monitor.File, Message: "has several evaluators; give --evaluator, with one of " + strings.Join(evaluators, ", ")}}
	case c.Evaluator != "" && !slices.Contains(evaluators, c.Evaluator):
		return nil, false, monitors.Problems{{File: a.Monitor.File, Message: fmt.Sprintf("unknown evaluator %q; %s", c.Evaluator, monitors.Suggest(c.Evaluator, evaluators))}}
	}
	if c.Disagreeing {
		ids, err = a.disagreeing(ctx, c)
		return ids, true, err
	}
	if c.byVerdict() || len(c.Filters) == 0 {
		filter := results.ScoredFilter{
			Monitor: a.Monitor.Name, Evaluator: c.Evaluator, From: c.Range.Start, To: c.Range.End, Limit: c.Limit * 2,
			Sampled: !c.byVerdict(), Failed: c.Failed, MinValue: c.MinValue, MaxValue: c.MaxValue, Unlabelled: c.Unlabelled,
		}
		if len(c.Filters) > 0 {
			filter.Limit = MostExported
		}
		units, err := a.Store.ScoredUnits(ctx, filter)
		for _, u := range units {
			ids = append(ids, u.UnitID)
		}
		if err != nil || len(ids) > 0 || c.byVerdict() {
			return ids, true, err
		}
	}
	for _, name := range evaluators {
		if c.Unlabelled && cmp.Or(c.Evaluator, name) == name {
			labels, err := a.Store.Labels(ctx, a.Monitor.Name, name)
			if err != nil {
				return nil, false, err
			}
			for _, label := range labels {
				ids = append(ids, label.UnitID)
			}
		}
	}
	return ids, false, nil
}

func (a *Aligner) ofAlert(ctx context.Context, c *Choice) ([]string, error) {
	alert, err := a.Store.Alert(ctx, c.Alert)
	if err != nil {
		return nil, err
	}
	if alert.Monitor != a.Monitor.Name {
		return nil, fmt.Errorf("the alert %s is of the monitor %s", c.Alert, alert.Monitor)
	}
	c.Evaluator = alert.Evaluator
	examples, err := a.Store.WorstExamples(ctx, alert, MostExported)
	var ids []string
	seen := map[string]bool{}
	for _, score := range examples {
		// The list runs on from the worst unit to the best, and those that pass did not raise the alert.
		fine := score.Passed != nil && *score.Passed && examples[0].Passed != nil && !*examples[0].Passed
		if !fine && !seen[score.UnitID] && c.Range.Contains(score.BucketStart) {
			ids = append(ids, score.UnitID)
			seen[score.UnitID] = true
		}
	}
	return ids, err
}

// disagreeing lists the units whose published verdict is not their label, furthest first.
func (a *Aligner) disagreeing(ctx context.Context, c *Choice) ([]string, error) {
	j, err := Judge(a.Monitor, c.Evaluator)
	if err == nil {
		err = a.takeFieldLabels(ctx, j, max(c.Limit, takenFromField))
	}
	if err != nil {
		return nil, err
	}
	scored, err := scoredLabels(ctx, a.Store, a.Monitor.Name, j.Name())
	if err == nil && len(scored) == 0 {
		err = errors.New("no labelled unit has a published verdict; `assay align` judges them, and lists where it disagrees")
	}
	ratings := ratingsOf(scored)
	var ids []string
	for _, i := range disagreements(j.Scale(), ratings, misses(j.Scale(), ratings)) {
		if c.Range.Contains(scored[i].score.BucketStart) {
			ids = append(ids, scored[i].label.UnitID)
		}
	}
	return ids, err
}

// exportedFields are a case's own, then whatever else the evaluators read.
func (a *Aligner) exportedFields() []string {
	fields := []string{"input", "context", "expected", "output"}
	read := judge.FieldsOf(a.Monitor.PreparedJudges()...)
	if a.Monitor.Scope != monitors.ScopeSpan {
		read = append(read, "conversation")
	}
	for _, c := range a.Monitor.Checks {
		read = append(read, c.Field)
	}
	for _, name := range read {
		if name != "" && !slices.Contains(fields, name) {
			fields = append(fields, name)
		}
	}
	return fields
}
