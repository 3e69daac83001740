// Package dialects is what Assay needs of a database engine, in two halves.
//
// The query half, Dialect and Source, only reads traces. It needs no schema,
// function, temporary table or transaction that writes. The store half,
// StoreDialect and Warehouse, adds what keeping Assay's own tables takes.
package dialects

import (
	"regexp/syntax"
	"time"
)

// Type is a column's type, as far as Assay tells types apart.
type Type int

// The types. Other is a source column of any further type.
const (
	Other Type = iota
	Text
	Integer // 64 bits
	Float   // 64 bits
	Boolean
	Timestamp // an instant, to the microsecond; one with no zone is UTC
	JSON      // the type that JSONText reads with no parsing that could fail
)

// Dialect writes the SQL of queries that differs between engines. A parameter is SQL
// unless its comment says otherwise. Each result is safe as an operand, and is
// NULL when the text or time given is NULL.
type Dialect interface {
	Documents

	Name() string
	Traits() Traits

	// Ident quotes a name, exactly as given.
	Ident(name string) string
	// String and Time write literals. Pass text through CleanText.
	String(text string) string
	Time(instant time.Time) string
	Type(Type) string

	// ToTime converts a time of any type or zone, or text, to a Timestamp.
	ToTime(value string, from Type) string
	// AddTime moves a Timestamp by whole seconds.
	AddTime(instant string, by time.Duration) string
	// Bin rounds a Timestamp that is not before origin down to origin plus a multiple of width.
	Bin(instant string, width time.Duration, origin time.Time) string
	// Millis is the Float number of milliseconds between two Timestamps.
	Millis(from, to string) string

	// ToJSON converts text or a structured value to JSON. Broken text is NULL, but see Traits.CannotTestJSON.
	ToJSON(value string, from Type) string
	// JSONText reads the value at a path of plain keys, where digits also index
	// an array; the path may be empty. A string loses its quotes, and JSON's null is NULL.
	JSONText(json string, path []string) string
	// IsJSON tells whether text is strict JSON.
	IsJSON(text string) string
	// HasKey tells whether JSON has a value, even null, at a path of plain keys.
	HasKey(json string, path []string) string

	// Number reads decimal text as a Float; any other text is NULL.
	Number(text string) string
	// Contains tells whether the plain string needle occurs in text.
	Contains(text, needle string, caseSensitive bool) string
	// Matches tells whether a pattern that ParsePattern accepted occurs in text.
	Matches(text string, pattern *syntax.Regexp) string
	// Words counts the words between ASCII whitespace (space, \t, \n, \v, \f, \r).
	Words(text string) string
	// Bytewise makes text sort and compare by its bytes, whatever the collation.
	Bytewise(text string) string
	// Hash is a whole number, never NULL, whose sum over rows changes when their values do.
	Hash(values []string) string

	// First is an aggregate: the first value that is not NULL, in the given order.
	First(value string, order []Order) string
	// Join is an aggregate: the texts that are not NULL, in the given order,
	// around the plain string separator.
	Join(text, separator string, order []Order) string
}

// FileReader is a Dialect whose sources can be local files.
type FileReader interface {
	// Files reads the files that a glob matches as one table.
	Files(glob string) (string, error)
}

// Order is one key of a sort. Its values are never NULL.
type Order struct {
	By         string
	Type       Type
	Descending bool
}

// Traits are the facts about an engine that change how it is read.
type Traits struct {
	// SingleProcess is true where only one process can be connected.
	SingleProcess bool
	// Metered is true where every statement keeps a billed warehouse awake.
	Metered bool
	// Sessionless is true where a pooler may swap a connection between two transactions, or the
	// server close it. No setting or temporary table can then outlast a transaction.
	Sessionless bool
	// CannotTestJSON is true where the only way to find out whether text is JSON is to parse it, which
	// fails if it is not. ToJSON may then fail on a broken array or object, and IsJSON must not be used.
	CannotTestJSON bool
	// BeginRead starts a transaction for one query, where a query needs settings.
	BeginRead string
	// BeginScan is BeginRead for the large joins and sorts of a monitor's statements.
	BeginScan string
	// Fence ends a subquery whose columns must be computed once, not at each use.
	Fence string
	// Rescanned marks a CTE to be computed again at each use, where that costs less than sorting its text.
	Rescanned string
}
