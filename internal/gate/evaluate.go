package gate

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

const caseAgent = "cases"

// caseTime is when every case is said to start. It is fixed, so that a prompt that shows it stays cached.
var caseTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// evaluation fills in the results of one run of a gate.
type evaluation struct {
	*Gate
	scratch source.Set
	// cases is the monitor over the cases in Scratch, with only the checks to apply.
	cases   *config.Monitor
	results *Results
	units   []*trace.Unit // in the order of the cases
	// whyNot says, by evaluator, why it did not apply to some case.
	whyNot   map[string]string
	failures []error
}

// prepare compiles the monitor over the scratch warehouse, which finds any mistake in its SQL.
func (g *Gate) prepare(ctx context.Context, results *Results) (*evaluation, error) {
	p := *g.Project
	settings := *g.Project.Settings
	settings.Agents = nil
	p.Settings = &settings
	e := &evaluation{
		Gate: g, scratch: source.Set{Project: &p, Warehouse: g.Scratch},
		results: results, units: make([]*trace.Unit, len(results.Cases)), whyNot: map[string]string{},
	}
	e.cases = g.Monitor.Only(g.Evaluators...).With(func(m *monitors.Monitor) {
		m.Agent = caseAgent
		m.Filters = nil
		m.Segments = nil
	})
	reader, err := e.scratch.Reader(ctx, e.cases)
	if err != nil {
		return nil, err
	}
	err = reader.Bind(ctx)
	for _, c := range reader.Query.Checks {
		e.whyNot[c.Name] = "it needs " + strings.Join(c.Fields(), ", ")
		if c.Numeric && c.Min == nil && c.Max == nil {
			results.unbounded = append(results.unbounded, c.Name)
		}
	}
	return e, err
}

// check runs the checks, and keeps each case as the judges will see it.
func (e *evaluation) check(ctx context.Context, cases []Case) error {
	_, err := e.Scratch.SaveSpans(ctx, func(yield func(*trace.Span, error) bool) {
		for i := range cases {
			if !yield(cases[i].span(caseAgent, strconv.Itoa(i), caseTime), nil) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	return e.scratch.Units(ctx, e.cases, source.Selection{}, func(found *source.Found) error {
		traceID, _, _ := strings.Cut(found.ID, "/")
		i, err := strconv.Atoi(traceID)
		if err != nil {
			return err
		}
		for _, name := range trace.TranscriptFields {
			if told := cases[i].fields[name]; told != "" {
				found.Fields[name] = told.Text()
			}
		}
		found.ID = cases[i].ID
		e.units[i] = found.Unit
		e.results.Cases[i].Input = e.excerpt(found.Fields["input"])
		e.results.Cases[i].Output = e.excerpt(found.Fields["output"])
		for name, verdict := range found.Checks {
			e.record(i, name, verdict)
		}
		return nil
	})
}

func (e *evaluation) record(i int, evaluator string, v judge.Verdict) {
	switch result := &e.results.Cases[i]; {
	case v.Status == judge.StatusOK:
		result.Outcomes[evaluator] = Outcome{Value: v.Value, Score: v.Score, Passed: v.Passed, Reason: e.Monitor.Masker.Mask(v.Reasoning)}
	case v.Status == judge.StatusError:
		e.failures = append(e.failures, fmt.Errorf("case %s: %s: %s", result.ID, evaluator, v.Reasoning))
	case v.MissingField != "":
		e.whyNot[evaluator] = "it needs " + v.MissingField
	}
}

func (e *evaluation) excerpt(text string) string {
	return prose.Brief(judge.Shorten(e.Monitor.Masker.Mask(text), 4*excerptBytes), excerptBytes)
}

// judge records each judge's verdict on each case.
func (e *evaluation) judge(ctx context.Context) (tally scoring.Tally, err error) {
	judges := e.Judges()
	if len(judges) == 0 {
		return tally, nil
	}
	done := 0
	record := func(i int, _ *trace.Unit, verdicts []judge.Verdict) error {
		for n, v := range verdicts {
			e.record(i, judges[n].Name(), v)
		}
		done++
		if e.Judged != nil {
			e.Judged(done, len(e.units))
		}
		return nil
	}
	err = e.WithCache(ctx, func(job scoring.Job) (err error) {
		job.Judges = judges
		tally, err = e.Scoring.Score(ctx, job, scoring.Each(e.units), record)
		return err
	})
	return tally, err
}
