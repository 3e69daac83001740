package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/trace/rawjson"
)

// opinion is what one reply says.
type opinion struct {
	value             float64
	label, reasoning  string
	abstained, unsure bool
	details           map[string][]string
	probabilities     map[string]float64
	read              []int // the pieces that an inspecting judge wants next
}

var (
	// ErrNoVerdict is for a reply that is garbled, as against one that is off the scale.
	ErrNoVerdict = errors.New("the reply holds no verdict")
	errCutOff    = errors.New("the reply was cut off")
	errTwoMinds  = errors.New("the reply holds verdicts that disagree")
	errQuoted    = errors.New("the reply's verdict may be a quotation, since the unit's text holds the same one")
)

// agrees tells whether two opinions give the same verdict.
func (o opinion) agrees(other opinion) bool {
	return o.value == other.value && o.label == other.label && o.abstained == other.abstained
}

// read finds the judge's own verdict in its reply to a prompt.
func (j *Judge) read(reply Reply, prompt string) (opinion, error) {
	if j.decides() {
		return j.readDecision(reply, prompt)
	}
	return j.readText(reply, prompt)
}

// readText takes a verdict only where the reply can mean nothing else. An
// error costs one more call, and a misreading would cost a wrong score.
func (j *Judge) readText(reply Reply, prompt string) (opinion, error) {
	if reply.Stop == CutOff {
		return opinion{}, errCutOff
	}
	text := finalAnswer(reply.Text, prompt)
	var o opinion
	var err error
	switch {
	case !isObject(text):
		o, err = j.readProse(text, prompt)
	case isEchoed(text, prompt):
		err = errQuoted
	default:
		o, err = j.readObject(text)
	}
	if err != nil {
		return opinion{}, err
	}
	o.unsure = o.unsure || !o.abstained && j.scale.middling(o.value)
	return o, nil
}

// isEchoed tells whether a reply is word for word in the unit's own text.
func isEchoed(text, prompt string) bool {
	if !strings.Contains(prompt, text) {
		return false
	}
	for _, recorded := range Unfence(prompt) {
		if strings.Contains(recorded, text) {
			return true
		}
	}
	return false
}

// readObject reads the verdict among an object's own keys, and never one that is nested or in a string.
func (j *Judge) readObject(object string) (opinion, error) {
	var o opinion
	var verdicts []rawjson.Value
	for key, value := range rawjson.Parse(object).Members() {
		name := strings.ToLower(key)
		switch {
		case j.isVerdictKey(name):
			verdicts = append(verdicts, value)
		case name == "reasoning", o.reasoning == "" && (name == "reason" || name == "explanation"):
			o.reasoning = value.Text()
		case name == "confidence":
			o.unsure = !strings.EqualFold(value.Str(), "high")
		case name == "read":
			for _, piece := range value.List() {
				o.read = append(o.read, int(piece.Int()))
			}
		case slices.Contains(j.definition.Details, name):
			if o.details == nil {
				o.details = map[string][]string{}
			}
			o.details[name] = []string{}
			for _, point := range value.List() {
				o.details[name] = append(o.details[name], point.Text())
			}
		}
	}
	if len(verdicts) == 0 {
		return opinion{}, ErrNoVerdict
	}
	for i, verdict := range verdicts {
		said, err := j.opinionOf(cmp.Or(verdict.Str(), string(verdict), "null"))
		if err != nil {
			return opinion{}, err
		}
		if i > 0 && !said.agrees(o) {
			return opinion{}, errTwoMinds
		}
		o.value = said.value
		o.label = said.label
		o.abstained = said.abstained
	}
	return o, nil
}

func (j *Judge) isVerdictKey(name string) bool {
	if j.scale.Labels != nil {
		return name == "label"
	}
	return name == "score" || name == "rating"
}

// opinionOf reads a verdict alone: a label, a number, or a number out of the scale's highest.
func (j *Judge) opinionOf(said string) (opinion, error) {
	if label, ok := j.scale.Label(said); ok {
		return opinion{value: label.Value, label: label.Name}, nil
	}
	said = strings.TrimSpace(said)
	if j.mayAbstain() && slices.Contains([]string{"null", notApplicable, "not applicable", "n/a"}, strings.ToLower(said)) {
		return opinion{abstained: true}, nil
	}
	digits, outOf, isShare := strings.Cut(said, "/")
	value, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if j.scale.Labels != nil || err != nil || !j.scale.holds(value) || isShare && strings.TrimSpace(outOf) != number(j.scale.Max) {
		return opinion{}, fmt.Errorf("the judge answered %q, which is not %s", Shorten(said, 0), j.scale.choices())
	}
	return opinion{value: value}, nil
}
