package rule

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/trace/rawjson"
)

// Frame runs rules on one set of variables.
type Frame struct {
	bound []binding // the variables; the last is the innermost
	named []binding
}

type binding struct {
	node  *Node
	value value
}

// value is text or JSON, a test's outcome in known, or an object.
type value struct {
	text   string
	known  bool
	object *rawjson.Object
}

func ofJSON(raw rawjson.Value) value { return value{text: string(raw), known: raw != ""} }
func ofText(text string) value       { return value{text: text, known: true} }
func (v value) json() rawjson.Value  { return rawjson.Value(v.text) }

// Reset forgets every value, so that the frame can be used again.
func (f *Frame) Reset() {
	f.bound = f.bound[:0]
	f.named = f.named[:0]
}

// SetJSON gives a variable its value.
func (f *Frame) SetJSON(variable JSON, raw rawjson.Value) { f.set(variable.Node, ofJSON(raw)) }

// SetText gives a variable its value.
func (f *Frame) SetText(variable Text, text string) { f.set(variable.Node, ofText(text)) }

// SetObject gives a named object, sparing the work of reading it.
func (f *Frame) SetObject(named Object, object *rawjson.Object) {
	f.named = append(f.named, binding{named.Node, value{object: object}})
}

func (f *Frame) set(variable *Node, v value) {
	f.bound = append(slices.DeleteFunc(f.bound, func(b binding) bool { return b.node == variable }), binding{variable, v})
}

// Text runs a rule; false is NULL.
func (f *Frame) Text(rule Text) (string, bool) {
	v := f.run(rule.Node)
	return v.text, v.known
}

// JSON runs a rule.
func (f *Frame) JSON(rule JSON) rawjson.Value { return f.run(rule.Node).json() }

// Test runs a rule.
func (f *Frame) Test(rule Test) bool { return f.run(rule.Node).known }

func (f *Frame) run(n *Node) value {
	switch n.Op {
	case OpLiteral:
		return ofText(n.Words[0])
	case OpVariable:
		for _, bound := range slices.Backward(f.bound) {
			if bound.node == n {
				return bound.value
			}
		}
		return value{}
	case OpNamed:
		for i := range f.named {
			if f.named[i].node == n {
				return f.named[i].value
			}
		}
		v := f.run(n.Args[0])
		f.named = append(f.named, binding{n, v})
		return v
	case OpMembers:
		return value{object: f.run(n.Args[0]).json().Object()}
	case OpMember:
		return ofJSON(f.run(n.Args[0]).object.Get(f.run(n.Args[1]).text))
	case OpFirst, OpAny:
		for _, arg := range n.Args {
			if v := f.run(arg); v.known {
				return v
			}
		}
		return value{}
	case OpAll:
		return value{known: !slices.ContainsFunc(n.Args, func(arg *Node) bool { return !f.run(arg).known })}
	case OpNot:
		return value{known: !f.run(n.Args[0]).known}
	case OpIf:
		if f.run(n.Args[0]).known {
			return f.run(n.Args[1])
		} else if len(n.Args) > 2 {
			return f.run(n.Args[2])
		}
		return value{}
	case OpConcat:
		joined := ofText("")
		for _, arg := range n.Args {
			v := f.run(arg)
			if !v.known {
				return value{}
			}
			joined.text += v.text
		}
		return joined
	case OpLast, OpJoin:
		return f.each(n)
	}
	if v := f.run(n.Args[0]); v.known {
		return apply(n, v)
	}
	return value{}
}

// apply runs an operation of one value, which is not NULL.
func apply(n *Node, v value) value {
	switch n.Op {
	case OpAt:
		return ofJSON(v.json().At(n.Words...))
	case OpText:
		return ofText(v.json().Text())
	case OpString:
		if v.json().IsString() {
			return ofText(v.json().Text())
		}
	case OpParse:
		return ofJSON(rawjson.Parse(v.text))
	case OpLower:
		return ofText(strings.ToLower(v.text))
	case OpLeft:
		return ofText(v.text[:min(len(v.text), len(n.Words[0]))])
	case OpNonEmpty:
		return value{text: v.text, known: v.text != ""}
	case OpLookup:
		for _, entry := range n.Args[1:] {
			if slices.Contains(entry.Words[1:], v.text) {
				return ofText(entry.Words[0])
			}
		}
	case OpExists:
		return value{known: true}
	case OpIn:
		return value{known: slices.Contains(n.Words, v.text)}
	}
	return value{}
}

func (f *Frame) each(n *Node) value {
	items := f.list(n.Args[0])
	of := func(item value) value {
		f.bound = append(f.bound, binding{n.Args[1], item})
		v := f.run(n.Args[2])
		f.bound = f.bound[:len(f.bound)-1]
		return v
	}
	if n.Op == OpLast || len(items) == 1 {
		for _, item := range slices.Backward(items) {
			if v := of(item); v.known {
				return v
			}
		}
		return value{}
	}
	var texts []string
	for _, item := range items {
		if v := of(item); v.known {
			texts = append(texts, v.text)
		}
	}
	return value{text: strings.Join(texts, n.Words[0]), known: texts != nil}
}

func (f *Frame) list(n *Node) (items []value) {
	source := f.run(n.Args[0])
	switch {
	case n.Op == OpIndexes:
		for _, index := range Indexes(source.object, f.run(n.Args[1]).text) {
			items = append(items, ofText(index))
		}
	case source.json().IsArray():
		for element := range source.json().Elements() {
			items = append(items, ofJSON(element))
		}
	case source.known:
		items = []value{source}
	}
	return items
}

// Indexes is Object.Indexes, in Go.
func Indexes(object *rawjson.Object, prefix string) []string {
	var numbers []int
	for i := range object.Members {
		if rest, found := strings.CutPrefix(object.Members[i].Key, prefix); found {
			digits, _, _ := strings.Cut(rest, ".")
			if number, err := strconv.Atoi(digits); err == nil {
				numbers = append(numbers, number)
			}
		}
	}
	slices.Sort(numbers)
	var indexes []string
	for _, number := range slices.Compact(numbers) {
		indexes = append(indexes, strconv.Itoa(number))
	}
	return indexes
}
