// Package evaluators says what each of a monitor's judges and checks reads, what its values mean, and which
// version its results carry. The packages below it do the work: judge, check, anomaly and stats.
package evaluators

import (
	"encoding/json"
	"fmt"
	"io/fs"

	"github.com/assay/assay/evaluators/check"
	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
)

// Evaluator is a judge or a check of one monitor.
type Evaluator struct {
	Name string
	// Fields are those of a unit that it reads. For a check in SQL, they may include names that are not fields.
	Fields []string
	Scale  Scale
	// Version identifies what its results mean. Results of two versions are never averaged.
	Version string

	// Judge is nil for a check, and Check for a judge.
	Judge *judge.Judge
	Check *monitors.Check
	// InGo computes a check from a unit's text. It is nil for one that only SQL can compute.
	InGo *check.Check
}

// OfJudge makes an evaluator with no version yet.
func OfJudge(j *judge.Judge) *Evaluator {
	return &Evaluator{Name: j.Name(), Fields: j.Fields(), Scale: scaleOfJudge(j.Scale()), Judge: j}
}

// OfCheck makes an evaluator with no version yet. It is fit to use only if no problem was reported.
func OfCheck(definition *monitors.Check, files fs.FS, at monitors.Place) *Evaluator {
	e := &Evaluator{Name: definition.Name, Scale: scaleOfCheck(definition), Check: definition}
	if !definition.InWarehouse() || definition.ReadsJSON() {
		e.InGo = check.New(definition, files, at)
		e.Fields = e.InGo.Fields()
		return e
	}
	e.Fields = append([]string{definition.Field}, definition.SQL.Names()...)
	return e
}

// fingerprint is a hash or a description of all in the evaluator's own definition that decides its results.
func (e *Evaluator) fingerprint() string {
	switch {
	case e.Judge != nil:
		return e.Judge.Fingerprint()
	case !e.Check.InWarehouse():
		return e.InGo.Fingerprint()
	}
	c := e.Check
	bounds, _ := json.Marshal([]*float64{c.Min, c.Max})
	return fmt.Sprintf("%q %q %s %q %q %q %t %q %t %q", c.Type, c.Field, bounds, c.Keys, c.Required, c.Forbidden,
		c.CaseSensitive, c.Pattern, c.Match == nil || *c.Match, c.SQL)
}
