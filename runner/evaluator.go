package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evaluators/check"
	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/sql/compile"
)

// evaluator is a judge or a check, in one run. Exactly one of judge, sqlCheck and goCheck is set.
type evaluator struct {
	name, version string
	judge         *judge.Judge
	sqlCheck      *compile.Check
	goCheck       *check.Check
	// bounds holds every value, if the values are bounded.
	bounds *stats.Interval

	// found is true once the evaluator is known to have had a unit with its fields.
	found        bool
	missingField string
	total        struct {
		EvaluatorReport
		weight, valueSum, passedSum float64
	}
}

// coversAll tells whether the warehouse evaluates every unit, and not only the sample.
func (e *evaluator) coversAll() bool { return e.sqlCheck != nil && !e.sqlCheck.OnSample() }

// prepareEvaluators lists the judges first, in the order of their verdicts.
func (r *Runner) prepareEvaluators(m *config.Monitor, query *compile.Query) []*evaluator {
	var evaluators []*evaluator
	for _, j := range m.PreparedJudges {
		scale := j.Scale()
		evaluators = append(evaluators, &evaluator{
			name: j.Name(), judge: j, bounds: &stats.Interval{Low: scale.Min, High: scale.Max},
		})
	}
	for _, c := range m.Checks {
		e := &evaluator{name: c.Name, goCheck: m.PreparedChecks[c.Name], bounds: &stats.Interval{High: 1}}
		if i := slices.IndexFunc(query.Checks, func(compiled *compile.Check) bool { return compiled.Name == c.Name }); i >= 0 {
			e.sqlCheck = query.Checks[i]
			if e.sqlCheck.Numeric {
				e.bounds = nil
			}
		}
		evaluators = append(evaluators, e)
	}
	for _, e := range evaluators {
		e.version = r.Version(m, e.name)
	}
	return evaluators
}

// check gives a check's result for a unit in the form of a judge's.
func (e *evaluator) check(pick *compile.Pick, unit *trace.Unit) judge.Verdict {
	if e.goCheck != nil {
		result := e.goCheck.Evaluate(unit)
		if !result.Applicable {
			return judge.Verdict{Status: results.StatusNotApplicable, MissingField: result.MissingField, Reasoning: result.Reason}
		}
		return judge.Verdict{Status: results.StatusOK, Value: result.Value, Score: result.Value, Passed: result.Passed, Reasoning: result.Reason}
	}
	result := pick.Checks[e.name]
	switch {
	case result.Error != "":
		return judge.Verdict{Status: results.StatusError, Reasoning: result.Error}
	case !result.Applicable:
		return judge.Verdict{Status: results.StatusNotApplicable, MissingField: e.missingFieldOfSQL()}
	case result.Passed:
		return judge.Verdict{Status: results.StatusOK, Value: result.Value, Score: 1, Passed: true}
	}
	return judge.Verdict{Status: results.StatusOK, Value: result.Value, Reasoning: failureReason(e.sqlCheck, result.Value)}
}

// missingFieldOfSQL names the field that a unit lacked, if a check in the warehouse has no value for it.
// SQL that can choose to give NULL for a unit may have lacked none.
func (e *evaluator) missingFieldOfSQL() string {
	fields := e.sqlCheck.Fields()
	mayChoose := slices.ContainsFunc(namesIn(e.sqlCheck.Check.SQL), func(word string) bool {
		return slices.Contains([]string{"case", "if", "iff", "nullif", "null"}, word)
	})
	if len(fields) == 0 || mayChoose {
		return ""
	}
	return fields[0]
}

func failureReason(c *compile.Check, value float64) string {
	switch {
	case c.Numeric:
		amount := fmt.Sprintf("%v%s", value, map[string]string{"length": " characters", "words": " words"}[c.Type])
		if c.Min != nil && value < *c.Min {
			return fmt.Sprintf("%s, below the minimum of %v", amount, *c.Min)
		}
		return fmt.Sprintf("%s, above the maximum of %v", amount, *c.Max)
	case c.Type == "json_valid":
		return c.Field + " is not valid JSON"
	case c.Type == "json_keys":
		return fmt.Sprintf("%s is not JSON with the keys %q", c.Field, c.Keys)
	case c.Type == "keywords":
		var faults []string
		if len(c.Required) > 0 {
			faults = append(faults, fmt.Sprintf("lacks one of %q", c.Required))
		}
		if len(c.Forbidden) > 0 {
			faults = append(faults, fmt.Sprintf("contains one of %q", c.Forbidden))
		}
		return c.Field + " " + strings.Join(faults, " or ")
	case c.Type == "regex" && *c.Match:
		return fmt.Sprintf("%s does not match %s", c.Field, c.Pattern)
	case c.Type == "regex":
		return fmt.Sprintf("%s matches %s", c.Field, c.Pattern)
	}
	return "the SQL is false"
}
