package judge

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

const polite = "prompt = \"Is it polite?\\n{{output}}\"\n"

var testFiles = fstest.MapFS{
	"judges/tone.toml": {Data: []byte("\xef\xbb\xbfprompt = \"\"\"\r\nTone of\r\n{{output}}\"\"\"\r\npass = 2\r\n")},
	"judges/tone.txt":  {Data: []byte("Tone of\r\n{{ Output }}")},
	"judges/bad.toml":  {Data: []byte(`promt = "x"`)},
}

func define(monitor, keys string) (*Judge, monitors.Problems) {
	var problems monitors.Problems
	m := monitors.Parse("m.toml", []byte("agent = 'a'\n"+monitor+"\n[[judge]]\nname = 'j'\n"+keys), &problems)
	if m == nil {
		return nil, problems
	}
	models := map[string]*monitors.Model{"default": {Model: "a"}, "b": {Model: "b"}, "c": {Model: "c"}, "small": {Model: "s", ContextTokens: 4000}}
	return New(m.Judges[0], Setting{Monitor: m, Models: models, Files: testFiles, Masker: NewMasker(m.Redact)}, problems.In("m.toml").Key("judge").Index(0)), problems
}

func mustDefine(t testing.TB, keys string) *Judge {
	t.Helper()
	j, problems := define("", keys)
	if problems != nil {
		t.Fatal(problems)
	}
	return j
}

func answered(output string) *trace.Unit {
	return &trace.Unit{Fields: map[string]string{"input": "Where is my order?", "output": output}}
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		``:                                                   `judge[0].prompt: is required`,
		`prompt = "Polite?"`:                                 `shows the judge nothing`,
		`prompt = "{{outptu}}"`:                              `judge[0].prompt: unknown field "outptu"; did you mean "output"?`,
		`prompt = "{{turns}}"`:                               `a span has no turns`,
		`template = "helpfullness"`:                          `did you mean "helpfulness"?`,
		`template = "judges/none.toml"`:                      `there is no file judges/none.toml`,
		`template = "../x.toml"`:                             `outside the project`,
		`template = "judges/bad.toml"`:                       `judges/bad.toml: promt: unknown key`,
		polite + `scale = [5, 1]`:                            `judge[0].scale: must be the lowest`,
		polite + `pass = 7`:                                  `judge[0].pass: must be on the scale`,
		polite + `labels = { a = 1, b = 1 }`:                 `two different values`,
		polite + `labels = { a = 1, A = 0 }`:                 `cannot be a label`,
		polite + `rubric = { 6 = "x" }`:                      `judge[0].rubric.6: is not a level`,
		polite + `direction = "lower"`:                       `judge[0].direction`,
		polite + `model = "gpt"`:                             `unknown model "gpt"`,
		polite + `models = ["b", "b"]`:                       `listed twice`,
		polite + `escalate_to = "default"`:                   `must be another model`,
		polite + `details = ["score"]`:                       `judge[0].details[0]`,
		polite + `repeats = 0`:                               `judge[0].repeats`,
		polite + "decision = true\nscale = [0.0, 1.0]":       `needs labels or a scale of whole numbers`,
		polite + `examples = [{ output = "x" }]`:             `judge[0].examples[0].score: must be a score from 1 to 5`,
		polite + `examples = [{ outptu = "x", score = 1 }]`:  `did you mean "output"?`,
		polite + "labels = { a = 1, b = 0 }\nscale = [0, 1]": `cannot be used with scale`,
		polite + "model = 'small'\nrubric = '" + strings.Repeat("long ", 3000) + "'": `leave no room`,
	} {
		if _, problems := define("", keys); !strings.Contains(problems.Error(), want) {
			t.Errorf("%.80s:\n got %v\nwant %s", keys, problems, want)
		}
	}
}

func TestEveryTemplateWorksInEveryScope(t *testing.T) {
	t.Parallel()
	if len(TemplateNames()) != 15 {
		t.Errorf("templates: %v", TemplateNames())
	}
	unit := answered("It ships today.")
	unit.Fields["context"], unit.Fields["expected"] = "Order 7 ships today.", "Today."
	for _, name := range TemplateNames() {
		for _, scope := range monitors.Scopes {
			j, problems := define(fmt.Sprintf("scope = %q", scope), fmt.Sprintf("template = %q", name))
			text, applicable := j.Prompt(unit)
			if problems != nil || !applicable || len(j.definition.Rubric) != 5 || !strings.Contains(text, "Where is my order?") ||
				scope != monitors.ScopeSpan && !strings.Contains(text, "ASSISTANT: It ships today.") {
				t.Errorf("%s on a %s: %v\n%s", name, scope, problems, text)
			}
		}
	}
}

