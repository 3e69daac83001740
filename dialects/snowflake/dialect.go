// Package snowflake speaks to Snowflake.
package snowflake

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/assay/assay/dialects"
)

// Dialect writes Snowflake's SQL. A Timestamp is a TIMESTAMP_NTZ that holds UTC.
type Dialect struct{ Schema string }

var types = map[dialects.Type]string{
	dialects.Text: "varchar", dialects.Integer: "bigint", dialects.Float: "double",
	dialects.Boolean: "boolean", dialects.Timestamp: "timestamp_ntz", dialects.JSON: "variant",
}

// Patterns have no escape for a character, so it stands for itself.
var patterns = dialects.PatternFlavor{
	Escape:       func(r rune) string { return string(r) },
	WordBoundary: `\b`, NoWordBoundary: `\B`,
}

const timeLayout = "2006-01-02 15:04:05.999999"

func (Dialect) Name() string                { return "snowflake" }
func (Dialect) Traits() dialects.Traits     { return dialects.Traits{Metered: true} }
func (Dialect) Ident(name string) string    { return dialects.Quote(name, `"`) }
func (Dialect) Type(t dialects.Type) string { return types[t] }

// Bytewise drops the text's collation, which the regular expression functions also refuse.
func (Dialect) Bytewise(text string) string { return "collate(" + text + ", '')" }

// escapes also spells out control characters, which would not survive being pasted.
var escapes = func() *strings.Replacer {
	pairs := []string{`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`}
	for control := rune(1); control < ' '; control++ {
		pairs = append(pairs, string(control), fmt.Sprintf(`\x%02x`, control))
	}
	return strings.NewReplacer(pairs...)
}()

func (Dialect) String(text string) string { return dialects.Quote(escapes.Replace(text), "'") }

func (Dialect) Time(instant time.Time) string {
	return "cast('" + instant.UTC().Format(timeLayout) + "' as timestamp_ntz)"
}

// ToTime goes through UTC, since a plain cast would drop an offset and keep the wall clock.
func (Dialect) ToTime(value string, from dialects.Type) string {
	if from != dialects.Timestamp {
		value = "cast(" + value + " as timestamp_tz)"
	}
	return "cast(convert_timezone('UTC', " + value + ") as timestamp_ntz(6))"
}

func (Dialect) AddTime(instant string, by time.Duration) string {
	return fmt.Sprintf("dateadd(second, %d, %s)", by/time.Second, instant)
}

// Bin does not divide, since a quotient of integers is rounded to six decimals.
func (d Dialect) Bin(instant string, width time.Duration, origin time.Time) string {
	return fmt.Sprintf("dateadd(second, -mod(datediff(second, %[1]s, %[2]s), %[3]d), date_trunc(second, %[2]s))", d.Time(origin), instant, width/time.Second)
}

func (Dialect) Millis(from, to string) string {
	return fmt.Sprintf("(cast(datediff(microsecond, %s, %s) as double) / 1000)", from, to)
}

func (Dialect) ToJSON(value string, from dialects.Type) string {
	if from == dialects.Text {
		return "try_parse_json(" + value + ", 'd')" // of a repeated key the last counts
	}
	return "to_variant(" + value + ")"
}

func (d Dialect) JSONText(json string, path []string) string {
	return "cast(" + d.get(json, path) + " as varchar)"
}

// HasKey relies on JSON's null being a value, unlike SQL's.
func (d Dialect) HasKey(json string, path []string) string {
	return "(" + d.get(json, path) + " is not null)"
}

// longestIndex is how many digits an array's index can have.
const longestIndex = 9

func (d Dialect) get(json string, path []string) string {
	for _, key := range path {
		switch member := fmt.Sprintf("get(%s, %s)", json, d.String(key)); {
		case key == "": // which GET refuses
			return "cast(null as variant)"
		case len(key) <= longestIndex && strings.Trim(key, "0123456789") == "":
			json = fmt.Sprintf("coalesce(get(%s, %s), %s)", json, key, member)
		default:
			json = member
		}
	}
	return json
}

