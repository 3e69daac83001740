package monitors

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/trace"
)

// Filter chooses units, by a field or by SQL.
type Filter struct {
	Field  string    `toml:"field"`
	Op     string    `toml:"op"`
	Values []Literal `toml:"value"`
	SQL    SQL       `toml:"sql"`
}

// Literal is a value that a field is compared with.
type Literal struct {
	Text     string // a number, boolean or time is spelled out
	IsNumber bool
}

// DecodeTOML reads any single value.
func (l *Literal) DecodeTOML(value Value, at Place) {
	_, l.IsNumber = value.Number()
	switch raw := value.raw.(type) {
	case string, bool, int64:
		l.Text = fmt.Sprint(raw)
	case float64:
		l.Text = strconv.FormatFloat(raw, 'f', -1, 64)
	case time.Time:
		l.Text = raw.Format(time.RFC3339Nano)
		if zone := raw.Location().String(); zone == "datetime-local" || zone == "date-local" {
			l.Text = raw.Format("2006-01-02T15:04:05.999999999")
		}
	default:
		value.mismatch("text, a number, true or false", at)
	}
}

func (f *Filter) validate(m *Monitor, at Place) {
	if f.SQL != nil {
		if f.Field != "" || f.Op != "" || f.Values != nil {
			at.Errorf("has both sql and field, op or value; split it into two filters")
		}
		f.SQL.validateOver(m, at.Key("sql"))
		return
	}
	if f.Op == "" && f.Values != nil {
		f.Op = "="
	}
	knownField := m.CheckField(&f.Field, at.Key("field"))
	if !at.Key("op").OneOf(&f.Op, "=", "!=", "<", "<=", ">", ">=", "in", "not_in", "contains", "matches", "is_null", "not_null") || !knownField {
		return
	}
	at = at.Key("value")
	switch {
	case f.Op == "is_null" || f.Op == "not_null":
		if f.Values != nil {
			at.Errorf("is not used with %s; remove it", f.Op)
		}
	case len(f.Values) == 0:
		at.Errorf("is required with %s", f.Op)
	case len(f.Values) > 1 && f.Op != "in" && f.Op != "not_in":
		at.Errorf("is a list, which %s does not take; use in or not_in", f.Op)
	case f.Op != "contains" && f.Op != "matches":
		for i := range f.Values {
			f.Values[i].fit(f.Field, m.Calendar.Zone, at)
		}
	}
}

// fit converts a value to its field's type.
func (l *Literal) fit(field string, zone *time.Location, at Place) {
	switch {
	case IsNumberField(field) && !l.IsNumber:
		at.Errorf("must be a number, without quotes, since %s is one", field)
	case IsTimeField(field):
		instant, err := bucket.ParseTime(l.Text, zone)
		if err != nil {
			at.Errorf("%v", err)
		}
		*l = Literal{Text: instant.UTC().Format(time.RFC3339Nano)}
	case field == "kind":
		at.OneOf(&l.Text, trace.Kinds...)
	case field == "status":
		at.OneOf(&l.Text, trace.StatusOK, trace.StatusError)
	case slices.Contains(trace.StoredFields, field) && !IsNumberField(field):
		l.IsNumber = false
	}
}

// Segment is one field or expression by which results are broken down.
type Segment struct {
	Name  string `toml:"name"`
	Field string `toml:"field"`
	SQL   SQL    `toml:"sql"`
}

// DecodeTOML reads a field's name, or a table.
func (s *Segment) DecodeTOML(value Value, at Place) {
	if field, ok := value.Text(); ok {
		s.Field = field
		return
	}
	type table Segment
	value.Decode((*table)(s), at)
}

func (s *Segment) validate(m *Monitor, at Place) string {
	switch {
	case s.SQL != nil && s.Field != "":
		at.Errorf("has both field and sql; keep one")
	case s.SQL != nil:
		checkName(s.Name, at.Key("name"))
		s.SQL.validateOver(m, at.Key("sql"))
	case m.CheckField(&s.Field, at) && s.Name == "":
		s.Name = s.Field
	}
	return s.Name
}
