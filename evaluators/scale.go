package evaluators

import (
	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// Scale describes an evaluator's values.
type Scale struct {
	// Min and Max are equal if the values have no bounds.
	Min, Max float64
	// Binary values are 1 for a pass and 0 for a failure.
	Binary bool
	// Undeclared values may or may not be Binary; their history tells.
	Undeclared bool
	// Worse is results.Down, results.Up, or empty if neither is.
	Worse string
}

// PassOrFail is the scale of a check with no value of its own.
var PassOrFail = Scale{Max: 1, Binary: true, Worse: results.Down}

func scaleOfJudge(scale judge.Scale) Scale {
	s := Scale{Min: scale.Min, Max: scale.Max, Worse: results.Down}
	s.Binary = scale.Min == 0 && scale.Max == 1 && len(scale.Levels()) == 2 && !scale.Fractional
	if scale.Minimize {
		s.Worse = results.Up
	}
	return s
}

func scaleOfCheck(c *monitors.Check) Scale {
	switch {
	case c.Type == "length" || c.Type == "words":
		return Scale{}
	case c.Type == "rouge" || c.Type == "bleu":
		return Scale{Max: 1, Worse: results.Down}
	case c.Type != "sql":
		return PassOrFail
	case c.Min != nil && c.Max == nil:
		return Scale{Worse: results.Down}
	case c.Min == nil && c.Max != nil:
		return Scale{Worse: results.Up}
	}
	return Scale{Undeclared: c.Min == nil}
}

// Bounds holds every value, or is nil if the values have none.
func (s Scale) Bounds() *stats.Interval {
	if s.Min == s.Max {
		return nil
	}
	return &stats.Interval{Low: s.Min, High: s.Max}
}
