package monitors

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Dialects names the warehouses that SQL can be written for.
var Dialects = []string{"duckdb", "postgres", "snowflake"}

const everyDialect = "default"

// SQL is a user's SQL, by dialect.
type SQL map[string]string

// DecodeTOML reads a string, or a table of strings by dialect.
func (s *SQL) DecodeTOML(value Value, at Place) {
	if text, ok := value.Text(); ok {
		*s = SQL{everyDialect: text}
		return
	}
	var byDialect map[string]string
	if _, ok := value.Table(); !ok {
		value.mismatch(`SQL in quotes, or a table such as { default = "…", snowflake = "…" }`, at)
		return
	}
	value.Decode(&byDialect, at)
	known := append([]string{everyDialect}, Dialects...)
	for _, name := range slices.Sorted(maps.Keys(byDialect)) {
		if !slices.Contains(known, name) {
			at.Key(name).Unknown("dialect", name, known)
		}
	}
	*s = byDialect
}

// For returns the SQL for a dialect, or nothing if none is given.
func (s SQL) For(dialect string) string { return cmp.Or(s[dialect], s[everyDialect]) }

// TokenKind is what a piece of a user's SQL is.
type TokenKind int

// The kinds of token.
const (
	Verbatim  TokenKind = iota // literals, operators and space
	Word                       // a name or keyword, perhaps quoted
	Reference                  // {{a.path}}; Name is the path
	Comment
	unclosed // the rest of the SQL, after a mark that is never closed; Name is the mark
)

// Token is a piece of a user's SQL. The Text of all tokens makes up the SQL.
type Token struct {
	Kind       TokenKind
	Text, Name string
}

// Only Snowflake and strings that start with E read a backslash as an escape.
var (
	standardTokens  = tokenPattern(`[eE]'(?:[^'\\]|\\.)*'|'[^']*'`)
	snowflakeTokens = tokenPattern(`'(?:[^'\\]|\\.)*'`)
)

// tokenPattern has one group: a mark that is never closed.
func tokenPattern(stringLiteral string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)` + stringLiteral + `|\$\$.*?\$\$|--[^\n]*|/\*.*?\*/|\{\{.*?\}\}|"[^"]*"|(['"]|\$\$|/\*|\{\{).*|[\pL_][\pL\pN_$]*|.`)
	})
}

// Tokenize splits SQL far enough to tell names and references from the same
// letters inside a string or comment.
func Tokenize(sql, dialect string) []Token {
	pattern := standardTokens
	if dialect == "snowflake" {
		pattern = snowflakeTokens
	}
	var tokens []Token
	for _, match := range pattern().FindAllStringSubmatch(sql, -1) {
		text := match[0]
		token := Token{Text: text}
		switch {
		case match[1] != "":
			token.Kind = unclosed
			token.Name = match[1]
		case strings.HasPrefix(text, "{{"):
			token.Kind = Reference
			token.Name = strings.TrimSpace(text[2 : len(text)-2])
		case strings.HasPrefix(text, "--"), strings.HasPrefix(text, "/*"):
			token.Kind = Comment
		case len(text) > 1 && text[0] == '"', plainWord.MatchString(text):
			token.Kind = Word
			token.Name = strings.ToLower(strings.Trim(text, `"`))
		}
		tokens = append(tokens, token)
	}
	return tokens
}

var plainWord = regexp.MustCompile(`^[\pL_][\pL\pN_$]*$`)

// validate reports SQL that could not stand inside parentheses, and passes each
// reference to check.
func (s SQL) validate(at Place, check func(reference string)) {
	if len(s) == 0 {
		at.Errorf("is required")
	}
	for _, dialect := range slices.Sorted(maps.Keys(s)) {
		text := strings.TrimRight(s[dialect], "; \t\r\n")
		s[dialect] = text
		if text == "" {
			at.Errorf("is empty")
		}
		depth := 0
		for _, token := range Tokenize(text, dialect) {
			switch {
			case token.Kind == Reference:
				check(token.Name)
			case token.Kind == unclosed:
				at.Errorf("has a %s that is never closed", token.Name)
			case token.Text == ";":
				at.Errorf("has a semicolon; give one expression or query")
			case token.Text == "(" && depth >= 0:
				depth++
			case token.Text == ")":
				depth--
			}
		}
		if depth != 0 {
			at.Errorf("has parentheses that do not match")
		}
	}
}

// validateOver checks an expression over the fields of a monitor's units.
func (s SQL) validateOver(m *Monitor, at Place) {
	s.validate(at, func(reference string) { m.CheckField(&reference, at) })
}

// FieldsIn lists the fields that SQL over a monitor's units reads, on a warehouse.
func (m *Monitor) FieldsIn(s SQL, dialect string) []string {
	var fields []string
	ignored := new(Problems).In(m.File) // validateOver reports them
	for _, token := range Tokenize(s.For(dialect), dialect) {
		name := token.Name
		isField := token.Kind == Word && slices.Contains(m.Fields(), name) || token.Kind == Reference && m.CheckField(&name, ignored)
		if isField {
			fields = append(fields, name)
		}
	}
	return fields
}

// Names lists the names in the SQL, among which are the fields that it reads.
func (s SQL) Names() []string {
	var names []string
	for dialect, text := range s {
		for _, token := range Tokenize(text, dialect) {
			if token.Kind == Word || token.Kind == Reference {
				names = append(names, token.Name)
			}
		}
	}
	return names
}
