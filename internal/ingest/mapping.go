package ingest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

// Mapping gives, for some of MappableFields, the column or the dotted path that
// holds it. An empty one says that the column of the field's name is not that field.
type Mapping map[string]string

// ParseMapping reads FIELD=COLUMN pairs, of which one argument may have several between commas.
func ParseMapping(arguments []string) (Mapping, error) {
	mapping := Mapping{}
	for _, argument := range arguments {
		pairs := strings.Split(argument, ",")
		if slices.ContainsFunc(pairs, func(pair string) bool { return !strings.Contains(pair, "=") }) {
			pairs = []string{argument} // the comma is in a column's name
		}
		for _, pair := range pairs {
			field, source, found := strings.Cut(pair, "=")
			if !found {
				return nil, fmt.Errorf("%q is not FIELD=COLUMN, as in output=answer", pair)
			}
			field = rows.Normalize(field)
			if !slices.Contains(MappableFields, field) {
				return nil, fmt.Errorf("unknown field %q (the field comes first, as in output=answer); %s", field, monitors.Suggest(field, MappableFields))
			}
			mapping[field] = strings.TrimSpace(source)
		}
	}
	return mapping, nil
}

// String is the mapping as flags, ready to paste.
func (m Mapping) String() string {
	var flags []string
	for _, field := range MappableFields {
		if source, found := m[field]; found {
			flags = append(flags, "--map "+ShellWord(field+"="+source))
		}
	}
	return strings.Join(flags, " ")
}

// ShellWord quotes text for a command line, if it needs it.
func ShellWord(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.=/:-") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// dotted respells the paths that have brackets, by how they were given.
func (m Mapping) dotted() map[string]string {
	respelled := map[string]string{}
	for _, source := range m {
		for _, spelled := range []string{source, strings.TrimPrefix(source, trace.AttributePrefix)} {
			path, err := trace.ParsePath(spelled)
			if err == nil && path.Dotted() != spelled {
				respelled[spelled] = path.Dotted()
			}
		}
	}
	return respelled
}

// takesTextFrom tells whether the input or the output is mapped to a part of a column.
func (m Mapping) takesTextFrom(column string) bool {
	return slices.ContainsFunc([]string{m["input"], m["output"]}, func(source string) bool {
		path, err := trace.ParsePath(source)
		return err == nil && len(path) > 1 && rows.Normalize(path[0].Key) == rows.Normalize(column)
	})
}

// find tries a source as it was given first, since a column's own name may have brackets.
func (d *decoder) find(row *rows.Row, source string) (rows.Value, bool) {
	value, found := follow(row, source)
	if !found && d.dotted[source] != "" {
		return follow(row, d.dotted[source])
	}
	return value, found
}

func (d *decoder) mapRow(c *columns) {
	for field, source := range d.Map {
		if value, found := d.find(c.row, source); found {
			d.mapTo(c, field, value)
			c.mapped = true
		}
	}
}

// mapAttributes maps what a recorded span's attributes hold, as in conversation_id=attributes.user.id.
func (d *decoder) mapAttributes(c *columns, attributes *rawjson.Object) {
	for field, source := range d.Map {
		if value, found := d.find(rows.FromMembers(attributes.Members), strings.TrimPrefix(source, trace.AttributePrefix)); found {
			d.mapTo(c, field, value)
		}
	}
}

func (d *decoder) mapTo(c *columns, field string, value rows.Value) {
	slot := slices.Index(MappableFields, field)
	c.fields[slot] = rows.Field{Name: d.Map[field], Value: value}
	c.has[slot] = true
	d.found[field] = true
}

// follow finds a column, or a path into one. A key on the way may have dots of its own.
func follow(row *rows.Row, path string) (rows.Value, bool) {
	if value, found := row.Lookup(path); found || path == "" {
		return value, found
	}
	for i, c := range path {
		if c != '.' {
			continue
		}
		document := row.Get(path[:i]).Document()
		for rest := path[i+1:]; document != ""; {
			if document.IsObject() {
				if value, found := follow(row.Inner(document), rest); found {
					return value, true
				}
				break
			}
			index, after, more := strings.Cut(rest, ".")
			document = element(document, index)
			if !more {
				return rows.ValueOf(document), document != ""
			}
			rest = after
		}
	}
	return rows.Value{}, false
}

// element is an array's value at an index, where -1 is the last.
func element(array rawjson.Value, index string) rawjson.Value {
	number, err := strconv.Atoi(index)
	if err != nil || number >= 0 {
		return array.At(index)
	}
	elements := slices.Collect(array.Elements())
	if -number > len(elements) {
		return ""
	}
	return elements[len(elements)+number]
}
