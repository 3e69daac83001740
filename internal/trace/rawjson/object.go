package rawjson

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Member is a key and its value.
type Member struct {
	Key   string
	Value Value
}

// Object is an object's members, at hand for many look-ups. Its zero value is empty.
type Object struct {
	Members []Member
	index   map[string]int // only once a search of Members would be slower
}

const indexFrom = 48

// Object lists the members of the value, if it is an object.
func (v Value) Object() *Object {
	o := new(Object)
	o.AddAll(v)
	return o
}

func (o *Object) find(key string) int {
	if o.index != nil {
		return o.index[key] - 1
	}
	for i := range o.Members {
		if o.Members[i].Key == key {
			return i
		}
	}
	return -1
}

// Get returns a key's value, or none.
func (o *Object) Get(key string) Value {
	if i := o.find(key); i >= 0 {
		return o.Members[i].Value
	}
	return ""
}

// Add adds a member, unless its value is none or the key is taken.
func (o *Object) Add(key string, value Value) {
	if value == "" || o.find(key) >= 0 {
		return
	}
	if o.Members == nil {
		o.Members = make([]Member, 0, 16)
	}
	o.Members = append(o.Members, Member{key, value})
	if o.index != nil {
		o.index[key] = len(o.Members)
	} else if len(o.Members) == indexFrom {
		o.index = make(map[string]int, 2*indexFrom)
		for i, member := range o.Members {
			o.index[member.Key] = i + 1
		}
	}
}

// Set is Add that replaces a key's value.
func (o *Object) Set(key string, value Value) {
	o.Add(key, value)
	o.Members[o.find(key)].Value = value
}

// AddAll adds each member of an object.
func (o *Object) AddAll(object Value) {
	for key, value := range object.Members() {
		o.Add(key, value)
	}
}

// Value writes the object as JSON.
func (o *Object) Value() Value {
	size := 2
	for _, member := range o.Members {
		size += len(member.Key) + len(member.Value) + len(`"":,`)
	}
	var out strings.Builder
	out.Grow(size)
	out.WriteByte('{')
	for i, member := range o.Members {
		if i > 0 {
			out.WriteByte(',')
		}
		if strings.ContainsFunc(member.Key, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
			out.WriteString(string(Quote(member.Key)))
		} else {
			out.WriteByte('"')
			out.WriteString(member.Key)
			out.WriteByte('"')
		}
		out.WriteByte(':')
		out.WriteString(string(member.Value))
	}
	out.WriteByte('}')
	return Value(out.String())
}

// Array writes values as an array.
func Array(values []Value) Value {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(cmp.Or(value, "null"))
	}
	return Value("[" + strings.Join(texts, ",") + "]")
}

// doubtful finds escapes that may be unfit to store, after those that are fit and could pass for them.
var doubtful = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|\\u0000|\\ud[89a-f]..`)
})

// Storable replaces the escapes that some warehouses refuse: NUL, and half a surrogate pair.
func (v Value) Storable() Value {
	if !slices.ContainsFunc([]string{`\u0000`, `\ud`, `\uD`}, func(escape string) bool { return strings.Contains(string(v), escape) }) {
		return v
	}
	return Value(doubtful().ReplaceAllStringFunc(string(v), func(escape string) string {
		if len(escape) == len(`\ufffd`) && escape[1] == 'u' {
			return `\ufffd`
		}
		return escape
	}))
}
