// Package gate holds a change to an agent to a monitor's judges and checks, before release.
package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

// Gate is one monitor's evaluators, and what cases must reach on them.
type Gate struct {
	Project *config.Project
	Monitor *config.Monitor
	// Evaluators names those of the monitor to apply.
	Evaluators []string
	Limits     Limits
	Baseline   *Results // may be nil
	// Trial has no Agent when the cases hold their own outputs.
	Trial Trial

	// Scratch is an empty warehouse, in which the checks run as they do in production.
	Scratch *store.Store
	// WithCache calls its function with a job on the store whose log keeps verdicts from one gate to the next.
	WithCache func(context.Context, func(scoring.Job) error) error
	Scoring   *scoring.Engine
	// Judged, if set, is told how many cases have been judged.
	Judged func(done, total int)
}

// Run decides on the cases. The report is never nil; with an error, it is Broken.
func (g *Gate) Run(ctx context.Context, cases []Case) (*Report, error) {
	report := &Report{Monitor: g.Monitor.Name, Status: Broken, Cases: len(cases), Evaluators: []Evaluator{}, Worse: []CaseChange{}, Failing: []CaseChange{}}
	results, tally, err := g.evaluate(ctx, cases)
	if err == nil {
		report = decide(results, g.Baseline, g.Evaluators, g.Limits)
	} else {
		report.Error = g.Project.Mask(err.Error())
	}
	report.JudgeCalls = tally.Calls
	report.CacheHits = tally.CacheHits
	report.CostUSD = tally.CostUSD
	return report, err
}

// evaluate finds all that it can wrong before the agent or a judge is paid.
func (g *Gate) evaluate(ctx context.Context, cases []Case) (*Results, scoring.Tally, error) {
	results := &Results{Format: resultsFormat, Monitor: g.Monitor.Name, Versions: g.versions()}
	for _, c := range cases {
		results.Cases = append(results.Cases, CaseResult{ID: c.ID, Digest: c.digest, Outcomes: map[string]Outcome{}})
	}
	if err := g.ready(cases, results); err != nil {
		return nil, scoring.Tally{}, err
	}
	e, err := g.prepare(ctx, results)
	if err == nil && g.Trial.Agent != nil {
		err = g.Trial.answer(ctx, cases)
		if err == nil && !slices.ContainsFunc(cases, func(c Case) bool { return c.fields["output"].Text() != "" }) {
			err = errors.New("the agent answered every case with nothing; a command must print its answer on stdout")
		}
	}
	if err == nil {
		err = e.check(ctx, cases)
	}
	if err != nil {
		return nil, scoring.Tally{}, err
	}
	tally, err := e.judge(ctx)
	if err == nil {
		err = cmp.Or(e.noneFailed(), e.allApplied())
	}
	return results, tally, err
}

func (g *Gate) ready(cases []Case, results *Results) error {
	var problems monitors.Problems
	for _, name := range slices.Concat(g.Evaluators, g.Limits.named()) {
		if known := g.Monitor.EvaluatorNames(); !slices.Contains(known, name) {
			problems.In(g.Monitor.File).Unknown("evaluator", name, known)
		} else if !slices.Contains(g.Evaluators, name) {
			problems.In(g.Monitor.File).Errorf("%q has a limit, but is not among the evaluators to apply", name)
		}
	}
	asked := slices.ContainsFunc(cases, func(c Case) bool { return c.fields["input"] != "" || c.fields["conversation"] != "" })
	for _, j := range g.Judges() {
		// A floor of 0.8 on a scale of 1 to 5 would pass any agent.
		for _, limits := range []map[string]float64{g.Limits.MinMean, g.Limits.MaxMean} {
			if limit, set := limits[j.Name()]; set && (limit < j.Scale().Min || limit > j.Scale().Max) {
				problems.In(g.Monitor.File).Errorf("the limit %g is off the scale of %s, which is %g to %g; --min-pass-rate takes a share", limit, j.Name(), j.Scale().Min, j.Scale().Max)
			}
		}
		if !asked && slices.Contains(j.Fields(), "conversation") {
			problems.In(g.Monitor.File).Errorf("%s reads the conversation, but no case has an input; give that name to the column of questions", j.Name())
		}
	}
	if len(problems) == 0 && g.Baseline != nil {
		if err := results.comparableWith(g.Baseline, g.Evaluators); err != nil {
			problems.In(g.Baseline.file).Errorf("%v", err)
		}
	}
	err := problems.Err()
	for _, j := range g.Judges() {
		if err == nil {
			err = j.Ready(g.Project.Settings)
		}
	}
	return err
}

// Judges lists the judges to apply.
func (g *Gate) Judges() []*judge.Judge {
	return slices.DeleteFunc(slices.Clone(g.Monitor.PreparedJudges()), func(j *judge.Judge) bool { return !slices.Contains(g.Evaluators, j.Name()) })
}

func (g *Gate) checks() []monitors.Check {
	return slices.DeleteFunc(slices.Clone(g.Monitor.Checks), func(c monitors.Check) bool { return !slices.Contains(g.Evaluators, c.Name) })
}

// versions leaves out the monitor's filters and sample, which choose no case.
func (g *Gate) versions() map[string]string {
	versions := map[string]string{}
	for _, j := range g.Judges() {
		versions[j.Name()] = judge.Hash(j.Fingerprint())[:12]
	}
	for _, c := range g.checks() {
		c.On = ""
		definition, _ := json.Marshal(c) // plain data cannot fail
		if !c.InWarehouse() {
			definition = []byte(g.Monitor.Evaluator(c.Name).InGo.Fingerprint())
		}
		versions[c.Name] = judge.Hash(string(definition))[:12]
	}
	return versions
}

// noneFailed refuses to pass if a judge or check failed on any case: the mean
// of the rest could hide the very cases that got worse.
func (e *evaluation) noneFailed() error {
	if len(e.failures) == 0 {
		return nil
	}
	shown := e.failures[:min(len(e.failures), mostFailures)]
	return fmt.Errorf("%d of the verdicts failed; those that did not are kept for the next try:\n%w", len(e.failures), errors.Join(shown...))
}

// allApplied refuses to pass on an evaluator that looked at nothing.
func (e *evaluation) allApplied() error {
	var failures []error
	for _, name := range e.Evaluators {
		if e.results.averages(name).Scored == 0 {
			failures = append(failures, fmt.Errorf("%s applied to no case: %s; add that to the cases or to the agent's reply, or name the other evaluators with --evaluator", name, cmp.Or(e.whyNot[name], "it needs what its question is about")))
		}
	}
	return errors.Join(failures...)
}
