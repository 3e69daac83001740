// Package rule is a small language for reading text out of JSON. A rule is
// written once, then run in Go on spans that are loaded and compiled to SQL for
// spans that stay in a table, so that both have the same fields.
//
// Any value can be NULL, and gives NULL to what is made of it. A test of NULL is false.
package rule

import (
	"maps"
	"slices"
)

// Node is one operation of a rule.
type Node struct {
	Op    Op
	Type  Type
	Args  []*Node
	Words []string
}

// Op is what a node does: that of the function of the same name.
type Op uint8

// The operations.
const (
	OpVariable Op = iota
	OpNamed
	OpLiteral
	OpAt
	OpMembers
	OpMember
	OpText
	OpString
	OpParse
	OpConcat
	OpLower
	OpLeft
	OpNonEmpty
	OpLookup
	OpFirst
	OpIf
	OpExists
	OpIn
	OpNot
	OpAll
	OpAny
	OpElements
	OpIndexes
	OpLast
	OpJoin
)

// Type is that of a node's value.
type Type uint8

// The types.
const (
	TypeJSON Type = iota
	TypeText
	TypeTest
	TypeObject
	TypeList
)

type (
	// JSON is any JSON value but null.
	JSON struct{ *Node }
	// Text is a string.
	Text struct{ *Node }
	// Test is true or false.
	Test struct{ *Node }
	// Object is a JSON object, made ready for many look-ups.
	Object struct{ *Node }
	// List is what Last and Join go through.
	List[T Value] struct {
		*Node
		item Type
	}
)

// Value is what a field or a list can hold.
type Value interface{ JSON | Text }

// Any is every type of rule but a list.
type Any interface{ JSON | Text | Test | Object }

func nodeOf[T Any](x T) *Node { return JSON(x).Node }

func nodesOf[T Any](xs []T) []*Node {
	nodes := make([]*Node, len(xs))
	for i, x := range xs {
		nodes[i] = nodeOf(x)
	}
	return nodes
}

func node(op Op, t Type, args ...*Node) *Node { return &Node{Op: op, Type: t, Args: args} }

func (n *Node) with(words ...string) *Node {
	n.Words = words
	return n
}

// JSONVariable is a value that is given from outside.
func JSONVariable(name string) JSON { return JSON{node(OpVariable, TypeJSON).with(name)} }

// TextVariable is text that is given from outside.
func TextVariable(name string) Text { return Text{node(OpVariable, TypeText).with(name)} }

// Named is worked out once, however many rules use it. It cannot use the item of a list.
func Named[T Any](name string, x T) T {
	return T(JSON{node(OpNamed, nodeOf(x).Type, nodeOf(x)).with(name)})
}

// Literal is constant text.
func Literal(text string) Text { return Text{node(OpLiteral, TypeText).with(text)} }

// At follows keys, of which digits also index an array.
func (j JSON) At(path ...string) JSON {
	if len(path) == 0 {
		return j
	}
	return JSON{node(OpAt, TypeJSON, j.Node).with(path...)}
}

// Members readies an object for look-ups; any other value has no members.
func (j JSON) Members() Object { return Object{node(OpMembers, TypeObject, j.Node)} }

// Member is the value of a key.
func (o Object) Member(key Text) JSON { return JSON{node(OpMember, TypeJSON, o.Node, key.Node)} }

// Get is Member for a constant key.
func (o Object) Get(key string) JSON { return o.Member(Literal(key)) }

// Text is a string's content, and any other value's spelling.
func (j JSON) Text() Text { return Text{node(OpText, TypeText, j.Node)} }

// IfString is a string's content, and NULL for any other value.
func (j JSON) IfString() Text { return Text{node(OpString, TypeText, j.Node)} }

// Parse is NULL unless the text is JSON.
func (t Text) Parse() JSON { return JSON{node(OpParse, TypeJSON, t.Node)} }

// Decoded is the JSON that a string holds, or else the value itself.
func (j JSON) Decoded() JSON { return First(j.IfString().Parse(), j) }

// Concat puts texts one after another.
func Concat(texts ...Text) Text { return Text{node(OpConcat, TypeText, nodesOf(texts)...)} }

// Lower is the text in lower case.
func (t Text) Lower() Text { return Text{node(OpLower, TypeText, t.Node)} }

// NonEmpty is NULL for empty text.
func (t Text) NonEmpty() Text { return Text{node(OpNonEmpty, TypeText, t.Node)} }

// Lookup is the key of the table that lists the text.
func (t Text) Lookup(table map[string][]string) Text {
	lookup := node(OpLookup, TypeText, t.Node)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		lookup.Args = append(lookup.Args, Literal(key).with(append([]string{key}, table[key]...)...))
	}
	return Text{lookup}
}

// First is the first value that is not NULL.
func First[T Value](xs ...T) T {
	if len(xs) == 1 {
		return xs[0]
	}
	nodes := nodesOf(xs)
	return T(JSON{node(OpFirst, nodes[0].Type, nodes...)})
}

// If is x where the test holds, and elsewhere the first of the others that is not NULL.
func If[T Value](test Test, x T, otherwise ...T) T {
	choice := node(OpIf, nodeOf(x).Type, test.Node, nodeOf(x))
	if len(otherwise) > 0 {
		choice.Args = append(choice.Args, nodeOf(First(otherwise...)))
	}
	return T(JSON{choice})
}

// Exists tells whether any of the values is not NULL.
func Exists[T Value](xs ...T) Test { return Test{node(OpExists, TypeTest, nodeOf(First(xs...)))} }

// In tells whether the text is one of the words.
func (t Text) In(words ...string) Test { return Test{node(OpIn, TypeTest, t.Node).with(words...)} }

// Starts tells whether the text starts with one of some ASCII prefixes of the same length.
func (t Text) Starts(prefixes ...string) Test {
	return Text{node(OpLeft, TypeText, t.Node).with(prefixes[0])}.In(prefixes...)
}

// Not is the opposite of a test.
func Not(test Test) Test { return Test{node(OpNot, TypeTest, test.Node)} }

// All tells whether every test holds.
func All(tests ...Test) Test { return Test{node(OpAll, TypeTest, nodesOf(tests)...)} }

// AnyOf tells whether some test holds.
func AnyOf(tests ...Test) Test { return Test{node(OpAny, TypeTest, nodesOf(tests)...)} }

// Elements lists an array's values. Any other value is a list of itself alone.
func (j JSON) Elements() List[JSON] { return List[JSON]{node(OpElements, TypeList, j.Node), TypeJSON} }

// Indexes lists in numeric order each N of the keys that read prefix, N, and then a dot or nothing.
func (o Object) Indexes(prefix Text) List[Text] {
	return List[Text]{node(OpIndexes, TypeList, o.Node, prefix.Node), TypeText}
}

func (l List[T]) each() T { return T(JSON{node(OpVariable, l.item).with("item")}) }

// Last is the last value that is not NULL, of those made from a list's items.
func Last[T, U Value](list List[T], of func(item T) U) U {
	item := list.each()
	value := nodeOf(of(item))
	return U(JSON{node(OpLast, value.Type, list.Node, nodeOf(item), value)})
}

// Join puts a separator between the texts made from a list's items, leaving out NULLs. With none, it is NULL.
func Join[T Value](list List[T], separator string, of func(item T) Text) Text {
	item := list.each()
	return Text{node(OpJoin, TypeText, list.Node, nodeOf(item), of(item).Node).with(separator)}
}
