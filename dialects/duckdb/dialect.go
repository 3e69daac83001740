// Package duckdb keeps the warehouse in one local file.
package duckdb

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/assay/assay/dialects"
)

// Dialect writes DuckDB's SQL.
type Dialect struct{ Schema string }

var types = map[dialects.Type]string{
	dialects.Text: "varchar", dialects.Integer: "bigint", dialects.Float: "double",
	dialects.Boolean: "boolean", dialects.Timestamp: "timestamp", dialects.JSON: "json",
}

var patterns = dialects.PatternFlavor{
	Escape:       func(r rune) string { return fmt.Sprintf(`\x{%X}`, r) },
	WordBoundary: `\b`, NoWordBoundary: `\B`,
}

// lenientJSON finds, outside strings, what json_valid accepts and the standard does not.
const lenientJSON = `'^(?:[^"]|"(?:[^"\\]|\\.)*")*(?:,\s*[\]}]|(?i:nan|inf))'`

func (Dialect) Name() string { return "duckdb" }

func (Dialect) Traits() dialects.Traits {
	return dialects.Traits{SingleProcess: true, Rescanned: "not materialized"}
}

func (Dialect) Ident(name string) string    { return dialects.Quote(name, `"`) }
func (Dialect) String(text string) string   { return dialects.Quote(text, "'") }
func (Dialect) Type(t dialects.Type) string { return types[t] }
func (Dialect) Bytewise(text string) string { return text }

func (Dialect) Time(instant time.Time) string {
	return instant.UTC().Format("timestamp '2006-01-02 15:04:05.999999'")
}

func (Dialect) ToTime(value string, from dialects.Type) string {
	if from == dialects.Text {
		value = "cast(" + value + " as timestamptz)" // a plain cast would drop the offset
	}
	return "cast(" + value + " as timestamp)"
}

func (Dialect) AddTime(instant string, by time.Duration) string {
	return fmt.Sprintf("(%s + interval '%d seconds')", instant, by/time.Second)
}

func (d Dialect) Bin(instant string, width time.Duration, origin time.Time) string {
	if unit := map[time.Duration]string{time.Hour: "hour", 24 * time.Hour: "day"}[width]; unit != "" && origin.Truncate(width).Equal(origin) {
		return fmt.Sprintf("date_trunc('%s', %s)", unit, instant) // much faster
	}
	return fmt.Sprintf("time_bucket(interval '%d seconds', %s, %s)", width/time.Second, instant, d.Time(origin))
}

func (Dialect) Millis(from, to string) string {
	return fmt.Sprintf("((epoch_us(%s) - epoch_us(%s)) / 1000)", to, from)
}

func (Dialect) ToJSON(value string, _ dialects.Type) string {
	return "try_cast(" + value + " as json)"
}

func (d Dialect) JSONText(json string, path []string) string {
	return fmt.Sprintf("json_extract_string(%s, %s)", json, d.pointer(path))
}

func (d Dialect) HasKey(json string, path []string) string {
	return fmt.Sprintf("json_exists(%s, %s)", json, d.pointer(path))
}

// pointer writes a JSON Pointer, in which no character of a key is a wildcard.
func (d Dialect) pointer(path []string) string {
	var pointer strings.Builder
	for _, key := range path {
		pointer.WriteString("/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key))
	}
	return d.String(pointer.String())
}

func (Dialect) IsJSON(text string) string {
	return fmt.Sprintf("case when json_valid(%[1]s) then not regexp_matches(%[1]s, %[2]s) when %[1]s is not null then false end", text, lenientJSON)
}

func (Dialect) Number(text string) string {
	return fmt.Sprintf("case when regexp_matches(%[1]s, '%[2]s') then cast(%[1]s as double) end", text, dialects.DecimalPattern)
}

func (d Dialect) Contains(text, needle string, caseSensitive bool) string {
	if !caseSensitive && !dialects.IsASCII(needle) {
		return d.Matches(text, dialects.AnyCase(needle))
	}
	if !caseSensitive {
		// lower() is faster than a pattern, and for an ASCII word differs from it in two letters only.
		text, needle = dialects.InLowerCase(text, needle, dialects.Respelling{Letter: "i", From: "İ", To: "ı"}, dialects.LongS)
	}
	return fmt.Sprintf("contains(%s, %s)", text, d.String(needle))
}

func (d Dialect) Matches(text string, pattern *syntax.Regexp) string {
	return fmt.Sprintf("regexp_matches(%s, %s, 's')", text, d.String(patterns.Write(pattern)))
}

// longText is the size in bytes past which a text is not split into words. DuckDB works on 2,048 texts
// at once, and their copies and lists of words take fifteen times their size, outside memory_limit.
const longText = 4000

func (Dialect) Words(text string) string {
	split := "len(list_filter(string_split(" + dialects.WithPlainSpaces(text) + ", ' '), lambda word: word <> ''))"
	// Each word becomes one letter, and the spaces after the last become nothing.
	shrunk := fmt.Sprintf(`strlen(regexp_replace(regexp_replace(%s, '[\t-\r ]*[^\t-\r ]+', 'w', 'g'), '[\t-\r ]+', ''))`, text)
	return fmt.Sprintf("case when strlen(%s) > %d then %s else %s end", text, longText, shrunk, split)
}

func (d Dialect) First(value string, order []dialects.Order) string {
	return fmt.Sprintf("any_value(%s order by %s)", value, dialects.OrderBy(d, order))
}

func (d Dialect) Join(text, separator string, order []dialects.Order) string {
	return fmt.Sprintf("string_agg(%s, %s order by %s)", text, d.String(separator), dialects.OrderBy(d, order))
}

func (Dialect) Hash(values []string) string {
	// The outer hash matters: hash(a, b) is a plain XOR of its parts' mixes, which a sum could cancel.
	return "hash(hash(" + strings.Join(values, ", ") + "))"
}
