package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

// A judge has moved when its canary is this unlikely twice running. It is
// back only when the canary is well within chance, so that the alert does not flap.
const movedChance, backChance = 0.01, 0.2

// canary is one judge's canary, during one run.
type canary struct {
	*run
	judge   *judge.Judge
	version results.JudgeVersion
}

// runCanaries has each judge whose canary is due score its fixed set again, past the cache.
func (x *run) runCanaries(ctx context.Context) error {
	for _, j := range x.monitor.PreparedJudges() {
		if !j.Definition().Canary.On() {
			continue
		}
		c := &canary{run: x, judge: j, version: x.judgeVersion(j.Name())}
		changes, err := c.watch(ctx)
		x.report.Alerts = append(x.report.Alerts, changes...)
		if err != nil {
			return fmt.Errorf("the canary of %s: %w", j.Name(), err)
		}
	}
	return nil
}

func (x *run) judgeVersion(name string) results.JudgeVersion {
	return results.JudgeVersion{Monitor: x.monitor.Name, Evaluator: name, Version: x.monitor.Evaluator(name).Version}
}

func (c *canary) watch(ctx context.Context) ([]alert.Change, error) {
	s := c.store
	definition := c.judge.Definition().Canary
	last, err := s.LastCanary(ctx, c.version)
	if errors.Is(err, results.ErrNotFound) {
		return nil, c.takeReference(ctx, monitors.SmallestCanary)
	} else if err != nil {
		return nil, err
	}
	if last.State == results.CanaryMoved {
		accepted, err := c.accepted(ctx)
		if err != nil {
			return nil, err
		}
		if accepted {
			return nil, c.takeReference(ctx, monitors.SmallestCanary)
		}
	}
	// Runs start a little early or late, and one that is a moment early must not put the canary off a whole period.
	if c.Now.Sub(last.CheckedAt) < definition.Every.Duration*49/50 {
		return nil, nil
	}
	set, err := s.CanaryUnits(ctx, c.version)
	if err != nil {
		return nil, err
	}
	found, err := c.check(ctx, set)
	if err == nil && found.PValue <= movedChance && last.State != results.CanaryMoved {
		found, err = c.check(ctx, set)
	}
	if err != nil {
		return nil, err
	}
	if found.PValue <= movedChance || last.State == results.CanaryMoved && found.PValue <= backChance {
		found.State = results.CanaryMoved
	}
	changes, err := c.reportDrift(ctx, found)
	if err == nil {
		err = s.SaveCanary(ctx, found)
	}
	if err == nil && found.State == results.CanaryStable && 4*len(set) < 3*definition.Size {
		err = c.takeReference(ctx, min(definition.Size, 2*len(set))) // the set was chosen when there were few units
	}
	return changes, err
}

// accepted tells whether a person has resolved the judge's alert, and so taken it as it now is.
func (c *canary) accepted(ctx context.Context) (bool, error) {
	alerts, err := c.store.Alerts(ctx, results.AlertFilter{Monitor: c.version.Monitor, Evaluator: c.version.Evaluator})
	latest := slices.IndexFunc(alerts, func(a results.Alert) bool { return a.Kind == results.KindJudgeDrift })
	return latest >= 0 && alerts[latest].Resolution == results.ResolvedByPerson, err
}

// takeReference chooses the set and scores it twice, unless fewer units than least can be had.
// Their published verdicts will not do: units chosen for those would drift back to the mean.
func (c *canary) takeReference(ctx context.Context, least int) error {
	units, err := c.chooseSet(ctx)
	if err != nil || len(units) < least {
		return err
	}
	// These calls are past the cache, so a run that cannot make them all would make them again and again.
	calls := 2 * len(units) * c.judge.CallsPerUnit()
	for _, limit := range []*int{c.monitor.Budget.CallsPerRun, c.Project.Settings.Budget.CallsPerRun} {
		if limit != nil && calls > *limit {
			return fmt.Errorf("it needs %d calls in one run, and calls_per_run is %d; raise that, or lower the canary's size", calls, *limit)
		}
	}
	first, err := c.score(ctx, units)
	if err != nil {
		return err
	}
	second, err := c.score(ctx, units)
	if err != nil {
		return err
	}
	var set []results.CanaryUnit
	var kept []judge.Verdict
	for i, unit := range units {
		if first[i].Status == judge.StatusOK && second[i].Status == judge.StatusOK {
			kept = append(kept, second[i])
			set = append(set, results.CanaryUnit{
				JudgeVersion: c.version, UnitID: unit.ID, Fields: results.FieldsJSON(unit.Fields),
				FirstVerdict: first[i].Value, SecondVerdict: second[i].Value, Model: results.Text(second[i].Model),
			})
		}
	}
	reference, err := c.compare(set, kept)
	if err != nil {
		return err
	}
	reference.State = results.CanaryReference
	return c.store.SaveCanarySet(ctx, reference, set)
}

