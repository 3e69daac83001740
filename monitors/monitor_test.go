package monitors

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
)

const minimal = "agent = 'a'\ncheck = [{ type = 'json_valid' }]\n"

func TestDefaults(t *testing.T) {
	t.Parallel()
	var problems Problems
	span := Parse("monitors/a/b.toml", []byte(minimal), &problems)
	conversation := Parse("c.toml", []byte(minimal+"scope = 'Conversation'"), &problems)
	if problems != nil || span.Name != "b" || span.Sample.Max != 100 || span.Wait.Duration != 15*time.Minute || span.Checks[0].Field != "output" {
		t.Errorf("%v\n%+v", problems, span)
	}
	if conversation.Wait.Duration != time.Hour || conversation.MaxDuration.Duration != 7*24*time.Hour {
		t.Errorf("%+v", conversation)
	}
}

func TestAFileAsWindowsSavesIt(t *testing.T) {
	t.Parallel()
	var problems Problems
	want := Parse("m.toml", []byte(minimal), &problems)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(minimal)
	for _, text := range []string{"\uFEFF" + minimal, strings.ReplaceAll(minimal, "\n", "\r\n"), utf16} {
		got := Parse("m.toml", []byte(text), &problems)
		if problems != nil || !reflect.DeepEqual(got.Checks, want.Checks) {
			t.Errorf("%q: %v", text, problems)
		}
	}
}

func TestEachMistakeIsNamedOnce(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"wait =\u00a0'1m'":            `line 3: has a no-break space`,
		"wait\u00a0= '1m'":            `line 3: has a no-break space`,
		"\u00a0wait = '1m'":           `line 3: has a no-break space`,
		`wait = 15`:                   `wait: must be text in quotes, not 15`,
		`lookback = "1 day"`:          `lookback: "1 day" is not a length of time`,
		"```toml":                     `line 3: expected key = value`,
		"wait = '1m'\rscope = 'span'": `line 3: has a control character`,
		"[sample]\nnotify = 'ops'":    `sample.notify: unknown key "notify" here; if it is the monitor's, move it above`,
		`name = "a/b"`:                `name: "a/b" cannot be a name`,
		`segments = ["model", "name", "kind", "task", "status", "agent"]`: `segments: has 6 entries; the limit is 5`,
		`segments = ["turns"]`:                                       `segments[0]: a span has no turns`,
		`segments = ["model", "Model"]`:                              `segments[1].name: "model" is used twice`,
		`filters = [{ field = "kind", op = "==", value = "llm" }]`:   `filters[0].op: "==" is not allowed; did you mean "="?`,
		`filters = [{ field = "kind", value = "llms" }]`:             `filters[0].value: "llms" is not allowed; did you mean "llm"?`,
		`filters = [{ field = "model", value = ["a", "b"] }]`:        `filters[0].value: is a list, which = does not take`,
		`filters = [{ field = "latency_ms", op = "<", value = "" }]`: `filters[0].value: must be a number`,
		`filters = [{ sql = "1 = 1) or (true" }]`:                    `filters[0].sql: has parentheses that do not match`,
		`filters = [{ sql = "true; drop table t" }]`:                 `filters[0].sql: has a semicolon`,
		`filters = [{ sql = "name = 'x" }]`:                          `filters[0].sql: has a ' that is never closed`,
		`filters = [{ sql = "{{attributes.a} = 'x'" }]`:              `filters[0].sql: has a {{ that is never closed`,
		`filters = [{ sql = "true /* or" }]`:                         `filters[0].sql: has a /* that is never closed`,
		strings.Repeat("a.", deepestTOML+1) + "a = 1":                `has tables or lists nested more than 100 deep`,
		"a = " + strings.Repeat("{a = [", deepestTOML):               `has tables or lists nested more than 100 deep`,
		strings.Repeat("#", maxFileBytes):                            `is larger than the limit`,
		`filters = [{ sql = "{{atributes.a}} = ''" }]`:               `filters[0].sql: unknown field "atributes.a"`,
		`filters = [{ sql = { snowflak = "true" } }]`:                `filters[0].sql.snowflak: unknown dialect "snowflak"; did you mean "snowflake"?`,
	} {
		var problems Problems
		Parse("m.toml", []byte(minimal+text), &problems)
		if len(problems) != 1 || !strings.HasPrefix(problems.Error(), "m.toml: "+want) {
			t.Errorf("%s\n got %v\nwant %s", text, problems, want)
		}
	}
}

func TestAListOfMistakesEnds(t *testing.T) {
	t.Parallel()
	var problems Problems
	Parse("m.toml", []byte(minimal+"tags = ["+strings.Repeat("1,", 2*mostProblems)+"]"), &problems)
	if len(problems) != mostProblems {
		t.Errorf("%d problems", len(problems))
	}
}

// FuzzDepth holds the count of nesting to the library's reading: strings and comments neither add to it nor hide any.
func FuzzDepth(f *testing.F) {
	f.Add("a.b = [{ c = '[[' }, \"\\\"{{\"] # [[\nd = \"\"\"\n[[\"\"\"\"\ne = '''[[''''\n")
	f.Fuzz(func(t *testing.T, text string) {
		const nested = "\ndeep = [[[[[[[[[[]]]]]]]]]]"
		var root map[string]any
		if toml.Unmarshal([]byte(text+nested), &root) != nil {
			return
		}
		if got, want := depthOf([]byte(text+nested)), max(10, depthOf([]byte(text))); got != want {
			t.Errorf("depth %d, want %d", got, want)
		}
		if quoted, _ := toml.Marshal(map[string]string{"a": text}); depthOf(quoted) != 0 {
			t.Errorf("%s nests", quoted)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(minimal + "segments = ['model', { name = 's', sql = '{{attributes.a}}' }]\nfilters = [{ field = 'start_time', op = '<', value = 2026-01-01 }]")
	f.Add("[[judge]]\nname = 'j'\nscale = [1, 5]\nprompt = '{{output}}'\n[[alert]]\nop = '<'\nthreshold = 1\n[env.a.agents.b]\ntable = '${T}'")
	f.Fuzz(func(t *testing.T, text string) {
		var problems Problems
		if m := Parse("m.toml", []byte(text), &problems); problems == nil && (m == nil || len(m.EvaluatorNames()) == 0) {
			t.Error("a monitor that cannot run has no problem")
		}
		ParseSettings([]byte(text), "a", func(string) (string, bool) { return "", false }, &problems)
	})
}

func FuzzTokenize(f *testing.F) {
	f.Add(`a || 'it''s {{b}}' /* c */ || {{ d.e }} || "F" || E'\'' -- g`)
	f.Fuzz(func(t *testing.T, sql string) {
		for _, dialect := range Dialects {
			var whole strings.Builder
			for _, token := range Tokenize(sql, dialect) {
				whole.WriteString(token.Text)
			}
			if whole.String() != sql {
				t.Errorf("the tokens spell %q", &whole)
			}
		}
	})
}
