package compile

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

var notInName = regexp.MustCompile(`[^a-z0-9_]+`)

// Column names a field in compiled SQL.
func Column(field string) string {
	key, isAttribute := strings.CutPrefix(field, trace.AttributePrefix)
	if !isAttribute {
		return field
	}
	name := notInName.ReplaceAllString(strings.ToLower(key), "_")
	name = name[:min(len(name), 40)]
	if name != key {
		name += fmt.Sprintf("_%.4x", sha256.Sum256([]byte(key)))
	}
	return "attr_" + name
}

func requireDialect(expression monitors.SQL, d dialects.Dialect, at monitors.Place) {
	if expression.For(d.Name()) == "" {
		at.Errorf("has no SQL for %s; add that key, or default", d.Name())
	}
}

// rewrite returns a user's SQL with each {{reference}} replaced, and without
// comments, which could swallow what follows.
func rewrite(expression monitors.SQL, d dialects.Dialect, replace func(reference string) string) string {
	var out strings.Builder
	for _, token := range monitors.Tokenize(expression.For(d.Name()), d.Name()) {
		switch token.Kind {
		case monitors.Reference:
			out.WriteString(replace(token.Name))
		case monitors.Comment:
			out.WriteString(" ")
		default:
			out.WriteString(dialects.CleanText(token.Text))
		}
	}
	return strings.TrimSpace(out.String())
}

func references(expression monitors.SQL, d dialects.Dialect) []string {
	var found []string
	rewrite(expression, d, func(reference string) string {
		found = append(found, reference)
		return ""
	})
	return found
}

// term is SQL over the fields of a span or a unit.
type term struct {
	SQL    string
	fields []string
	// description names, for a message, a term that the user wrote in SQL. It is empty for any other.
	description string
}

func fieldTerm(field string) term { return term{SQL: Column(field), fields: []string{field}} }

func isWritten(t term) bool { return t.description != "" }

// written lists the terms that the user wrote in SQL, and builtIn the rest.
func written(terms []term) []term {
	return slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return !isWritten(t) })
}

func builtIn(terms []term) []term { return slices.DeleteFunc(slices.Clone(terms), isWritten) }

// userTerm compiles a user's SQL over the fields of a monitor's units.
func (q *Query) userTerm(expression monitors.SQL, at monitors.Place) term {
	d := q.source.dialect
	requireDialect(expression, d, at)
	t := term{fields: q.monitor.FieldsIn(expression, d.Name())}
	t.SQL = operand(rewrite(expression, d, func(field string) string {
		q.monitor.CheckField(&field, at)
		return Column(field)
	}))
	return t
}

// textOf writes a field as text.
func textOf(d dialects.Dialect, field string) string {
	if fieldType(field) == dialects.Text {
		return Column(field)
	}
	return cast(d, Column(field), dialects.Text)
}

var bareName = regexp.MustCompile(`^\w+$`)

func operand(expression string) string {
	if bareName.MatchString(expression) {
		return expression
	}
	return "(" + expression + ")"
}

func as(expression, name string) string {
	if expression == name {
		return name
	}
	return expression + " as " + name
}

func cast(d dialects.Dialect, expression string, to dialects.Type) string {
	return "cast(" + expression + " as " + d.Type(to) + ")"
}

func all(conditions []string) string { return combine(conditions, " and ", "true") }

func anyOf(conditions []string) string { return combine(conditions, " or ", "false") }

func combine(conditions []string, operator, none string) string {
	switch len(conditions) {
	case 0:
		return none
	case 1:
		return conditions[0]
	}
	return "(" + strings.Join(conditions, operator) + ")"
}

// distinct joins lists of fields, keeping the first of each.
func distinct(lists ...[]string) []string {
	var fields []string
	for _, field := range slices.Concat(lists...) {
		if !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	return fields
}