// chooseSet copies the text that the judge reads, so that the set outlives the source.
func (c *canary) chooseSet(ctx context.Context) (units []*trace.Unit, err error) {
	candidates, err := c.store.CanaryCandidates(ctx, c.version, c.judge.Definition().Canary.Size)
	if err != nil || len(candidates) < monitors.SmallestCanary {
		return nil, err
	}
	ids := make([]string, len(candidates))
	for i, candidate := range candidates {
		ids[i] = candidate.UnitID
	}
	wanted := source.Wanted{IDs: ids, Scored: candidates, Fields: c.judge.Fields()}
	err = c.sources(c.store).UnitsByID(ctx, c.monitor, wanted, func(found *trace.Unit) error {
		fields := map[string]string{}
		for _, name := range c.judge.Fields() {
			if text, has := found.Field(name); has {
				fields[name] = c.monitor.Masker.MaskValue(name, text)
			}
		}
		unit, err := results.FieldsJSON(fields).Unit(found.ID) // as it will be read back
		units = append(units, unit)
		return err
	})
	return units, err
}

func (c *canary) check(ctx context.Context, set []results.CanaryUnit) (results.Canary, error) {
	units := make([]*trace.Unit, len(set))
	for i, stored := range set {
		var err error
		units[i], err = stored.Fields.Unit(stored.UnitID)
		if err != nil {
			return results.Canary{}, err
		}
	}
	verdicts, err := c.score(ctx, units)
	if err != nil {
		return results.Canary{}, err
	}
	return c.compare(set, verdicts)
}

func (c *canary) score(ctx context.Context, units []*trace.Unit) ([]judge.Verdict, error) {
	found := make([]judge.Verdict, len(units))
	job := c.job(c.judge)
	job.Fresh = true
	tally, err := c.Scoring.Score(ctx, job, scoring.Each(units), func(i int, _ *trace.Unit, verdicts []judge.Verdict) error {
		found[i] = verdicts[0]
		return nil
	})
	c.report.JudgeCalls += tally.Calls
	c.report.PromptTokens += tally.PromptTokens
	c.report.CostUSD += tally.CostUSD
	return found, err
}

func (c *canary) compare(set []results.CanaryUnit, verdicts []judge.Verdict) (results.Canary, error) {
	found := results.Canary{JudgeVersion: c.version, CheckedAt: c.Now, State: results.CanaryStable, RunID: c.RunID}
	var first, second, latest []float64
	var models, referenceModels []string
	for i, v := range verdicts {
		if unit := set[i]; v.Status == judge.StatusOK {
			first = append(first, unit.FirstVerdict)
			second = append(second, unit.SecondVerdict)
			latest = append(latest, v.Value)
			models = append(models, v.Model)
			referenceModels = append(referenceModels, string(unit.Model))
			found.Mean += v.Value
			found.ReferenceMean += (unit.FirstVerdict + unit.SecondVerdict) / 2
			if v.Value != unit.FirstVerdict {
				found.Changed++
			}
		}
	}
	found.Units = len(latest)
	if found.Units < monitors.SmallestCanary/2 || 2*found.Units < len(set) {
		return found, fmt.Errorf("the judge gave a score to only %d of its units", found.Units)
	}
	names := func(models []string) results.Text {
		return results.Text(strings.Join(slices.Compact(slices.Sorted(slices.Values(models))), ", "))
	}
	found.Mean /= float64(found.Units)
	found.ReferenceMean /= float64(found.Units)
	found.PValue = stats.Drift(first, second, latest)
	found.Model = names(models)
	found.ReferenceModel = names(referenceModels)
	return found, nil
}

func describeCanary(c results.Canary) string {
	text := fmt.Sprintf("on the same %d units, %d verdicts of %s changed, and its mean went from %.3g to %.3g", c.Units, c.Changed, c.Evaluator, c.ReferenceMean, c.Mean)
	if c.Model != c.ReferenceModel {
		text += fmt.Sprintf("; the provider now answers with %s, not %s", cmp.Or(c.Model, "no name"), cmp.Or(c.ReferenceModel, "no name"))
	}
	return text
}

// judgeNote says, for an alert on a judge's scores, whether the judge itself was stable.
// It is empty for an evaluator with no canary.
func (x *run) judgeNote(ctx context.Context, evaluator string) (string, error) {
	if j := x.monitor.PreparedJudge(evaluator); j == nil || !j.Definition().Canary.On() {
		return "", nil
	}
	last, err := x.store.LastCanary(ctx, x.judgeVersion(evaluator))
	when := last.CheckedAt.Format("at 2006-01-02 15:04Z") // the note is stored, so "just now" would go stale
	switch {
	case errors.Is(err, results.ErrNotFound) || last.State == results.CanaryReference:
		return "It is too early for the judge's canary to say whether the judge is stable.", nil
	case err != nil:
		return "", err
	case last.State == results.CanaryMoved:
		return fmt.Sprintf("The judge itself has moved, so the agent may not have: %s (checked %s).", describeCanary(last), when), nil
	}
	return fmt.Sprintf("The judge was stable when its canary was checked, %s: %s.", when, describeCanary(last)), nil
}