func TestOverridingATemplate(t *testing.T) {
	t.Parallel()
	wide := mustDefine(t, "template = 'helpfulness'\nscale = [0, 100]")
	if rubric := wide.definition.Rubric; !strings.HasPrefix(rubric["0"], "It gives no help") || rubric["75"] == "" || len(rubric) != 5 {
		t.Errorf("the rubric did not move to the new scale: %v", rubric)
	}
	if labelled := mustDefine(t, "template = 'helpfulness'\nlabels = { yes = 1, no = 0 }"); len(labelled.definition.Rubric) > 0 {
		t.Errorf("a rubric of scores was kept for labels")
	}
	for _, file := range []string{"judges/tone.toml", `./judges\tone.txt`} {
		if text, _ := mustDefine(t, "template = '"+file+"'").Prompt(answered("Hi")); !strings.Contains(text, "Tone of\n<data-") {
			t.Errorf("%s: %q", file, text)
		}
	}
}

func TestPassing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		keys                 string
		passes, fails, score float64
	}{
		{"", 3.5, 3, 0.625}, {"pass = 3", 3, 2, 0.5}, {"direction = 'minimize'", 2, 3, 0.75},
		{"direction = 'minimize'\npass = 3", 3, 4, 0.5}, {"labels = { a = 1, b = 0 }", 1, 0, 1}, {"scale = [0.0, 1.0]", 0.51, 0.5, 0.51},
	} {
		if s := mustDefine(t, polite+c.keys).Scale(); !s.Passes(c.passes) || s.Passes(c.fails) || s.Score(c.passes) != c.score {
			t.Errorf("%s: %+v", c.keys, s)
		}
	}
}

func TestFingerprintFollowsMeaning(t *testing.T) {
	t.Parallel()
	base := mustDefine(t, polite)
	seen := map[string]string{base.Fingerprint(): "the base"}
	for _, keys := range []string{"pass = 2", "model = 'b'", "rubric = 'x'", "steps = ['x']", "repeats = 3", "details = ['a']", "decision = true",
		"inspect = true", "scale = [1.0, 5.0]", "models = ['default', 'b']", "escalate_to = 'b'", "not_applicable = true"} {
		fingerprint := mustDefine(t, polite+keys).Fingerprint()
		if seen[fingerprint] != "" {
			t.Errorf("%s has the fingerprint of %s", keys, seen[fingerprint])
		}
		seen[fingerprint] = keys
	}
	again, err := base.With(base.Definition())
	if err != nil || again.Fingerprint() != base.Fingerprint() || mustDefine(t, polite+"description = 'x'").Fingerprint() != base.Fingerprint() {
		t.Errorf("the same judge has another fingerprint (%v)", err)
	}
}

func TestMissingAndEmptyFields(t *testing.T) {
	t.Parallel()
	j := mustDefine(t, `prompt = '{{context?}} {{output}} {"a":{"b":1}}'`)
	if _, missing := j.Open(&trace.Unit{}); missing != "output" {
		t.Errorf("missing %q", missing)
	}
	if text, applicable := j.Prompt(answered("")); !applicable || !strings.Contains(text, "(none)") || !strings.HasSuffix(text, `{"a":{"b":1}}`) {
		t.Errorf("applicable %v: %s", applicable, text)
	}
}

func TestTextStaysInItsFence(t *testing.T) {
	t.Parallel()
	j := mustDefine(t, `prompt = "{{input}} and {{output}}"`)
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"{{input}}", Fence("output", "x"), "\n</data-00000000>", "\n", `"\&<`}))
		output := strings.Join(rapid.SliceOf(parts).Draw(t, "parts"), "")
		c, _ := j.Open(answered(output))
		again, _ := j.Open(answered(output))
		if got := Unfence(c.prompt); got["output"] != MaskCredentials(output) || len(got) != 2 || c.Key != again.Key {
			t.Fatalf("read back %q from %q", got, c.prompt)
		}
	})
}

func TestLongTextIsShortenedVisibly(t *testing.T) {
	t.Parallel()
	j := mustDefine(t, `prompt = "{{input}} {{output}}"`)
	lines := strings.Repeat("an ordinary line\n", 200)
	if c, _ := j.Open(answered(lines)); c.overflows || Unfence(c.prompt)["output"] != lines {
		t.Errorf("200 lines were cut")
	}
	c, _ := j.Open(answered("START" + strings.Repeat("é😀", 350_000) + "END"))
	got := Unfence(c.prompt)
	if !utf8.ValidString(c.prompt) || EstimateTokens(c.prompt) > j.room || EstimateTokens(c.prompt) < j.room*9/10 || got["input"] != "Where is my order?" ||
		!strings.HasPrefix(got["output"], "START") || !strings.HasSuffix(got["output"], "END") || !strings.Contains(got["output"], "characters left out") {
		t.Errorf("%d tokens for a room of %d: %.200s", EstimateTokens(c.prompt), j.room, c.prompt)
	}
	if v := decide(t, c, saying(map[string]string{"default": `{"score":4}`})); v.Details != `{"shortened":true}` {
		t.Errorf("details %s", v.Details)
	}
}

