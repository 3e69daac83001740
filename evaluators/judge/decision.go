package judge

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// mostOptions keeps every option, and "not applicable", among the 20 tokens whose chances are reported.
const mostOptions = 19

const notApplicableToken = "X"

// tokens gives each level a name that is one token in any vocabulary: its digit, or a letter.
func (s Scale) tokens() []string {
	tokens := make([]string, len(s.Levels()))
	for i, level := range s.Levels() {
		tokens[i] = level.Name
		if s.Labels != nil || s.Min < 0 || s.Max > 9 {
			tokens[i] = string(rune('A' + i))
		}
	}
	return tokens
}

func (j *Judge) decisionFormat() string {
	lines := []string{"Reply with exactly one character, your verdict" + j.direction() + ", and nothing else:"}
	for i, token := range j.scale.tokens() {
		if level := j.scale.Levels()[i]; j.scale.Labels == nil {
			lines = append(lines, token+" for a score of "+level.Name)
		} else {
			lines = append(lines, token+" for "+level.Name)
		}
	}
	if j.mayAbstain() {
		lines = append(lines, notApplicableToken+" "+j.whenNotApplicable())
	}
	return strings.Join(lines, "\n")
}

// readDecision weighs each level by its probability. A model that reports none
// is taken at its word.
func (j *Judge) readDecision(reply Reply, prompt string) (opinion, error) {
	levels := j.scale.Levels()
	tokens := j.scale.tokens()
	if j.mayAbstain() {
		tokens = append(tokens, notApplicableToken)
	}
	said := strings.ToUpper(strings.Trim(finalAnswer(reply.Text, prompt), decoration))
	if !slices.Contains(tokens, said) {
		return j.readText(reply, prompt)
	}
	chances := make([]float64, len(tokens))
	total := 0.0
	for token, chance := range reply.Chances {
		if i := slices.Index(tokens, strings.ToUpper(strings.TrimSpace(token))); i >= 0 {
			// Whole millionths add up the same in any order.
			chances[i] += math.Round(chance * 1e6)
			total += math.Round(chance * 1e6)
		}
	}
	if total < 0.5e6 { // the first token was not the answer
		clear(chances)
		chances[slices.Index(tokens, said)] = 1
		total = 1
	}
	likeliest := slices.Index(chances, slices.Max(chances))
	if likeliest == len(levels) {
		return opinion{abstained: true, reasoning: "The judge found that the question does not apply."}, nil
	}
	if j.mayAbstain() {
		total -= chances[len(levels)]
	}
	o := opinion{probabilities: map[string]float64{}}
	passing := 0.0
	for i, level := range levels {
		chance := chances[i] / total
		o.value += chance * level.Value
		o.probabilities[level.Name] = math.Round(chance*1e4) / 1e4
		if j.scale.Passes(level.Value) {
			passing += chance
		}
	}
	o.value = min(max(o.value, j.scale.Min), j.scale.Max)
	o.unsure = max(passing, 1-passing) < 0.9
	o.reasoning = fmt.Sprintf("The judge chose %s, with probability %.2f.", levels[likeliest].Name, chances[likeliest]/total)
	if total == 1 {
		o.probabilities = nil
		o.unsure = j.scale.middling(o.value)
		o.reasoning = fmt.Sprintf("The judge chose %s; the model reported no probabilities.", levels[likeliest].Name)
	}
	if j.scale.Labels != nil {
		o.label = levels[likeliest].Name
	}
	return o, nil
}
