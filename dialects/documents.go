package dialects

// Documents is the SQL that reads trace conventions out of JSON, for spans that
// stay in a table. As in Dialect, a parameter is SQL unless its comment says
// otherwise. Where a result is JSON, JSON's own null is NULL.
type Documents interface {
	// JSONAt reads the JSON at a path of plain keys, where digits also index an array.
	JSONAt(json string, path []string) string
	// Element is the JSON at an index of an array, where -1 is the last. Any other value has no elements.
	Element(json string, index int) string
	// JSONString is a string's content, and NULL for any other value.
	JSONString(json string) string

	// Members readies an object for many look-ups. Any other value has no members.
	Members(json string) string
	// Member is the JSON under a key.
	Member(members, key string) string

	// Elements lists an array's values, or else the value alone. A list is fit only for Last and JoinEach.
	Elements(json string) string
	// Indexes lists in order each whole number N of the keys that read prefix, N, and then a dot or nothing.
	Indexes(members, prefix string) string
	// Last is the last value that is not NULL, of a Text or JSON that is worked out for each item of a list.
	Last(list, item, value string, of Type) string
	// JoinEach puts the plain string separator between the texts that are not NULL. With none, it is NULL.
	JoinEach(list, item, text, separator string) string

	// FromNanoseconds is the Timestamp of an Integer count since 1970.
	FromNanoseconds(count string) string
}
