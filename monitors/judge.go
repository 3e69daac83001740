package monitors

import (
	"maps"
	"slices"
)

// Judge is an evaluator that asks a model. A template holds the same keys, so
// its values are checked once the two are merged, by the judge package.
type Judge struct {
	Name        string `toml:"name"`
	Description string `toml:"description"`
	Template    string `toml:"template"`

	Prompt string `toml:"prompt"`
	// TranscriptPrompt takes the place of Prompt for units of several spans.
	TranscriptPrompt string    `toml:"transcript_prompt"`
	Rubric           Rubric    `toml:"rubric"`
	Steps            []string  `toml:"steps"`
	Examples         []Example `toml:"examples"`
	Details          []string  `toml:"details"`
	NotApplicable    *Escape   `toml:"not_applicable"`

	Scale      *Bounds            `toml:"scale"`
	Fractional *bool              `toml:"fractional"`
	Labels     map[string]float64 `toml:"labels"`
	Pass       *float64           `toml:"pass"`
	Direction  string             `toml:"direction"`

	Model      string   `toml:"model"`
	Models     []string `toml:"models"`
	EscalateTo string   `toml:"escalate_to"`
	Repeats    *int     `toml:"repeats"`
	Decision   *bool    `toml:"decision"`
	Inspect    *bool    `toml:"inspect"`
	MaxSteps   *int     `toml:"max_steps"`
	Calibration
}

func (j *Judge) validate(_ *Monitor, at Place) string {
	checkName(j.Name, at.Key("name"))
	j.Calibration.validate(at)
	return j.Name
}

// Bounds are the ends of a scale.
type Bounds struct {
	Min, Max float64
	// Fractional is true if either end was written with a decimal point.
	Fractional bool
}

// DecodeTOML reads [min, max].
func (b *Bounds) DecodeTOML(value Value, at Place) {
	*b = Bounds{Min: 1, Max: 5}
	if ends, _ := value.List(); len(ends) == 2 {
		low, lowOK := ends[0].Number()
		high, highOK := ends[1].Number()
		if lowOK && highOK && low < high && low >= -1e9 && high <= 1e9 {
			*b = Bounds{low, high, slices.ContainsFunc(ends, func(end Value) bool { _, is := end.raw.(float64); return is })}
			return
		}
	}
	at.Errorf(`must be the lowest and then the highest score, such as [1, 5]; if lower is better, add direction = "minimize"`)
}

// Rubric says what earns each score or label. The key "" holds guidance on no one level.
type Rubric map[string]string

// DecodeTOML reads a table by level, or plain text.
func (r *Rubric) DecodeTOML(value Value, at Place) {
	if text, ok := value.Text(); ok {
		*r = Rubric{"": text}
		return
	}
	value.Decode((*map[string]string)(r), at)
}

// Escape lets a judge answer that its question does not apply.
type Escape struct {
	Allowed bool
	When    string
}

// DecodeTOML reads true, false, or text that says when.
func (e *Escape) DecodeTOML(value Value, at Place) {
	e.When, e.Allowed = value.Text()
	if !e.Allowed {
		value.Decode(&e.Allowed, at)
	}
}

// Example is a worked verdict that is shown to the judge.
type Example struct {
	Fields    map[string]string
	Score     *float64
	Label     string
	Reasoning string
}

// DecodeTOML takes every key that is not part of the verdict as a field.
func (e *Example) DecodeTOML(value Value, at Place) {
	table, ok := value.Table()
	if !ok {
		at.Errorf(`must be a table, such as { input = "…", output = "…", score = 2, reasoning = "…" }`)
	}
	e.Fields = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch key {
		case "score":
			table[key].Decode(&e.Score, at.Key(key))
		case "label":
			table[key].Decode(&e.Label, at.Key(key))
		case "reasoning":
			table[key].Decode(&e.Reasoning, at.Key(key))
		default:
			var text string
			table[key].Decode(&text, at.Key(key))
			e.Fields[key] = text
		}
	}
}
