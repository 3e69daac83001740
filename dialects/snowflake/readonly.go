package snowflake

import (
	"context"
	"database/sql"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/dialects"
)

// ReadOnly goes by the statement's words, since Snowflake has no read-only transaction.
func (w *warehouse) ReadOnly(ctx context.Context, statement string, read func(*sql.Rows) error) error {
	if err := checkReads(statement); err != nil {
		return err
	}
	return dialects.ReadWrite(ctx, w, statement, read)
}

// token matches a comment or a string, or captures a quoted name, a word or a sign that matters here.
var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)(?:--|//)[^\r\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)*'|\$\$.*?\$\$|("[^"]*"|[A-Za-z_][\w$]*|->>|[;.:()])`)
})

func wordsOf(statement string) []string {
	var words []string
	for _, match := range token().FindAllStringSubmatch(statement, -1) {
		if match[1] != "" {
			words = append(words, strings.ToLower(match[1]))
		}
	}
	return words
}

var (
	readingStatements = []string{"select", "with", "show", "describe", "desc", "explain"}
	// writingWords are reserved, so that no column has one as its name.
	writingWords = []string{"into", "update", "delete"}
	// readingTables may follow TABLE(. Any other name there may be that of a stored procedure.
	readingTables = []string{"flatten", "generator", "split_to_table", "strtok_split_to_table", "result_scan", "get_query_operator_stats"}
)

func checkReads(statement string) error {
	words := wordsOf(statement)
	starts := true
	previous := ""
	for i, word := range words {
		switch {
		case word == ";" || word == "->>":
			starts = true
		case word == "(":
		case starts && !slices.Contains(readingStatements, word):
			return dialects.ErrWrites
		case previous == "as" && word == "procedure": // WITH ... AS PROCEDURE ... CALL
			return dialects.ErrWrites
		case slices.Contains(writingWords, word) && previous != ":" && previous != ".": // after those, it is a key of a VARIANT
			return dialects.ErrWrites
		default:
			starts = false
		}
		if name := sideEffect(words[i:]); name != "" {
			return dialects.CallMayWrite(name)
		}
		previous = word
	}
	return nil
}

// sideEffect returns the name of the call that the words start with, if it may change something.
func sideEffect(words []string) string {
	name := strings.Trim(words[0], `"`)
	switch {
	case strings.HasPrefix(name, "system$") && name != "system$typeof", name == "nextval":
		return name
	case len(words) < 4 || words[1] != "(":
		return ""
	case name == "identifier" && words[2] == ")" && words[3] == "(": // a function that a string names
		return name
	case name == "table" && words[2] != ")":
		return unknownTable(words[2:])
	}
	return ""
}

// unknownTable returns the last part of the name that the words start with, unless it is known only to read.
func unknownTable(words []string) string {
	end := slices.Index(words, "(")
	if end < 1 {
		return ""
	}
	name := words[:end]
	isBuiltIn := len(name) == 1 && slices.Contains(readingTables, name[0])
	if isBuiltIn || slices.Contains(name, "information_schema") {
		return ""
	}
	return name[end-1]
}
