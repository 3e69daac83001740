package rows

import (
	"fmt"
	"strings"

	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/trace/rawjson"
)

// Row is a line of a table, or a JSON object.
type Row struct {
	Line   int // where it starts; in Parquet, its number
	Fields []Field
	format *format
}

// Field is a column of a row. Its name is as the file spells it.
type Field struct {
	Name  string
	Value Value
}

// format is what the rows of one file share.
type format struct {
	unit  string // of Row.Line
	dates string
	cells bool // values are a table's cells, not JSON
	// separator is that of the cells. After a semicolon, a comma is a decimal mark.
	separator rune
}

// Place names the row in a message, as in "line 3".
func (r *Row) Place() string { return fmt.Sprintf("%s %d", r.format.unit, r.Line) }

// Get finds a column, whatever its letter case and spacing. An absent one is NULL.
func (r *Row) Get(name string) Value {
	value, _ := r.Lookup(name)
	return value
}

// Lookup is Get, and tells whether the row has the column.
func (r *Row) Lookup(name string) (Value, bool) {
	for i := range r.Fields {
		if r.Fields[i].Name == name {
			return r.Fields[i].Value, true
		}
	}
	name = Normalize(name)
	for i := range r.Fields {
		if Normalize(r.Fields[i].Name) == name {
			return r.Fields[i].Value, true
		}
	}
	return Value{}, false
}

// Names lists the row's columns.
func (r *Row) Names() []string {
	names := make([]string, len(r.Fields))
	for i, field := range r.Fields {
		names[i] = field.Name
	}
	return names
}

// JSON writes the row as an object, without its NULLs.
func (r *Row) JSON() string {
	var object rawjson.Object
	for _, field := range r.Fields {
		object.Add(field.Name, field.Value.Raw())
	}
	return string(object.Value())
}

var plainJSON = &format{unit: "line"}

// FromJSON makes a row of an object.
func FromJSON(object rawjson.Value) *Row { return (&Row{Line: 1, format: plainJSON}).Inner(object) }

// FromMembers makes a row of an object's members.
func FromMembers(members []rawjson.Member) *Row {
	row := &Row{Line: 1, format: plainJSON, Fields: make([]Field, len(members))}
	for i, member := range members {
		row.Fields[i] = Field{member.Key, Value{string(member.Value), plainJSON}}
	}
	return row
}

// Inner makes a row of an object that lies within this one.
func (r *Row) Inner(object rawjson.Value) *Row {
	inner := &Row{Line: r.Line, format: r.format.ofJSON(), Fields: make([]Field, 0, 16)}
	for name, value := range object.Members() {
		inner.Fields = append(inner.Fields, Field{name, Value{string(value), inner.format}})
	}
	return inner
}

func (f *format) ofJSON() *format {
	if f == nil || !f.cells {
		return f
	}
	return &format{unit: f.unit, dates: f.dates}
}

// Value is a cell or a JSON value. An empty cell and JSON's null are NULL; JSON's "" is not.
type Value struct {
	text   string
	format *format
}

// IsNull tells whether there is no value.
func (v Value) IsNull() bool { return v.text == "" }

// IsCell tells whether the value is from a CSV file.
func (v Value) IsCell() bool { return v.format != nil && v.format.cells }

// Text is the value as text; an object or array is its JSON, and NULL is "".
func (v Value) Text() string {
	if v.IsCell() {
		return v.text
	}
	return rawjson.Value(v.text).Text()
}

// Raw is the value as JSON, in which a cell is a string.
func (v Value) Raw() rawjson.Value {
	if v.IsCell() && v.text != "" {
		return rawjson.Quote(v.text)
	}
	return rawjson.Value(v.text)
}

// JSON is Raw as text, with null for NULL.
func (v Value) JSON() string {
	if v.IsNull() {
		return "null"
	}
	return string(v.Raw())
}

// Document is the object or array that the value is, or that its text spells
// in JSON or as Python prints it, within MaxEntries. Otherwise it is none.
func (v Value) Document() rawjson.Value {
	if raw := rawjson.Value(v.text); !v.IsCell() && (raw.IsObject() || raw.IsArray()) {
		return raw
	}
	text := strings.TrimSpace(v.Text())
	if text == "" || text[0] != '{' && text[0] != '[' {
		return ""
	}
	document := rawjson.Parse(text)
	if document == "" {
		finite, _, _ := transform.String(new(nonFiniteAsNull), text) // it refuses nothing
		document = rawjson.Parse(finite)
	}
	if document == "" {
		document = rawjson.Parse(pythonToJSON(text))
	}
	if document.WiderThan(MaxEntries) {
		return ""
	}
	return document
}

// At follows a path into the value's Document.
func (v Value) At(path ...string) Value {
	return Value{string(v.Document().At(path...)), v.format.ofJSON()}
}

// ValueOf makes a value of JSON.
func ValueOf(raw rawjson.Value) Value { return Value{text: string(raw)} }
