// Package check holds the checks that the runner computes, on the sample.
package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

// Check is a json_schema, rouge, bleu or exact check, or a json_valid or json_keys
// check for a source that cannot compute it. It is safe for concurrent use.
type Check struct {
	kind, field string
	least       float64
	keys        []string
	schema      *jsonschema.Schema
	schemaText  string
}

// Result is a check's outcome for one unit. Value is from 0 to 1.
type Result struct {
	Applicable bool
	// MissingField is the NULL field that made the check not applicable.
	MissingField string
	Value        float64
	Passed       bool
	// Reason says why the check failed. It may quote the unit, so mask it.
	Reason string
}

// New prepares a check. It is fit to use only if no problem was reported.
func New(definition *monitors.Check, files fs.FS, at monitors.Place) *Check {
	c := &Check{kind: definition.Type, field: definition.Field, least: 1}
	switch c.kind {
	case "rouge", "bleu":
		c.least = *cmp.Or(definition.Min, new(0.5))
	case "exact":
		c.least = *cmp.Or(definition.Min, &c.least)
	case "json_valid", "json_keys":
		c.keys = definition.Keys
	default:
		var err error
		c.schema, c.schemaText, err = compileSchema(string(definition.Schema), files)
		if err != nil {
			at.Key("schema").Errorf("%v", err)
		}
	}
	return c
}

// Fields lists the unit fields that the check reads.
func (c *Check) Fields() []string {
	if strings.HasPrefix(c.kind, "json_") || c.field == "expected" {
		return []string{c.field}
	}
	return []string{c.field, "expected"}
}

// Fingerprint is a hash of all that decides the check's series.
func (c *Check) Fingerprint() string {
	return judge.Hash(c.kind, c.field, fmt.Sprint(c.least), c.schemaText)
}

// Evaluate checks one unit.
func (c *Check) Evaluate(u *trace.Unit) Result {
	for _, name := range c.Fields() {
		if _, ok := u.Field(name); !ok {
			return Result{MissingField: name}
		}
	}
	text, _ := u.Field(c.field)
	expected, _ := u.Field("expected")
	result := Result{Applicable: true}
	switch c.kind {
	case "rouge":
		result.Value = rougeL(words(text), words(expected))
		result.Reason = fmt.Sprintf("ROUGE-L is %.3f, below %v.", result.Value, c.least)
	case "bleu":
		result.Value = bleu(words(text), words(expected))
		result.Reason = fmt.Sprintf("BLEU is %.3f, below %v.", result.Value, c.least)
	case "exact":
		result.Reason = "It differs from the expected text."
		if strings.TrimSpace(text) == strings.TrimSpace(expected) {
			result.Value = 1
		}
	case "json_valid", "json_keys":
		result.Reason = NotJSONReason(c.field, c.keys)
		if json.Valid([]byte(text)) && hasKeys(rawjson.Parse(text), c.keys) {
			result.Value = 1
		}
	default:
		result.Reason = violation(c.schema, text)
		if result.Reason == "" {
			result.Value = 1
		}
	}
	result.Passed = result.Value >= c.least
	if result.Passed {
		result.Reason = ""
	}
	return result
}
