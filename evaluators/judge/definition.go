package judge

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/monitors"
)

const (
	notApplicable = "not_applicable"
	mostRepeats   = 15
	mostSteps     = 30
)

func newScale(d *monitors.Judge, at monitors.Place) Scale {
	bounds := cmp.Or(d.Scale, &monitors.Bounds{Min: 1, Max: 5})
	s := Scale{Min: bounds.Min, Max: bounds.Max, Fractional: *cmp.Or(d.Fractional, &bounds.Fractional)}
	if d.Labels != nil {
		s = labelScale(d, at)
	}
	direction := cmp.Or(d.Direction, "maximize")
	at.Key("direction").OneOf(&direction, "maximize", "minimize")
	s.Minimize = direction == "minimize"
	s.Pass = *cmp.Or(d.Pass, new((s.Min+s.Max)/2))
	s.Exclusive = d.Pass == nil
	if !s.holds(s.Pass) {
		at.Key("pass").Errorf("must be on the scale, from %v to %v", s.Min, s.Max)
	}
	return s
}

func labelScale(d *monitors.Judge, at monitors.Place) Scale {
	if d.Scale != nil || isOn(d.Fractional) {
		at.Key("labels").Errorf("cannot be used with scale or fractional; keep one of them")
	}
	var s Scale
	for _, name := range slices.Sorted(maps.Keys(d.Labels)) {
		if _, twice := s.Label(name); twice || name == "" || name != strings.TrimSpace(name) || strings.EqualFold(name, notApplicable) {
			at.Key("labels").Errorf("%q cannot be a label: it must differ from the others and from %s, and have no space at its ends", name, notApplicable)
		}
		s.Labels = append(s.Labels, Label{name, d.Labels[name]})
	}
	slices.SortStableFunc(s.Labels, func(a, b Label) int { return cmp.Compare(a.Value, b.Value) })
	if len(s.Labels) > 0 {
		s.Min = s.Labels[0].Value
		s.Max = s.Labels[len(s.Labels)-1].Value
	}
	if s.Min == s.Max {
		at.Key("labels").Errorf("needs at least two different values, as in { polite = 1, rude = 0 }")
	}
	return s
}

// level reads a key of a rubric: a label, a score, or a range of scores such as "1-2".
func (s Scale) level(key string) (float64, bool) {
	if s.Labels != nil {
		label, ok := s.Label(key)
		return label.Value, ok
	}
	if from, to, isRange := strings.Cut(key, "-"); isRange && from != "" {
		low, lowOK := s.level(from)
		high, highOK := s.level(to)
		return low, lowOK && highOK && low < high
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(key), 64)
	return value, err == nil && s.holds(value)
}

func (s Scale) choices() string {
	if s.Labels == nil {
		return "a score from " + number(s.Min) + " to " + number(s.Max)
	}
	return "one of " + strings.Join(s.labelNames(), ", ")
}

func (s Scale) labelNames() []string {
	names := make([]string, len(s.Labels))
	for i, label := range s.Labels {
		names[i] = label.Name
	}
	return names
}

// detailName is what every provider takes as the name of a property.
var detailName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// ownKeys are the keys of a reply, and of Verdict.Details, that Assay gives a meaning.
var ownKeys = []string{"reasoning", "reason", "explanation", "score", "rating", "label", "confidence", "read",
	"shortened", "votes", "probabilities", "escalated_from", "inspected"}

func (j *Judge) checkGuidance(at monitors.Place) {
	d := &j.definition
	for _, key := range slices.Sorted(maps.Keys(d.Rubric)) {
		if _, ok := j.scale.level(key); !ok && key != "" {
			at.Key("rubric").Key(key).Errorf("is not a level of this judge, which gives %s", j.scale.choices())
		}
	}
	for i, example := range d.Examples {
		_, known := j.scale.Label(example.Label)
		switch at := at.Key("examples").Index(i); {
		case len(example.Fields) == 0:
			at.Errorf("needs the text that is judged, such as input and output")
		case j.mayAbstain() && example.Label == notApplicable:
		case j.scale.Labels != nil && !known:
			at.Key("label").Errorf("must be %s", j.scale.choices())
		case j.scale.Labels == nil && (example.Score == nil || !j.scale.holds(*example.Score)):
			at.Key("score").Errorf("must be %s", j.scale.choices())
		}
		for _, name := range slices.Sorted(maps.Keys(example.Fields)) {
			checkVariable(&name, j.setting.Monitor, at.Key("examples").Index(i).Key(name))
		}
	}
	for i, name := range d.Details {
		if !detailName.MatchString(name) || len(name) > 64 || slices.Contains(ownKeys, name) || slices.Index(d.Details, name) < i {
			at.Key("details").Index(i).Errorf("%q cannot name a field; use a new name in lower-case letters, digits and underscores", name)
		}
	}
}

func (j *Judge) checkMethod(at monitors.Place) {
	d := &j.definition
	if j.repeats() < 1 || j.repeats() > mostRepeats {
		at.Key("repeats").Errorf("must be between 1 and %d", mostRepeats)
	}
	if j.maxSteps() < 2 || j.maxSteps() > mostSteps {
		at.Key("max_steps").Errorf("must be between 2 and %d", mostSteps)
	}
	if !j.decides() {
		return
	}
	if levels := len(j.scale.Levels()); levels == 0 || levels > mostOptions {
		at.Key("decision").Errorf("needs labels or a scale of whole numbers, with at most %d levels", mostOptions)
	}
	if len(d.Details) > 0 || j.inspects() || j.repeats() > 1 {
		at.Key("decision").Errorf("reads a single token, so it cannot be used with details, inspect or repeats")
	}
}

func (j *Judge) chooseModels(at monitors.Place) {
	d := &j.definition
	known := slices.Sorted(maps.Keys(j.setting.Models))
	check := func(name string, at monitors.Place) {
		if j.setting.Models[name] == nil && (len(known) > 0 || name != monitors.DefaultModel) {
			at.Unknown("model", name, known)
		}
	}
	switch {
	case len(d.Models) > 0:
		j.panel = d.Models
		for i, name := range d.Models {
			check(name, at.Key("models").Index(i))
			if slices.Index(d.Models, name) < i {
				at.Key("models").Index(i).Errorf("%q is listed twice; use repeats to ask one model again", name)
			}
		}
		if d.Model != "" {
			at.Key("models").Errorf("cannot be used with model; keep one of them")
		}
	case d.Model == "" && len(known) == 1:
		j.panel = known
	default:
		j.panel = []string{cmp.Or(d.Model, monitors.DefaultModel)}
		check(j.panel[0], at.Key("model"))
	}
	if d.EscalateTo != "" {
		check(d.EscalateTo, at.Key("escalate_to"))
		if slices.Contains(j.panel, d.EscalateTo) {
			at.Key("escalate_to").Errorf("must be another model than the one that is asked first")
		}
	}
}

// measureRoom leaves space for the reply, and for text that takes more tokens than estimated.
func (j *Judge) measureRoom(at monitors.Place) {
	j.room = defaultContext
	for i, name := range j.Models() {
		context := contextTokens(j.setting.Models[name])
		if room := (context-min(context/4, 4096))*3/4 - EstimateTokens(j.instructions); i == 0 || room < j.room {
			j.room = room
		}
	}
	if j.room-EstimateTokens(j.definition.Prompt) < 100 {
		at.Errorf("has a prompt, rubric and examples that leave no room for a unit; shorten them, or raise the model's context_tokens")
	}
}