// Snowflake's parser also takes single quotes, bare keys, NaN and spare commas.
// It is trusted for nesting alone; these patterns check each token and its neighbours.
const (
	jsonString = `"([^"\\` + "\x01-\x1f" + `]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"`
	jsonSpace  = "[ \t\n\r]*"
	jsonKey    = `""` + jsonSpace + ":" + jsonSpace
	jsonAtom   = `(""|-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][+-]?[0-9]+)?|true|false|null|\[` + jsonSpace + `\]|\{` + jsonSpace + `\})`
	// jsonMembers matches text whose strings were emptied, and that ends in a comma.
	jsonMembers = "(" + jsonSpace + "(" + jsonKey + `)?(\[` + jsonSpace + `|\{` + jsonSpace + jsonKey + ")*" +
		jsonAtom + "(" + jsonSpace + `(\]|\}))*` + jsonSpace + ",)+"
)

func (d Dialect) IsJSON(text string) string {
	tokens := fmt.Sprintf(`regexp_replace(%s, %s, '""') || ','`, d.Bytewise(text), d.String(jsonString))
	return fmt.Sprintf("case when %s is not null then regexp_like(%s, %s) when %s is not null then false end",
		d.ToJSON(text, dialects.Text), tokens, d.String(jsonMembers), text)
}

func (d Dialect) Number(text string) string {
	return fmt.Sprintf("case when regexp_like(%s, '%s') then try_to_double(%s) end", d.Bytewise(text), dialects.DecimalPattern, text)
}

// Contains spells out each letter's cases, since LOWER does not fold every letter as Go does.
func (d Dialect) Contains(text, needle string, caseSensitive bool) string {
	if caseSensitive {
		return fmt.Sprintf("contains(%s, %s)", d.Bytewise(text), d.String(needle))
	}
	return d.Matches(text, dialects.AnyCase(needle))
}

// Matches pads the pattern, since REGEXP_LIKE matches only the whole text.
func (d Dialect) Matches(text string, pattern *syntax.Regexp) string {
	return fmt.Sprintf("regexp_like(%s, %s, 's')", d.Bytewise(text), d.String(".*("+patterns.Write(pattern)+").*"))
}

func (d Dialect) Words(text string) string {
	return fmt.Sprintf("regexp_count(%s, %s)", d.Bytewise(text), d.String("[^ \t\n\v\f\r]+"))
}

// First uses MIN_BY or MAX_BY, which keep the value's type but take one key.
func (d Dialect) First(value string, order []dialects.Order) string {
	descending := order[len(order)-1].Descending
	parts := make([]string, len(order))
	for i, key := range order {
		parts[i] = d.sortable(key, key.Descending != descending)
	}
	aggregate := "min_by"
	if descending {
		aggregate = "max_by"
	}
	return fmt.Sprintf("%[1]s(%[2]s, case when %[2]s is not null then %[3]s end)", aggregate, value, strings.Join(parts, " || "))
}

// sortable writes a key as text that sorts as the key does, or in reverse, whatever follows it.
func (d Dialect) sortable(key dialects.Order, reversed bool) string {
	number := "cast(" + key.By + " as bigint)"
	switch key.Type {
	case dialects.Text:
		if reversed {
			return fmt.Sprintf("translate(hex_encode(%s), '0123456789ABCDEF', 'FEDCBA9876543210') || 'G'", d.Bytewise(key.By))
		}
		return d.Bytewise(key.By) + " || chr(1)"
	case dialects.Timestamp:
		number = "date_part(epoch_microsecond, " + key.By + ")"
	case dialects.Float:
		number = "cast((" + key.By + ") * 1000000000 as bigint)"
	default:
	}
	sign := "+"
	if reversed {
		sign = "-"
	}
	// Any 64-bit number added to this one leaves it twenty digits long.
	return fmt.Sprintf("cast(50000000000000000000 %s %s as varchar)", sign, number)
}

// Join is NULL for no texts, where LISTAGG is empty.
func (d Dialect) Join(text, separator string, order []dialects.Order) string {
	return fmt.Sprintf("case when count(%[1]s) > 0 then listagg(%[1]s, %[2]s) within group (order by %[3]s) end",
		text, d.String(separator), dialects.OrderBy(d, order))
}

func (Dialect) Hash(values []string) string { return "hash(" + strings.Join(values, ", ") + ")" }
