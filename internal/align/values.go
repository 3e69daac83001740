package align

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/trace/rawjson"
)

var (
	// verdictWords say whether a unit is good, whichever way the judge's scale runs.
	verdictWords = map[string]bool{
		"pass": true, "passed": true, "good": true, "up": true, "thumbs_up": true, "👍": true,
		"fail": false, "failed": false, "bad": false, "down": false, "thumbs_down": false, "👎": false,
	}
	truthWords = map[string]bool{"true": true, "yes": true, "y": true, "false": false, "no": false, "n": false}
)

// labelValue puts a label on a judge's scale. A number is on the scale from, whose
// first end stands for the judge's lowest value, or on the judge's own if from is nil.
func labelValue(label rows.Value, from []float64, scale judge.Scale) (float64, error) {
	number, err := label.Number()
	converted := from != nil && err == nil // a label may be named by a number of another scale
	if named, found := scale.Label(label.Text()); found && !converted {
		return named.Value, nil
	}
	word := rows.Normalize(label.Text())
	if good, found := verdictWords[word]; found {
		return end(scale, good), nil
	}
	if truth, found := truthWords[word]; found {
		if from == nil && scale.Minimize {
			return 0, fmt.Errorf("%s could be good or bad, since lower is better for this judge; give the scale 0,1 if it means the highest value, or 1,0", label.Quoted())
		}
		if from == nil {
			return end(scale, truth), nil
		}
		number = max(from[0], from[1])
		err = nil
		if !truth {
			number = min(from[0], from[1])
		}
	}
	switch {
	case err != nil:
		return 0, fmt.Errorf("%w; use %s, or pass or fail", err, describe(scale))
	case from != nil:
		share := (number - from[0]) / (from[1] - from[0])
		if share < 0 || share > 1 {
			return 0, fmt.Errorf("%s is off the scale of %g to %g", label.Quoted(), from[0], from[1])
		}
		return math.Round((scale.Min+share*(scale.Max-scale.Min))*1e12) / 1e12, nil
	case number < scale.Min || number > scale.Max:
		return 0, fmt.Errorf("%s is %w: use %s", label.Quoted(), errOffScale, describe(scale))
	}
	return number, nil
}

var errOffScale = errors.New("off the judge's scale")

func describe(scale judge.Scale) string {
	if scale.Labels == nil {
		return fmt.Sprintf("a number from %g to %g", scale.Min, scale.Max)
	}
	names := make([]string, len(scale.Labels))
	for i, label := range scale.Labels {
		names[i] = fmt.Sprintf("%s (%g)", label.Name, label.Value)
	}
	return "one of " + strings.Join(names, ", ")
}

// LabelValue reads a label as a file of labels may spell it, on the judge's own scale.
func LabelValue(text string, scale judge.Scale) (float64, error) {
	return labelValue(rows.ValueOf(rawjson.Quote(text)), nil, scale)
}