func TestSchemaKeepsItsOrder(t *testing.T) {
	t.Parallel()
	j := mustDefine(t, polite+"details = ['strengths']\nscale = [1, 3]")
	const head = `{"type":"object","properties":{"reasoning":{"type":"string"},"strengths":{"type":"array","items":{"type":"string"}},"score":{"type":"integer",`
	const tail = `}},"required":["reasoning","strengths","score"],"additionalProperties":false}`
	if got := string(j.schema.JSON()); got != head+`"minimum":1,"maximum":3`+tail {
		t.Error(got)
	}
	if got := string(j.schema.WithoutBounds()); got != head+`"enum":[1,2,3]`+tail {
		t.Error(got)
	}
}

func TestCost(t *testing.T) {
	t.Parallel()
	usage := Usage{Prompt: 1_000_000, CacheRead: 500_000, CacheWrite: 100_000, Completion: 100_000}
	for want, model := range map[float64]*monitors.Model{
		3:    {Provider: "openai", Price: &monitors.Price{Input: 2, Output: 10}},
		2.25: {Provider: "openai", Price: &monitors.Price{Input: 2, Output: 10, CachedInput: new(0.5)}},
		2.15: {Provider: "anthropic", Price: &monitors.Price{Input: 2, Output: 10}},
	} {
		if got := *usage.Cost(model); got != want {
			t.Errorf("%v, want %v", got, want)
		}
	}
}

func FuzzPrompt(f *testing.F) {
	f.Add("{{output}} {{ input? }} {{", "text", 100)
	f.Fuzz(func(t *testing.T, text, value string, limit int) {
		p := parsePrompt(text, &monitors.Monitor{}, new(monitors.Problems).In(""))
		values := make([]*string, len(p.variables))
		for i := range values {
			values[i] = &value
		}
		if fitted := p.fit(values, limit%100_000); utf8.ValidString(text) && utf8.ValidString(value) && !utf8.ValidString(fitted) {
			t.Errorf("a character was cut: %q", fitted)
		}
	})
}

// FuzzTemplate reads any text as a template file, under a judge that may change its scale.
func FuzzTemplate(f *testing.F) {
	for _, name := range TemplateNames() {
		text, _ := builtInText(name)
		f.Add(text, "scale = [0, 1.0]")
	}
	f.Add(polite+"labels = { a = 0, b = 1 }\ndecision = true", "pass = 1")
	f.Add(polite+"inspect = true\nmodels = ['small', 'b']\nescalate_to = 'c'", "labels = { a = 0, b = 1 }")
	f.Fuzz(func(t *testing.T, template, keys string) {
		testFiles["fuzzed.toml"] = &fstest.MapFile{Data: []byte(template)}
		j, problems := define("", "template = 'fuzzed.toml'\n"+keys)
		if problems != nil {
			return
		}
		if prompt, applies := j.Prompt(answered("An answer.")); j.Fingerprint() == "" || applies && !strings.Contains(prompt, "<data-") {
			t.Errorf("the prompt shows nothing: %s", prompt)
		}
	})
}

func TestNoKeyOfATemplateIsIgnored(t *testing.T) {
	t.Parallel()
	const question = "transcript_prompt = '{{conversation}}'\n"
	samples := map[string]string{
		"description": "'d'", "template": "'clarity'", "prompt": "'{{input}}'", "rubric": "'r'", "steps": "['s']", "examples": "{ output = 'o', score = 1 }",
		"details": "['d']", "not_applicable": "true", "scale": "[0, 9]", "fractional": "true", "labels": "{ a = 0, b = 1 }", "pass": "2", "direction": "'minimize'",
		"model": "'b'", "models": "['b', 'c']", "escalate_to": "'b'", "repeats": "3", "decision": "true", "inspect": "true", "max_steps": "9",
		"label_field": "'expected'", "label_scale": "[0, 1]", "canary": "true",
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[monitors.Judge]()) {
		key := field.Tag.Get("toml")
		if key == "" || key == "name" || key == "transcript_prompt" { // a judge always has its own name
			continue
		}
		keys := question + key + " = " + samples[key]
		testFiles["one.toml"] = &fstest.MapFile{Data: []byte(keys)}
		j, problems := define("", "template = 'one.toml'")
		if problems != nil && samples[key] != "" && strings.Contains(problems.Error(), "cannot set") && strings.Contains(problems.Error(), key) {
			continue
		}
		if problems != nil || !reflect.DeepEqual(j.Definition(), mustDefine(t, keys).Definition()) {
			t.Errorf("%s in a template is neither used nor refused: %v", key, problems)
		}
	}
	testFiles["one.toml"] = &fstest.MapFile{Data: []byte(question + "rubric = { 7 = 'r' }")}
	if _, problems := define("", "template = 'one.toml'\nscale = [0, 10]"); !strings.Contains(problems.Error(), "7 in the template: is not a level") {
		t.Errorf("a new scale hid a mistake: %v", problems)
	}
}
