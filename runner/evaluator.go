package runner

import (
	"context"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/source"
)

// evaluator is a judge or a check, and what one run has seen of it.
type evaluator struct {
	*evaluators.Evaluator
	// check is nil for a judge.
	check *source.Check

	// found is true once the evaluator is known to have had a unit with its fields.
	found        bool
	missingField string
	total        struct {
		EvaluatorReport
		weight, valueSum, passedSum float64
	}
}

// coversAll tells whether the source evaluates every unit, and not only the sample.
func (e *evaluator) coversAll() bool { return e.check != nil && e.check.CoversAll() }

const confidence = 0.95

// interval is where the true mean of a bucket may lie.
func (e *evaluator) interval(s stats.Summary) (stats.Interval, bool) {
	if e.check != nil {
		return s.Interval(e.check.Bounds(), confidence)
	}
	return s.Interval(e.Scale.Bounds(), confidence)
}

// prepareEvaluators lists the judges first, in the order of their verdicts.
func (x *run) prepareEvaluators(ctx context.Context) error {
	if err := x.reader.Bind(ctx); err != nil {
		return err
	}
	x.evaluators = nil
	for _, e := range x.monitor.Evaluators {
		if e.Judge != nil {
			x.evaluators = append(x.evaluators, &evaluator{Evaluator: e})
		}
	}
	for _, c := range x.reader.Checks {
		x.evaluators = append(x.evaluators, &evaluator{Evaluator: c.Evaluator, check: c})
	}
	return nil
}
