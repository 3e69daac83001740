package judge

import (
	"embed"
	"io/fs"
	"math"
	"path"
	"reflect"
	"strings"

	"github.com/assay/assay/monitors"
)

//go:embed templates/*.toml
var builtIn embed.FS

// TemplateNames lists the built-in templates.
func TemplateNames() []string {
	files, _ := builtIn.ReadDir("templates")
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".toml")
	}
	return names
}

// Template describes a built-in template.
type Template struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Needs lists the fields without which it does not apply to a span.
	Needs []string `json:"needs"`
	Text  string   `json:"text"`
}

// BuiltIn finds a built-in template.
func BuiltIn(name string) (Template, bool) {
	text, ok := builtInText(name)
	var definition monitors.Judge
	at := new(monitors.Problems).In(name)
	monitors.Decode([]byte(text), &definition, at)
	template := Template{Name: strings.ToLower(name), Description: definition.Description, Text: text}
	for _, v := range parsePrompt(definition.Prompt, &monitors.Monitor{}, at).variables {
		if !v.optional {
			template.Needs = append(template.Needs, v.name)
		}
	}
	return template, ok
}

func builtInText(name string) (string, bool) {
	text, err := builtIn.ReadFile("templates/" + strings.ToLower(name) + ".toml")
	return string(text), err == nil
}

// findTemplate reads a built-in template, or a project's file: TOML with a
// judge's keys, or any other text as a prompt.
func findTemplate(name string, files fs.FS, at monitors.Place) (template monitors.Judge, ok bool) {
	text, isBuiltIn := builtInText(name)
	if !isBuiltIn {
		if path.Ext(name) == "" || files == nil {
			at.Unknown("template", name, TemplateNames())
			return template, false
		}
		var err error
		text, err = monitors.ReadFile(files, name)
		if err != nil {
			at.Errorf("%v", err)
			return template, false
		}
		if !strings.EqualFold(path.Ext(name), ".toml") {
			return monitors.Judge{Prompt: text}, true
		}
	}
	var problems monitors.Problems
	monitors.Decode([]byte(text), &template, problems.In(name))
	if template.Template != "" || template.Canary.On() || template.LabelField != "" || template.LabelScale != nil {
		problems.In(name).Errorf("cannot set template, canary, label_field or label_scale, which belong under the [[judge]] of a monitor")
	}
	if len(problems) > 0 {
		at.Errorf("%v", problems)
	}
	return template, len(problems) == 0
}

// merge lays a judge's own keys over its template's.
func merge(template, own monitors.Judge) monitors.Judge {
	if own.Prompt != "" {
		template.TranscriptPrompt = ""
	}
	if own.Model != "" || own.Models != nil {
		template.Model = ""
		template.Models = nil
	}
	if own.Labels != nil || own.Scale != nil {
		template = rescale(template, own)
	}
	merged := reflect.ValueOf(&template).Elem()
	given := reflect.ValueOf(own)
	for i := range given.NumField() {
		if !given.Field(i).IsZero() {
			merged.Field(i).Set(given.Field(i))
		}
	}
	return template
}

// rescale moves a template's levels to a judge's own scale. Between numbers and
// labels nothing carries over.
func rescale(template, own monitors.Judge) monitors.Judge {
	from := newScale(&template, new(monitors.Problems).In(""))
	rubric := template.Rubric
	examples := template.Examples
	pass := template.Pass
	template.Scale = nil
	template.Labels = nil
	template.Fractional = nil
	template.Rubric = monitors.Rubric{}
	template.Examples = nil
	template.Pass = nil
	if rubric[""] != "" {
		template.Rubric[""] = rubric[""]
	}
	if own.Labels != nil || from.Labels != nil {
		return template
	}
	move := func(value *float64) *float64 {
		if value == nil {
			return nil
		}
		return new(math.Round((own.Scale.Min+(*value-from.Min)/(from.Max-from.Min)*(own.Scale.Max-own.Scale.Min))*1e6) / 1e6)
	}
	for key, text := range rubric {
		if value, ok := from.level(key); ok {
			template.Rubric[number(*move(&value))] = text
		} else if key != "" { // a mistake, which must be reported even if it is a level of the new scale
			template.Rubric[key+" in the template"] = text
		}
	}
	for _, example := range examples {
		example.Score = move(example.Score)
		template.Examples = append(template.Examples, example)
	}
	template.Pass = move(pass)
	return template
}
