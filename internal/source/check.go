package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/evaluators/check"
	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/sql/compile"
)

// Check is one of a monitor's checks, as one source can compute it.
type Check struct {
	*evaluators.Evaluator
	// InSQL is nil for a check that is computed in Go.
	InSQL *compile.Check
}

func newCheck(e *evaluators.Evaluator, query *compile.Query) *Check {
	c := &Check{Evaluator: e}
	for _, compiled := range query.Checks {
		if compiled.Name == e.Name {
			c.InSQL = compiled
		}
	}
	return c
}

// CoversAll tells whether the source evaluates every unit, and not only the sample.
func (c *Check) CoversAll() bool { return c.InSQL != nil && !c.InSQL.OnSample() }

// Bounds holds every value, or is nil. Only the source knows whether a user's SQL is a number or a boolean.
func (c *Check) Bounds() *stats.Interval {
	if c.InSQL != nil && !c.InSQL.Numeric {
		return evaluators.PassOrFail.Bounds()
	}
	return c.Scale.Bounds()
}

// Verdict gives the result for a unit in the form of a judge's. Its reasoning is not masked.
func (c *Check) Verdict(pick *compile.Pick, unit *trace.Unit) judge.Verdict {
	if c.InSQL == nil {
		result := c.InGo.Evaluate(unit)
		if !result.Applicable {
			return judge.Verdict{Status: results.StatusNotApplicable, MissingField: result.MissingField, Reasoning: result.Reason}
		}
		return judge.Verdict{Status: results.StatusOK, Value: result.Value, Score: result.Value, Passed: result.Passed, Reasoning: result.Reason}
	}
	result := pick.Checks[c.Name]
	switch {
	case result.Error != "":
		return judge.Verdict{Status: results.StatusError, Reasoning: result.Error}
	case !result.Applicable:
		return judge.Verdict{Status: results.StatusNotApplicable, MissingField: c.missingField()}
	case result.Passed:
		return judge.Verdict{Status: results.StatusOK, Value: result.Value, Score: 1, Passed: true}
	}
	return judge.Verdict{Status: results.StatusOK, Value: result.Value, Reasoning: failureReason(c.InSQL, result.Value)}
}

// missingField names the field that a unit lacked, if a check in SQL has no value for it.
// SQL that can choose to give NULL for a unit may have lacked none.
func (c *Check) missingField() string {
	fields := c.InSQL.Fields()
	mayChoose := slices.ContainsFunc(c.Check.SQL.Names(), func(word string) bool {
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
	case c.ReadsJSON():
		return check.NotJSONReason(c.Field, c.Keys)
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
