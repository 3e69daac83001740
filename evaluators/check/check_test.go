package check

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

func define(kind, schema string) (*Check, monitors.Problems) {
	var problems monitors.Problems
	files := fstest.MapFS{
		"schemas/reply.json": {Data: []byte("\xef\xbb\xbf" + `{"required":["id"],"properties":{"id":{"$ref":"id.json"}}}`)},
		"schemas/id.json":    {Data: []byte(`{"type":"integer"}`)},
	}
	return New(&monitors.Check{Type: kind, Field: "output", Schema: monitors.Schema(schema)}, files, problems.In("m.toml")), problems
}

func TestOverlap(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind, output, expected string
		want                   float64
	}{
		{"exact", " Paris\n", "Paris", 1}, {"exact", "paris", "Paris", 0},
		{"rouge", "police kill the gunman", "Police killed the gunman.", 0.75}, // Lin's own example
		{"rouge", "the gunman kill police", "police killed the gunman", 0.5},
		{"rouge", "", "a", 0}, {"rouge", "", "", 1}, {"rouge", "我爱北京", "我爱上海", 0.5},
		{"bleu", "yes", "Yes!", 1}, {"bleu", "no", "yes", 0}, {"bleu", "", "yes", 0},
		{"bleu", "a b c d e", "a b c d x", math.Pow(4.0/5*3/4*2/3*1/2, 0.25)},
		{"bleu", "a b c d", "a b c d e f", math.Exp(1 - 6.0/4)},
		{"bleu", "a a a a", "a b c d", math.Pow(1.0/4*0.5/3*0.25/2*0.125/1, 0.25)},
	} {
		check, _ := define(c.kind, "")
		got := check.Evaluate(&trace.Unit{Fields: map[string]string{"output": c.output, "expected": c.expected}})
		if !got.Applicable || math.Abs(got.Value-c.want) > 1e-12 || got.Passed != (c.want >= 0.5) || got.Passed != (got.Reason == "") {
			t.Errorf("%+v: %+v", c, got)
		}
	}
	check, _ := define("rouge", "")
	if got := check.Evaluate(&trace.Unit{Fields: map[string]string{"output": "x"}}); got.Applicable || got.MissingField != "expected" {
		t.Errorf("with no expected text: %+v", got)
	}
}

func TestCommonSubsequenceEqualsTheTable(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		draw := func() []string {
			n := rapid.IntRange(0, 200).Draw(t, "length")
			return rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d", "e"}), n, n).Draw(t, "words")
		}
		a, b := draw(), draw()
		var table [201][201]int
		for i := range a {
			for j := range b {
				table[i+1][j+1] = max(table[i][j+1], table[i+1][j])
				if a[i] == b[j] {
					table[i+1][j+1] = table[i][j] + 1
				}
			}
		}
		if got := commonSubsequence(a, b); got != table[len(a)][len(b)] {
			t.Fatalf("%d, want %d", got, table[len(a)][len(b)])
		}
	})
}

func TestSchema(t *testing.T) {
	t.Parallel()
	check, problems := define("json_schema", "schemas/reply.json")
	if problems != nil {
		t.Fatal(problems)
	}
	for output, reason := range map[string]string{
		`{"id":1}`: "", `{"id":"1"}`: "at '/id': got string, want integer", `{}`: "missing property 'id'",
		`{"id":1} x`: "not JSON", `{"id":1,}`: "not JSON", "": "not JSON", strings.Repeat("[", 20_000): "not JSON",
		`{"id":1e1000}`: "", `{"id":1E9999999}`: "more than 1000 digits", `{"id":1e-99999999999999999999}`: "more than 1000 digits",
		strings.Repeat("[", 9000) + strings.Repeat("]", 9000): "nested more than 200 deep",
	} {
		if got := check.Evaluate(&trace.Unit{Fields: map[string]string{"output": output}}); got.Passed != (reason == "") || !strings.Contains(got.Reason, reason) {
			t.Errorf("%.40s: %+v", output, got)
		}
	}
	for schema, want := range map[string]string{
		`{"type":"intger"}`: "is not a JSON Schema", `{"type":`: "is not JSON", "none.json": "there is no file",
		`{"$ref":"file:///schemas/id.json"}`: "only a file in the project", `{"multipleOf":1e9999999}`: "more than 1000 digits",
	} {
		if _, problems := define("json_schema", schema); !strings.Contains(problems.Error(), want) {
			t.Errorf("%s: %v", schema, problems)
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"maximum":5,"multipleOf":0.5,"uniqueItems":true,"items":{"$ref":"#"},"properties":{"a":{"format":"date"}}}`, `[1e999,{"a":"2026-01-01"},2.5]`)
	f.Fuzz(func(t *testing.T, schema, output string) {
		check, problems := define("json_schema", schema)
		if problems == nil && check.Evaluate(&trace.Unit{Fields: map[string]string{"output": output}}).Passed && !json.Valid([]byte(output)) {
			t.Error("what is not JSON passed")
		}
	})
}
