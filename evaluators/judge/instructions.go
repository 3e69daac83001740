package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/monitors"
)

// brief writes the part of a prompt that is the same for every unit, and the shape of the reply.
func (j *Judge) brief(inspecting bool) (string, *Schema) {
	d := &j.definition
	sections := []string{"You are an impartial evaluator of an AI agent's recorded work. Answer the question that you are given about it, and judge nothing else.", FenceRule}
	if rubric := j.rubric(); rubric != "" {
		sections = append(sections, "Rubric:\n"+rubric)
	}
	if len(d.Steps) > 0 {
		steps := []string{"Work through these steps:"}
		for i, step := range d.Steps {
			steps = append(steps, fmt.Sprintf("%d. %s", i+1, step))
		}
		sections = append(sections, strings.Join(steps, "\n"))
	}
	for i, example := range d.Examples {
		sections = append(sections, fmt.Sprintf("Example %d:\n%s", i+1, j.example(example)))
	}
	if j.decides() {
		return strings.Join(append(sections, j.decisionFormat()), "\n\n"), nil
	}
	format, schema := j.replyFormat(inspecting)
	if inspecting {
		sections = append(sections, inspectionRule)
	}
	return strings.Join(append(sections, format), "\n\n"), schema
}

func (j *Judge) rubric() string {
	var lines []string
	for _, key := range slices.SortedFunc(maps.Keys(j.definition.Rubric), func(a, b string) int {
		low, _ := j.scale.level(a)
		high, _ := j.scale.level(b)
		return cmp.Or(cmp.Compare(min(len(a), 1), min(len(b), 1)), cmp.Compare(low, high), strings.Compare(a, b))
	}) {
		lines = append(lines, strings.TrimPrefix(key+": "+strings.TrimSpace(j.definition.Rubric[key]), ": "))
	}
	return strings.Join(lines, "\n")
}

func (j *Judge) example(example monitors.Example) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(example.Fields)) {
		lines = append(lines, Fence(name, j.setting.Masker.MaskValue(name, example.Fields[name])))
	}
	if example.Reasoning != "" {
		lines = append(lines, "Reasoning: "+example.Reasoning)
	}
	verdict := example.Label
	if verdict == "" && example.Score != nil {
		verdict = number(*example.Score)
	}
	return strings.Join(append(lines, "Right verdict: "+verdict), "\n")
}

func (j *Judge) replyFormat(inspecting bool) (string, *Schema) {
	format := "Reply with one JSON object and nothing else. Its keys, in this order:"
	schema := Object()
	add := func(name, meaning string, shape *Schema) {
		format += fmt.Sprintf("\n- %q: %s", name, meaning)
		schema.Properties = append(schema.Properties, Key(name, shape))
	}
	add("reasoning", "the evidence for your verdict, in a few short sentences", Text())
	for _, name := range j.definition.Details {
		add(name, "a list of short, specific points; it may be empty", List(Text()))
	}
	if inspecting {
		add("read", "the numbers of the pieces that you want to read next, or an empty list if your verdict is final", List(&Schema{Type: "integer"}))
	}
	if s := j.scale; s.Labels != nil {
		names := s.labelNames()
		meaning := "exactly " + s.choices()
		if j.mayAbstain() {
			names = append(names, notApplicable)
			meaning = meaning + "; or " + notApplicable + " " + j.whenNotApplicable()
		}
		add("label", meaning, Text(names...))
	} else {
		shape := &Schema{Type: "integer", Min: &s.Min, Max: &s.Max, Nullable: j.mayAbstain()}
		meaning := "a whole number"
		if s.Fractional {
			shape.Type = "number"
			meaning = "a number, with decimals if need be,"
		}
		meaning += " from " + number(s.Min) + " to " + number(s.Max) + j.direction()
		if j.mayAbstain() {
			meaning += "; or null " + j.whenNotApplicable()
		}
		add("score", meaning, shape)
	}
	if j.definition.EscalateTo != "" {
		add("confidence", "high if any careful expert would give the same verdict, otherwise medium or low", Text("high", "medium", "low"))
	}
	return format, schema
}

// direction is said only where no rubric says what the levels mean.
func (j *Judge) direction() string {
	switch {
	case len(j.definition.Rubric) > 0:
		return ""
	case j.scale.Minimize:
		return ", where lower is better"
	}
	return ", where higher is better"
}

func (j *Judge) whenNotApplicable() string {
	if when := j.definition.NotApplicable.When; when != "" {
		return "if the question does not apply, which is when: " + when
	}
	return "if the question does not apply to this material"
}
