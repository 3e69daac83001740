// Package judge turns a unit into a prompt, and a model's replies into a verdict.
package judge

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

// Judge is a judge's definition, merged with its template and checked. It never changes.
type Judge struct {
	definition monitors.Judge
	setting    Setting

	scale        Scale
	prompt       prompt
	panel        []string // names under [models]
	instructions string
	schema       *Schema
	// question is a hash of all that a model is told, besides the unit.
	question string
	// room is how many tokens of prompt every one of its models can take.
	room int
}

// Setting is what a judge's definition is read against.
type Setting struct {
	Monitor *monitors.Monitor
	Models  map[string]*monitors.Model
	Files   fs.FS // the project's, for templates
	Masker  *Masker
}

// New prepares a judge. It is fit to use only if no problem was reported.
func New(definition monitors.Judge, setting Setting, at monitors.Place) *Judge {
	j := &Judge{definition: definition, setting: setting}
	if definition.Template != "" {
		template, ok := findTemplate(definition.Template, setting.Files, at.Key("template"))
		if !ok {
			return j
		}
		j.definition = merge(template, definition)
	}
	d := &j.definition
	if d.TranscriptPrompt != "" && (setting.Monitor.Scope != monitors.ScopeSpan || d.Prompt == "") {
		d.Prompt = d.TranscriptPrompt
	}
	d.Template = ""
	d.TranscriptPrompt = ""
	j.prompt = parsePrompt(d.Prompt, setting.Monitor, at.Key("prompt"))
	j.scale = newScale(d, at)
	j.checkGuidance(at)
	j.checkMethod(at)
	j.chooseModels(at)
	j.instructions, j.schema = j.brief(false)
	j.question = Hash(j.instructions)
	if j.schema != nil {
		j.question = Hash(j.question, string(j.schema.JSON()))
	}
	j.measureRoom(at)
	return j
}

// With prepares another definition in this judge's setting. Its error is monitors.Problems.
func (j *Judge) With(definition monitors.Judge) (*Judge, error) {
	var problems monitors.Problems
	setting := j.setting
	setting.Files = nil
	variant := New(definition, setting, problems.In(setting.Monitor.File).Key("judge"))
	return variant, problems.Err()
}

// Name is the evaluator's name.
func (j *Judge) Name() string { return j.definition.Name }

// Scale is the values that the judge gives.
func (j *Judge) Scale() Scale { return j.scale }

// Definition is a copy of the judge's keys, with its template's filled in.
func (j *Judge) Definition() monitors.Judge {
	d := j.definition
	d.Rubric = maps.Clone(d.Rubric)
	d.Labels = maps.Clone(d.Labels)
	d.Steps = slices.Clone(d.Steps)
	d.Examples = slices.Clone(d.Examples)
	d.Details = slices.Clone(d.Details)
	d.Models = slices.Clone(d.Models)
	return d
}

// Model names, under [models], the first model that the judge asks.
func (j *Judge) Model() string { return j.panel[0] }

// Models names every model that the judge may ask.
func (j *Judge) Models() []string {
	if j.definition.EscalateTo == "" {
		return j.panel
	}
	return append(slices.Clone(j.panel), j.definition.EscalateTo)
}

// Ready tells what the judge lacks to run: a model, or a variable that one names.
func (j *Judge) Ready(settings *monitors.Settings) error {
	if len(settings.Models) == 0 {
		return monitors.Problems{{File: monitors.SettingsFile, Place: "models", Message: fmt.Sprintf(
			`the judge %q needs a model; add [models.default] with, for example, provider = "openai" and model = "gpt-4o-mini"`, j.Name())}}
	}
	for _, name := range j.Models() {
		if _, err := settings.Model(name); err != nil {
			return err
		}
	}
	return nil
}

// Fields lists the unit fields and trace.TranscriptFields that the judge reads.
func (j *Judge) Fields() []string {
	var fields []string
	for _, variable := range j.prompt.variables {
		fields = append(fields, variable.name)
	}
	if j.inspects() {
		fields = append(fields, "conversation")
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// FieldsOf lists what any of the judges reads.
func FieldsOf(judges ...*Judge) []string {
	var fields []string
	for _, j := range judges {
		fields = append(fields, j.Fields()...)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// Fingerprint is a hash of all that decides what the judge's scores mean. What is masked
// in a unit, and how much room a reply gets, do not.
func (j *Judge) Fingerprint() string {
	return j.fingerprint(nil, func(m monitors.Model) string {
		m.MaxTokens = 0
		return ModelFingerprint(&m)
	})
}

// FormerFingerprint is the one in the versions of format 8, which migrating them needs.
func (j *Judge) FormerFingerprint() string {
	return j.fingerprint(j.setting.Masker, func(m monitors.Model) string { return ModelFingerprint(&m) })
}

func (j *Judge) fingerprint(masker *Masker, ofModel func(monitors.Model) string) string {
	parts := []string{j.question, j.definition.Prompt, masker.fingerprint(), string(toJSON(j.scale)),
		fmt.Sprint(j.repeats(), j.inspects(), j.maxSteps(), j.room, len(j.panel))}
	for _, name := range j.Models() {
		if model := j.setting.Models[name]; model != nil {
			parts = append(parts, ofModel(*model))
		}
	}
	return Hash(parts...)
}

// CallsPerUnit is the fewest calls that a verdict takes.
func (j *Judge) CallsPerUnit() int { return j.repeats() * len(j.panel) }

// ModelFingerprint is a hash of what decides a model's answers. Its address is
// left out, so that moving a server judges nothing again.
func ModelFingerprint(m *monitors.Model) string {
	return Hash(m.Provider, m.Model, m.ReasoningEffort, fmt.Sprint(*cmp.Or(m.Temperature, new(0.0)), m.MaxTokens))
}

// Prompt is what a model is sent for a unit.
func (j *Judge) Prompt(u *trace.Unit) (text string, applicable bool) {
	c, missing := j.Open(u)
	if missing != "" {
		return "", false
	}
	if c.overflows && j.inspects() {
		return c.newInspection(j.room).question("").Text(), true
	}
	return c.question("", 0).Text(), true
}

func (j *Judge) repeats() int   { return *cmp.Or(j.definition.Repeats, new(1)) }
func (j *Judge) maxSteps() int  { return *cmp.Or(j.definition.MaxSteps, new(5)) }
func (j *Judge) inspects() bool { return isOn(j.definition.Inspect) }
func (j *Judge) decides() bool  { return isOn(j.definition.Decision) }

func (j *Judge) mayAbstain() bool {
	return j.definition.NotApplicable != nil && j.definition.NotApplicable.Allowed
}

func isOn(key *bool) bool { return key != nil && *key }

// Hash is 128 bits, in hex, that tell apart any two lists of texts.
func Hash(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprint(hash, len(part), ":")
		_, _ = io.WriteString(hash, part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
