package monitors

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode fills a struct from a TOML file by its `toml` tags, and reports every
// unknown key and wrong type. Keys that the file lacks keep their values. It
// returns the file as UTF-8, and false if that is not TOML at all.
func Decode[T any](file []byte, into *T, at Place) (string, bool) {
	if len(file) > maxFileBytes {
		at.Errorf("%v", errTooLarge)
		return "", false
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if depthOf(text) > deepestTOML {
		err = fmt.Errorf("has tables or lists nested more than %d deep", deepestTOML)
	}
	var root map[string]any
	if err == nil {
		err = toml.Unmarshal(text, &root)
	}
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		at.Key(fmt.Sprintf("line %d", syntax.Position.Line)).Errorf("%s", explainSyntax(syntax, text))
		return "", false
	} else if err != nil {
		at.Errorf("%v", err)
		return "", false
	}
	Value{root}.Decode(into, at)
	return string(text), true
}

var quotedWord = regexp.MustCompile(`"[^"]{4,}"|'[^']{4,}'`)

// explainSyntax rewords the parser's complaints that name no cause, or quote a value, which may be a secret.
func explainSyntax(syntax toml.ParseError, text []byte) string {
	at := syntax.Position.Start
	switch message := syntax.Message; {
	case bytes.Contains(text[min(max(at-2, 0), len(text)):min(at+3, len(text))], []byte("\u00a0")):
		return "has a no-break space, as text from a web page may; type an ordinary one"
	case strings.HasPrefix(message, "expected value but found"):
		return "expected a value; text needs straight quotes around it"
	case strings.HasPrefix(message, "expected '.' or '='"):
		return "expected key = value, a [table] or a # comment"
	case strings.Contains(message, "control characters"):
		return "has a control character, or a line that ends in a bare carriage return; save the file as plain text"
	case strings.HasPrefix(message, "Key "):
		return message
	}
	return quotedWord.ReplaceAllString(syntax.Message, "the value")
}

// Value is a TOML value whose type is not settled yet. The library's own
// decoding stops at the first error, ignores the case of keys and gives wrong
// lines inside arrays of tables, so structs are filled from these instead.
type Value struct{ raw any }

// Decoder is a type that TOML can spell in more than one way.
type Decoder interface {
	DecodeTOML(value Value, at Place)
}

// DecodeTOML keeps the value to be decoded later.
func (v *Value) DecodeTOML(value Value, _ Place) { *v = value }

// Text returns the value if it is a string.
func (v Value) Text() (string, bool) {
	text, ok := v.raw.(string)
	return text, ok
}

// Number returns the value if it is an integer or a finite float.
func (v Value) Number() (float64, bool) {
	if integer, ok := v.raw.(int64); ok {
		return float64(integer), true
	}
	number, ok := v.raw.(float64)
	return number, ok && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// Table returns the value's keys if it is a table.
func (v Value) Table() (map[string]Value, bool) {
	raw, ok := v.raw.(map[string]any)
	table := make(map[string]Value, len(raw))
	for key, entry := range raw {
		table[key] = Value{entry}
	}
	return table, ok
}

// List returns the value's entries if it is an array.
func (v Value) List() ([]Value, bool) {
	array := reflect.ValueOf(v.raw)
	if array.Kind() != reflect.Slice {
		return nil, false
	}
	list := make([]Value, array.Len())
	for i := range list {
		list[i] = Value{array.Index(i).Interface()}
	}
	return list, true
}

// Decode fills what a pointer points to.
func (v Value) Decode(pointer any, at Place) {
	switch target := pointer.(type) {
	case Decoder:
		target.DecodeTOML(v, at)
	case encoding.TextUnmarshaler:
		if text, ok := v.Text(); !ok {
			v.mismatch("text in quotes", at)
		} else if err := target.UnmarshalText([]byte(text)); err != nil {
			at.Errorf("%v", err)
		}
	default:
		v.fill(reflect.ValueOf(pointer).Elem(), at)
	}
}

func (v Value) fill(target reflect.Value, at Place) {
	number, isNumber := v.Number()
	switch kind := target.Kind(); {
	case kind == reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		v.Decode(target.Interface(), at)
	case kind == reflect.Struct, kind == reflect.Map:
		v.fillTable(target, at)
	case kind == reflect.Slice:
		v.fillList(target, at)
	case target.CanFloat() && isNumber:
		target.SetFloat(number)
	case target.CanFloat():
		v.mismatch("a number, without quotes", at)
	case target.CanInt() && isNumber && number == math.Trunc(number) && math.Abs(number) <= 1<<53:
		target.SetInt(int64(number))
	case target.CanInt():
		v.mismatch("a whole number, without quotes", at)
	case reflect.ValueOf(v.raw).Kind() == kind:
		target.Set(reflect.ValueOf(v.raw).Convert(target.Type()))
	case kind == reflect.Bool:
		v.mismatch("true or false, without quotes", at)
	default:
		v.mismatch("text in quotes", at)
	}
}

func (v Value) fillList(target reflect.Value, at Place) {
	list, ok := v.List()
	if !ok {
		list = []Value{v} // one entry needs no brackets
	}
	target.Set(reflect.MakeSlice(target.Type(), len(list), len(list)))
	for i, entry := range list {
		entry.Decode(target.Index(i).Addr().Interface(), at.Index(i))
	}
}

func (v Value) fillTable(target reflect.Value, at Place) {
	table, ok := v.Table()
	if !ok {
		v.mismatch("a table", at)
		return
	}
	keys := slices.Sorted(maps.Keys(table))
	if target.Kind() == reflect.Map {
		for _, key := range keys {
			table[key].fillEntry(target, key, at.Key(key))
		}
		return
	}
	fields := taggedFields(target)
	for _, key := range keys {
		switch field, ok := fields[key]; {
		case ok:
			table[key].Decode(field.Addr().Interface(), at.Key(key))
		case at.full():
			return
		case at.path != "" && at.file != SettingsFile && taggedFields(reflect.ValueOf(&Monitor{}).Elem())[key].IsValid():
			at.Key(key).Errorf("unknown key %q here; if it is the monitor's, move it above the first [table], since a key belongs to the table before it", key)
		default:
			at.Key(key).Unknown("key", key, slices.Sorted(maps.Keys(fields)))
		}
	}
}

// fillEntry decodes over a map's entry, so that an environment can change one key of it.
func (v Value) fillEntry(target reflect.Value, key string, at Place) {
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	name := reflect.ValueOf(key).Convert(target.Type().Key())
	entry := reflect.New(target.Type().Elem())
	if earlier := target.MapIndex(name); earlier.IsValid() {
		entry.Elem().Set(earlier)
	}
	v.Decode(entry.Interface(), at)
	target.SetMapIndex(name, entry.Elem())
}

func taggedFields(table reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(table.Type()) {
		if key := field.Tag.Get("toml"); key != "" && key != "-" {
			fields[key] = table.FieldByIndex(field.Index)
		}
	}
	return fields
}

// mismatch never quotes the value, which may be a secret.
func (v Value) mismatch(want string, at Place) {
	got := "a date"
	switch v.raw.(type) {
	case string:
		got = "text"
	case int64, float64:
		got = fmt.Sprint(v.raw)
	case bool:
		got = "true or false"
	case map[string]any:
		got = "a table"
	case []any, []map[string]any:
		got = "a list"
	}
	at.Errorf("must be %s, not %s", want, got)
}
