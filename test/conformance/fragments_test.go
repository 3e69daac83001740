package conformance

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
)

func awkwardTexts() []string {
	texts := []string{
		"", " ", "one", " two  words ", "a\tb\nc\vd\fe\rf", "no\u00a0break\u2003here", "it's", `back\slash`, `\`, "100%", "a_b", "why?", "$$", "$1", "::", "{{input}}",
		"🙂 emoji 👩‍👩‍👧", "ÉCOLE école", "Straße", "ΟΔΟΣ οδος οδοσ", "İstanbul", "iſtanbul", "\u212aelvin", "line one\nline two", "ends\n", "caté cat", "concat", "cat", "4111 1111 1111 1111", "٣",
		`{}`, `[]`, `null`, `true`, `0`, `-1.5e3`, `"text"`, ` {"a": {"b": [1, null]}} `, `{"a": null}`, `{"a.b": 1}`, `{"a": "NaN, ]"}`, `{"a":"\u0000"}`, `"\\u0000"`, `"\""`,
		`NaN`, `[1,]`, `{"a":1,}`, `{"a": Infinity}`, `[-inf]`, `{'a': 1}`, `{a: 1}`, `01`, `1.`, `.5`, `+1`, `[1] [2]`, `{"a":`, "\"tab\there\"", `/* c */ 1`, `undefined`, `tru`, `"\x"`,
		"12", "-0.25", "1e2", "1,5", " 7", "0x10", "1e999",
	}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "B", "é", " ", " ", "\n", "\t", "\r", "cat", "1", ",", `"`, `\`, "[", "]", "{", "}", ":", "'", "🙂", "null"}
	for range 300 {
		var text strings.Builder
		for range random.IntN(9) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		texts = append(texts, text.String())
	}
	return texts
}

// fragment is SQL over the column sample_text, and what Go makes of the same text.
type fragment struct {
	sql  string
	want func(text string) string
}

func is[T any](of func(string) T) func(string) string {
	return func(text string) string { return fmt.Sprint(of(text)) }
}

func fragments(t *testing.T, d dialects.Dialect) []fragment {
	const text = "sample_text"
	list := []fragment{
		{"length(" + text + ")", is(utf8.RuneCountInString)},
		{d.Words(text), is(func(s string) int {
			return len(strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) }))
		})},
		{d.IsJSON(text), is(func(s string) bool { return json.Valid([]byte(s)) })},
		{d.Number(text), func(s string) string {
			if !regexp.MustCompile(dialects.DecimalPattern).MatchString(s) {
				return "-"
			}
			number, _ := strconv.ParseFloat(s, 64)
			return spellNumber(number)
		}},
	}
	for _, needle := range []string{"cat", "ÉCOLE", "ΟΔΟΣ", "istanbul", "kelvin", "%", "_", `\`, "'", "?", "🙂", "$$", "[", "one\nline"} {
		folded := regexp.MustCompile("(?i)" + regexp.QuoteMeta(needle))
		list = append(list,
			fragment{d.Contains(text, needle, true), is(func(s string) bool { return strings.Contains(s, needle) })},
			fragment{d.Contains(text, needle, false), is(folded.MatchString)})
	}
	for _, pattern := range []string{
		`cat`, `^cat$`, `\bcat\b`, `\Bcat`, `(?i)école`, `^\w+$`, `\s`, `\d`, `one.line`, `(?s)one.line`, `ends$`, `(?m)^line two`, `(?m)one$`, `[^a-z ]`, `[\]\\^-]`,
		`a+?B|é{2,}`, `(?:ca)*t`, `\b(\d{4}[ -]?){3}\d{4}\b`, `^$`, `^.$`, `🙂|'`, `\p{Greek}`, `(a|)B`, `\A\[.*\]\z`,
	} {
		parsed, err := dialects.ParsePattern(pattern)
		if err != nil {
			t.Fatalf("%s: %v", pattern, err)
		}
		list = append(list, fragment{d.Matches(text, parsed), is(regexp.MustCompile(pattern).MatchString)})
	}
	return list
}

func TestFragmentsAgreeWithGo(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		columns := []dialects.Column{{Name: "sample_text", Type: dialects.Text}}
		rows := [][]driver.Value{{nil}}
		for _, text := range awkwardTexts() {
			rows = append(rows, []driver.Value{text})
		}
		f.createTable("texts", columns)
		f.appendRows("texts", columns, rows)
		list := fragments(t, f.store.Warehouse)
		selected := []string{"sample_text"}
		for i, fragment := range list {
			selected = append(selected, fmt.Sprintf("%s as fragment_%d", fragment.sql, i))
		}
		seen := 0
		f.must(f.store.Database().Each(f.ctx, "select "+strings.Join(selected, ", ")+f.sql(" from @.texts"), func(rows *sqlx.Rows) error {
			values, err := rows.SliceScan()
			for i, fragment := range list {
				want := "-"
				if text, ok := values[0].(string); ok {
					want = fragment.want(text)
				}
				if got := spell(values[i+1], dialects.Other); got != want {
					t.Errorf("%.150s of %q is %s, want %s", fragment.sql, values[0], got, want)
				}
			}
			seen++
			return err
		}))
		if seen != len(rows) {
			t.Errorf("read %d rows of %d", seen, len(rows))
		}
	})
}

func TestLiteralsStayText(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		texts := slices.Concat(awkwardTexts()[:60], []string{"nul\x00byte", "broken\xff", `'; drop table calls; --`, `\'`})
		var literals []string
		for _, text := range texts {
			literals = append(literals, f.store.Warehouse.String(text))
		}
		f.must(f.store.Database().Each(f.ctx, "select "+strings.Join(literals, ", "), func(rows *sqlx.Rows) error {
			values, err := rows.SliceScan()
			for i, text := range texts {
				if values[i] != dialects.CleanText(text) {
					t.Errorf("%q came back as %q", text, values[i])
				}
			}
			return err
		}))
	})
}

func TestChecksumNoticesSwappedValues(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		checksum := func() string {
			return f.rows("select cast(sum(" + f.store.Warehouse.Hash([]string{"trace_id", "output"}) + ") as varchar) from @.calls")[0]
		}
		f.insert(reply("a", "10:00", "yes"), reply("b", "10:00", "no"))
		before := checksum()
		f.exec("update @.calls set output = case when output = 'yes' then 'no' else 'yes' end")
		if checksum() == before {
			t.Error("the checksum did not change")
		}
	})
}
