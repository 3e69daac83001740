package compile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql"
)

// largestValue bounds a user's number. It leaves out NaN and infinity, which
// every warehouse sorts above it, and keeps a sum of squares finite.
const largestValue = "1e30"

// Check is a check that the warehouse computes.
type Check struct {
	*monitors.Check
	// Column holds the check's value: its number, or 1 for true and 0 for false.
	Column string
	// Numeric is false for a check that is only true or false.
	Numeric bool

	term    term
	dialect dialects.Dialect
	// fault is set, in one batch, if the check fails on some of its units.
	fault *Fault
}

func (q *Query) check(definition *monitors.Check, index int, at monitors.Place) *Check {
	d := q.source.dialect
	c := &Check{Check: definition, Column: fmt.Sprintf("check_%d", index), term: fieldTerm(definition.Field), dialect: d}
	text := textOf(d, c.Field)
	var tests []string
	switch c.Type {
	case "length":
		c.term.SQL = "length(" + text + ")"
		c.Numeric = true
	case "words":
		c.term.SQL = d.Words(text)
		c.Numeric = true
	case "json_valid":
		c.term.SQL = d.IsJSON(text)
	case "json_keys":
		for _, key := range c.Keys {
			var places []string
			for _, path := range trace.KeyPaths(key) {
				places = append(places, d.HasKey(d.ToJSON(text, dialects.Text), path))
			}
			tests = append(tests, anyOf(places))
		}
		c.term.SQL = fmt.Sprintf("case when %s then %s when %s is not null then false end", d.IsJSON(text), all(tests), text)
	case "keywords":
		for _, word := range c.Required {
			tests = append(tests, d.Contains(text, word, c.CaseSensitive))
		}
		for _, word := range c.Forbidden {
			tests = append(tests, "not "+d.Contains(text, word, c.CaseSensitive))
		}
		c.term.SQL = all(tests)
	case "regex":
		c.term.SQL = q.matches(text, c.Pattern, at.Key("pattern"))
		if !*c.Match {
			c.term.SQL = "not " + c.term.SQL
		}
	case "sql":
		c.term = q.userTerm(definition.SQL, at.Key("sql"))
		c.term.description = q.describeCheck(c)
		// A guess, for SQL that is printed with no connection; Query.Bind asks the warehouse.
		c.Numeric = c.Min != nil || c.Max != nil || monitors.IsNumberField(c.term.SQL)
	}
	return c
}

// SQL computes the check's value from a unit's fields.
func (c *Check) SQL() string {
	if c.Numeric {
		return cast(c.dialect, c.term.SQL, dialects.Float)
	}
	return "cast(" + c.term.SQL + " as integer)"
}

// ErrorSQL is empty unless the check fails on some units. It is NULL for the others.
func (c *Check) ErrorSQL() string {
	if c.fault == nil {
		return ""
	}
	return c.fault.reasonNumber()
}

// Kept selects Column, with NULL for a number that is not one.
func (c *Check) Kept() string {
	if c.Numeric && c.Type == "sql" {
		return fmt.Sprintf("case when abs(%[1]s) < %[2]s then %[1]s end as %[1]s", c.Column, largestValue)
	}
	return c.Column
}

// Passes tests Column; it is NULL where that is.
func (c *Check) Passes() string {
	var tests []string
	if !c.Numeric {
		tests = append(tests, c.Column+" = 1")
	}
	if c.Min != nil {
		tests = append(tests, c.Column+" >= "+sql.Number(*c.Min))
	}
	if c.Max != nil {
		tests = append(tests, c.Column+" <= "+sql.Number(*c.Max))
	}
	if len(tests) == 0 {
		tests = append(tests, c.Column+" = "+c.Column)
	}
	return "(" + strings.Join(tests, " and ") + ")"
}

// Fields lists the fields that the check reads.
func (c *Check) Fields() []string { return distinct(c.term.fields) }

// Bind asks the warehouse which sql checks are numbers and which are booleans.
func (q *Query) Bind(ctx context.Context, conn Connection) error {
	written := slices.DeleteFunc(slices.Clone(q.Checks), func(c *Check) bool { return c.Type != "sql" })
	if len(written) == 0 || q.describeChecks(ctx, conn, written) == nil {
		return nil
	}
	for _, c := range written {
		if err := q.describeChecks(ctx, conn, []*Check{c}); err != nil {
			return fmt.Errorf("%s: %w", q.describeCheck(c), err)
		}
	}
	return nil
}

func (q *Query) describeChecks(ctx context.Context, conn Connection, checks []*Check) error {
	probe := struct{ Checks, Fields []string }{}
	fields := []string{"span_id"}
	for _, c := range checks {
		probe.Checks = append(probe.Checks, as(c.term.SQL, c.Column))
		fields = distinct(fields, c.term.fields)
	}
	for _, field := range fields {
		probe.Fields = append(probe.Fields, as(cast(q.source.dialect, "null", fieldType(field)), Column(field)))
	}
	columns, err := conn.Describe(ctx, q.source.render("describe checks", probe))
	if err != nil {
		return err
	}
	for i, c := range checks {
		c.Numeric = columns[i].Type == dialects.Integer || columns[i].Type == dialects.Float
		if !c.Numeric && columns[i].Type != dialects.Boolean {
			return fmt.Errorf("gives neither a boolean nor a number; compare it with something, or write cast(… as %s)", q.source.dialect.Type(dialects.Float))
		}
		if !c.Numeric && (c.Min != nil || c.Max != nil) {
			return errors.New("gives a boolean, so min and max do not apply; remove them")
		}
	}
	return nil
}
