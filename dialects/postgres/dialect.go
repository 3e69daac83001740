// Package postgres speaks to Postgres 14 or later.
package postgres

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/assay/assay/dialects"
)

// Dialect writes Postgres's SQL.
type Dialect struct {
	// Schema holds the function that Prepare creates. It is empty for a source, which has none.
	Schema string
	// before16 is true of a source that lacks pg_input_is_valid.
	before16 bool
}

var types = map[dialects.Type]string{
	dialects.Text: "text", dialects.Integer: "bigint", dialects.Float: "double precision",
	dialects.Boolean: "boolean", dialects.Timestamp: "timestamptz", dialects.JSON: "jsonb",
}

// Under the C collation, \y knows only ASCII letters, as Go's \b does.
var patterns = dialects.PatternFlavor{
	Escape: func(r rune) string {
		if r > 0xFFFF {
			return fmt.Sprintf(`\U%08X`, r)
		}
		return fmt.Sprintf(`\u%04X`, r)
	},
	WordBoundary: `\y`, NoWordBoundary: `\Y`,
}

func (Dialect) Name() string { return "postgres" }

// Settings last for one transaction, since behind a pooler a session is shared with other clients.
const (
	// Compiling a plan with long expressions can take far longer than running it.
	withoutJIT = "set local jit = off"
	// A query waits only for a lock such as ALTER TABLE takes. A write has no such limit, since it may
	// wait its turn behind a long load. A limit that the user has set stays.
	limitLockWait = "select set_config('lock_timeout', '20s', true) where current_setting('lock_timeout') = '0'"
)

// The planner takes new rows, and joins on several keys, for one row. A nested loop over them is quadratic.
// A merge join may read all of history, through an index on the trace's id.
const forScans = "set local enable_nestloop = off; set local enable_mergejoin = off; set local work_mem = '64MB'"

func (d Dialect) Traits() dialects.Traits {
	begin := "begin"
	if d.Schema == "" {
		begin = "begin read only"
	}
	// The rows may be going to a slow reader, such as a pager.
	begin += "; set local idle_in_transaction_session_timeout = '1h'; " + withoutJIT + "; " + limitLockWait
	return dialects.Traits{
		Sessionless:    true,
		CannotTestJSON: d.before16,
		BeginRead:      begin,
		BeginScan:      begin + "; " + forScans,
		Fence:          "offset 0",
	}
}

func (Dialect) Ident(name string) string    { return dialects.Quote(name, `"`) }
func (Dialect) Type(t dialects.Type) string { return types[t] }
func (Dialect) Bytewise(text string) string { return "(" + text + ` collate "C")` }

// String means the same whatever standard_conforming_strings is set to.
func (Dialect) String(text string) string {
	if strings.Contains(text, `\`) {
		return "E" + dialects.Quote(strings.ReplaceAll(text, `\`, `\\`), "'")
	}
	return dialects.Quote(text, "'")
}

func (Dialect) Time(instant time.Time) string {
	return instant.UTC().Format("timestamptz '2006-01-02 15:04:05.999999Z07'")
}

func (Dialect) ToTime(value string, _ dialects.Type) string {
	return "cast(" + value + " as timestamptz)"
}

func (Dialect) AddTime(instant string, by time.Duration) string {
	return fmt.Sprintf("(%s + interval '%d seconds')", instant, by/time.Second)
}

func (d Dialect) Bin(instant string, width time.Duration, origin time.Time) string {
	return fmt.Sprintf("date_bin(interval '%d seconds', %s, %s)", width/time.Second, instant, d.Time(origin))
}

func (Dialect) Millis(from, to string) string {
	return fmt.Sprintf("(round(date_part('epoch', %s - %s) * 1000000) / 1000)", to, from)
}

func (d Dialect) JSONText(json string, path []string) string {
	return fmt.Sprintf("(%s #>> %s)", json, d.path(path))
}

func (d Dialect) HasKey(json string, path []string) string {
	return fmt.Sprintf("(%s #> %s is not null)", json, d.path(path))
}

func (d Dialect) path(keys []string) string {
	if len(keys) == 0 {
		return "'{}'"
	}
	quoted := make([]string, len(keys))
	for i, key := range keys {
		quoted[i] = d.String(key)
	}
	return "array[" + strings.Join(quoted, ", ") + "]"
}

func (d Dialect) IsJSON(text string) string {
	return fmt.Sprintf("case when %s is not null then %s is not null end", text, d.ToJSON(text, dialects.Text))
}

func (Dialect) Number(text string) string {
	return fmt.Sprintf("case when %[1]s ~ '%[2]s' then cast(%[1]s as double precision) end", text, dialects.DecimalPattern)
}

func (d Dialect) Contains(text, needle string, caseSensitive bool) string {
	if !caseSensitive && !dialects.IsASCII(needle) {
		return d.Matches(text, dialects.AnyCase(needle))
	}
	text = d.Bytewise(text)
	if !caseSensitive {
		// Under the C collation lower() is fast, and misses only these two spellings of ASCII letters.
		text, needle = dialects.InLowerCase(text, needle, dialects.Respelling{Letter: "k", From: "\u212a", To: "k"}, dialects.LongS)
	}
	return fmt.Sprintf("(strpos(%s, %s) > 0)", text, d.String(needle))
}

func (d Dialect) Matches(text string, pattern *syntax.Regexp) string {
	return fmt.Sprintf("(%s ~ %s)", d.Bytewise(text), d.String(patterns.Write(pattern)))
}

// Words makes each run of spaces one byte longer and measures the growth, which is faster than splitting.
func (d Dialect) Words(text string) string {
	padded := "' ' || " + dialects.WithPlainSpaces(d.Bytewise(text)) + " || ' '"
	return fmt.Sprintf(`(octet_length(replace(replace(%s, ' ', E'\t\n'), E'\n\t', ' ')) - octet_length(%s) - 3)`, padded, text)
}

func (d Dialect) First(value string, order []dialects.Order) string {
	return fmt.Sprintf("(array_agg(%[1]s order by %[2]s) filter (where %[1]s is not null))[1]", value, dialects.OrderBy(d, order))
}

func (d Dialect) Join(text, separator string, order []dialects.Order) string {
	return fmt.Sprintf("string_agg(%s, %s order by %s)", text, d.String(separator), dialects.OrderBy(d, order))
}

func (Dialect) Hash(values []string) string {
	// The outer hash matters: a row's hash is linear in its parts, so a sum would miss swapped values.
	return "hashint8(hash_record_extended(row(" + strings.Join(values, ", ") + "), 0))"
}
