package rows

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/transform"
	"pgregory.net/rapid"
)

func TestPythonsNonFiniteNumbersAreNull(t *testing.T) {
	t.Parallel()
	const file = `{"row_id": -1, "text": NaN}
{"row_id": 2, "text": [Infinity,-Infinity]}
{"row_id": 3, "text": "NaN \" Infinity \\"}
`
	got, err := idsAndTexts(strings.NewReader(file), Options{})
	if want := `-1= 2=[null,null] 3=NaN " Infinity \`; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for text, want := range map[string]string{
		`{"a": NaN, "b": "\ud83d\ude00 NaN"}`: `{"a": null, "b": "\ud83d\ude00 NaN"}`,
		`{'a': -inf, 'b': 'inf'}`:             `{"a": null, "b": "inf"}`,
	} {
		if got := cell(text, ',', "").Document(); string(got) != want {
			t.Errorf("the cell %s is %s, want %s", text, got, want)
		}
	}
}

func TestNonFiniteNumbersAreFoundWhereverAReadEnds(t *testing.T) {
	t.Parallel()
	tokens := [][2]string{{"NaN", "null"}, {"Infinity", "null"}, {"-Infinity", "null"}}
	for _, kept := range []string{"-1", "Na", "-Inf", `"NaN"`, `"\"NaN"`, `"\\"`, `"` + strings.Repeat("NaN ", 1021) + `"`} {
		tokens = append(tokens, [2]string{kept, kept})
	}
	rapid.Check(t, func(r *rapid.T) {
		var given, want []string
		for _, token := range rapid.SliceOf(rapid.SampledFrom(tokens)).Draw(r, "tokens") {
			given = append(given, token[0])
			want = append(want, token[1])
		}
		var source io.Reader = strings.NewReader(strings.Join(given, ","))
		if rapid.Bool().Draw(r, "a byte at a time") {
			source = iotest.OneByteReader(source)
		}
		got, err := io.ReadAll(transform.NewReader(source, new(nonFiniteAsNull)))
		if string(got) != strings.Join(want, ",") || err != nil {
			r.Fatalf("got %q, %v", got, err)
		}
	})
}
