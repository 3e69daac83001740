package align

import (
	"errors"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
)

const newRubric = "rubric.1 = \"new\"\n"

// In these files, - starts a line that the edit removes and + one that it adds.
var edits = map[string]string{
	"no rubric yet": `[[judge]]
name = "a"
[[judge]] # the second
name = "b"
+rubric.1 = "new"

# checks
[[check]]
type = "words"
`,
	"a heading inside a string": `notes = """
[[judge]]
rubric = "no"
"""
[[judge]]
rubric = "kept"
[[judge]]
-rubric = '''
-[[check]]
-'''
+rubric.1 = "new"
name = "b"
`,
	"a table of its own": `[[judge]]
[judge.rubric]
1 = "kept"
[[ judge ]]
name = "b"
+rubric.1 = "new"
-[judge.rubric]
-1 = "old"
-"" = "old"
[judge.labels]
rubric = 1
`,
	"dotted keys and an inline table": `[[judge]]
[[judge]]
-rubric.1 = "old"
-rubric."2" = "old"
+rubric.1 = "new"
examples = [
  { rubric = "kept" },
]
`,
}

func sides(edit string) (before, after string) {
	for line := range strings.Lines(edit) {
		if line[0] != '+' {
			before += strings.TrimPrefix(line, "-")
		}
		if line[0] != '-' {
			after += strings.TrimPrefix(line, "+")
		}
	}
	return before, after
}

func TestAnEditChangesOnlyTheRubric(t *testing.T) {
	t.Parallel()
	for name, edit := range edits {
		for _, end := range []string{"\n", "\r\n"} {
			before, want := sides(strings.ReplaceAll(edit, "\n", end))
			if got, err := replaceJudgeKey(before, 1, "rubric", newRubric); got != want || err != nil {
				t.Errorf("%s: got %v and\n%s", name, err, got)
			}
		}
	}
	if got, _ := replaceJudgeKey("[[judge]]\nname = 'a'", 0, "rubric", newRubric); got != "[[judge]]\nname = 'a'\n"+newRubric {
		t.Errorf("with no last line end, got\n%s", got)
	}
	if _, err := replaceJudgeKey(`judge = [{ name = "a" }]`, 0, "rubric", newRubric); !errors.Is(err, errInlineJudge) {
		t.Errorf("an inline judge: %v", err)
	}
}

func TestAModelsRubricStaysOneValue(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"one line", "two\nlines 'quoted'", "a\n'''\nmodel = '''other", "a\n\x01\\n \"\"\""} {
		var read map[string]string
		if _, err := toml.Decode(textKey("rubric", text), &read); err != nil || len(read) != 1 || read["rubric"] != text {
			t.Errorf("%q came back as %q: %v", text, read, err)
		}
	}
}

func FuzzSplitStatements(f *testing.F) {
	for _, edit := range edits {
		before, _ := sides(edit)
		f.Add(before)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if _, err := toml.Decode(file, &struct{}{}); err != nil {
			t.Skip()
		}
		var joined strings.Builder
		for _, s := range splitStatements(file) {
			joined.WriteString(s.text)
		}
		if joined.String() != file {
			t.Errorf("%q came back as %q", file, joined.String())
		}
	})
}
