// Package rawjson reads parts of JSON text where they lie. Numbers keep their
// digits, and a string is decoded only if it is asked for, which matters where
// most of a document is long text that is only passed on.
package rawjson

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is valid JSON with no space around it, or "" for none. Nothing here
// returns JSON's null: it reads as none.
type Value string

// Lenient accepts what producers write and parsers commonly read: a key given
// twice, and half of a surrogate pair where text was cut.
var Lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// Parse returns none unless text is JSON.
func Parse(text string) Value {
	text = strings.Trim(text, " \t\r\n")
	if text == "" || strings.IndexByte(`{["-0123456789tf`, text[0]) < 0 || !jsontext.Value(bytesOf(text)).IsValid(Lenient...) {
		return ""
	}
	return Value(text)
}

func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Quote writes text as a JSON string.
func Quote(text string) Value { return QuoteBytes(bytesOf(text)) }

// QuoteBytes is Quote for text that is not yet a string.
func QuoteBytes(text []byte) Value {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(text)/8+2), text) // broken UTF-8 is replaced
	return Value(unsafe.String(&quoted[0], len(quoted)))
}

// IsString tells whether the value is a string.
func (v Value) IsString() bool { return v != "" && v[0] == '"' }

// IsObject tells whether the value is an object.
func (v Value) IsObject() bool { return v != "" && v[0] == '{' }

// IsArray tells whether the value is an array.
func (v Value) IsArray() bool { return v != "" && v[0] == '[' }

// Text is a string's content, and any other value's spelling.
func (v Value) Text() string {
	if !v.IsString() {
		return string(v)
	}
	if strings.IndexByte(string(v), '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(v)), bytesOf(string(v))) // half a surrogate pair is replaced
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// Str is a string's content, and "" for any other value.
func (v Value) Str() string {
	if !v.IsString() {
		return ""
	}
	return v.Text()
}

// Float reads a number, or a string that holds one. Any other value is 0.
func (v Value) Float() float64 {
	number, _ := strconv.ParseFloat(v.Text(), 64)
	return number
}

// Int is Float without its fraction.
func (v Value) Int() int64 { return int64(v.Float()) }

// List is an array's values, or else the value alone, if there is one.
func (v Value) List() []Value {
	if v == "" || v.IsArray() {
		return slices.Collect(v.Elements())
	}
	return []Value{v}
}

// Decoded is the JSON that a string holds, or else the value itself.
func (v Value) Decoded() Value {
	if v.IsString() {
		if inner := Parse(v.Text()); inner != "" {
			return inner
		}
	}
	return v
}

// At follows keys, of which digits also index an array.
func (v Value) At(path ...string) Value {
	for _, key := range path {
		v, _ = v.child(key)
	}
	return v
}

// Has tells whether there is a value, even null, where At would look.
func (v Value) Has(path []string) bool {
	found := v != ""
	for _, key := range path {
		v, found = v.child(key)
	}
	return found
}

func (v Value) child(key string) (child Value, found bool) {
	for name, member := range v.Members() {
		if name == key {
			return member, true
		}
	}
	if !v.IsArray() {
		return "", false
	}
	index, err := strconv.ParseUint(key, 10, 31)
	if err != nil {
		return "", false
	}
	for element := range v.Elements() {
		if index == 0 {
			return element, true
		}
		index--
	}
	return "", false
}

// Members lists an object's keys and values.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		for key, rest := v[1:].next(); key != ""; key, rest = rest.next() {
			var member Value
			member, rest = rest.next()
			if !yield(key.Text(), member.orNone()) {
				return
			}
		}
	}
}

// Elements lists an array's values.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		for element, rest := v[1:].next(); element != "" && yield(element.orNone()); element, rest = rest.next() {
		}
	}
}

func (v Value) orNone() Value {
	if v == "null" {
		return ""
	}
	return v
}

// next cuts the first value from the inside of an object or array.
func (v Value) next() (first, rest Value) {
	start := 0
	for v[start] <= ' ' || v[start] == ',' || v[start] == ':' {
		start++
	}
	end := start
	switch v[start] {
	case '"':
		end = v.stringEnd(start)
	case '{', '[':
		end, _ = v.nestEnd(start)
	default:
		for v[end] > ' ' && v[end] != ',' && v[end] != '}' && v[end] != ']' {
			end++
		}
	}
	return v[start:end], v[end:]
}

func (v Value) stringEnd(start int) int {
	for i := start + 1; ; i++ {
		i += strings.IndexByte(string(v[i:]), '"')
		escapes := 0
		for v[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i + 1
		}
	}
}

func (v Value) nestEnd(start int) (end, deepest int) {
	for i, depth := start, 0; ; i++ {
		switch v[i] {
		case '"':
			i = v.stringEnd(i) - 1
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1, deepest
			}
		}
	}
}

// Depth is how many objects and arrays lie one inside another.
func (v Value) Depth() (depth int) {
	if v.IsObject() || v.IsArray() {
		_, depth = v.nestEnd(0)
	}
	return depth
}

// WiderThan tells whether any object or array in the value has more than so many entries.
func (v Value) WiderThan(entries int) bool {
	if len(v) <= 2*entries {
		return false
	}
	commas := []int{0} // of each that is open
	for i := 0; i < len(v); i++ {
		switch last := len(commas) - 1; v[i] {
		case '"':
			i = v.stringEnd(i) - 1
		case '{', '[':
			commas = append(commas, 0)
		case '}', ']':
			commas = commas[:last]
		case ',':
			commas[last]++
			if commas[last] >= entries {
				return true
			}
		}
	}
	return false
}
