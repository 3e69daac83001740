package compile

import (
	"fmt"
	"strings"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/monitors"
)

// exactDigits is how many digits of a number a Float is sure to keep.
const exactDigits = 15

func (q *Query) filter(f monitors.Filter, at monitors.Place) term {
	if f.SQL != nil {
		return q.userTerm(f.SQL, at.Key("sql"))
	}
	d := q.source.dialect
	t := fieldTerm(f.Field)
	switch f.Op {
	case "is_null":
		t.SQL += " is null"
	case "not_null":
		t.SQL += " is not null"
	case "contains":
		t.SQL = d.Contains(textOf(d, f.Field), f.Values[0].Text, true)
	case "matches":
		t.SQL = q.matches(textOf(d, f.Field), f.Values[0].Text, at.Key("value"))
	case "=", "in":
		t.SQL = oneOf(d, f)
	case "!=", "not_in":
		// Unlike in SQL, a missing value differs from every value.
		t.SQL = fmt.Sprintf("not coalesce(%s, false)", oneOf(d, f))
	default:
		left, right, isText := operands(d, f.Field, f.Values[0])
		if isText {
			left = d.Bytewise(left)
		}
		t.SQL = left + " " + f.Op + " " + right
	}
	return t
}

// inTurn tests that all filters hold, and is none if there are none. A filter in SQL is computed
// only on rows that pass the others before it, since it may fail on the rest, and AND promises no order.
func inTurn(filters []term, none string) string {
	var tests []string
	for _, t := range builtIn(filters) {
		tests = append(tests, t.SQL)
	}
	for _, t := range written(filters) {
		if len(tests) > 0 {
			t.SQL = fmt.Sprintf("case when %s then case when %s then true end end", all(tests), t.SQL)
		}
		tests = []string{t.SQL}
	}
	return combine(tests, " and ", none)
}

func (q *Query) matches(text, pattern string, at monitors.Place) string {
	parsed, err := dialects.ParsePattern(pattern)
	if err != nil {
		at.Errorf("%v", err)
		return ""
	}
	return q.source.dialect.Matches(text, parsed)
}

// oneOf tests a field against a list, in which text and numbers may be mixed.
func oneOf(d dialects.Dialect, f monitors.Filter) string {
	var lefts, tests []string
	rights := map[string][]string{}
	for _, literal := range f.Values {
		// A long number among attributes is an id, which a Float would round.
		literal.IsNumber = literal.IsNumber && (len(literal.Text) <= exactDigits || strings.Contains(literal.Text, "."))
		left, right, _ := operands(d, f.Field, literal)
		lefts = distinct(lefts, []string{left})
		rights[left] = append(rights[left], right)
	}
	for _, left := range lefts {
		if len(rights[left]) == 1 {
			tests = append(tests, left+" = "+rights[left][0])
		} else {
			tests = append(tests, left+" in ("+strings.Join(rights[left], ", ")+")")
		}
	}
	return anyOf(tests)
}

func operands(d dialects.Dialect, field string, literal monitors.Literal) (left, right string, isText bool) {
	switch {
	case monitors.IsTimeField(field):
		instant, _ := time.Parse(time.RFC3339Nano, literal.Text)
		return field, d.Time(instant), false
	case monitors.IsNumberField(field):
		return field, literal.Text, false
	case literal.IsNumber:
		return d.Number(textOf(d, field)), literal.Text, false
	}
	return textOf(d, field), d.String(literal.Text), true
}
