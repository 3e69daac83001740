package align

import (
	"strings"
	"testing"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/trace/rawjson"
)

func TestLabelsOnAnyScale(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text    string
		from    []float64
		scale   judge.Scale
		want    float64
		problem string
	}{
		{"4", nil, oneToFive, 4, ""},
		{" 3,5 ", nil, oneToFive, 3.5, ""},
		{"75", []float64{0, 100}, oneToFive, 4, ""},
		{"-1", []float64{-1, 1}, oneToFive, 1, ""},
		{"1", []float64{10, 1}, oneToFive, 5, ""},
		{"Thumbs Up", nil, oneToFive, 5, ""},
		{"FALSE", nil, oneToFive, 1, ""},
		{"pass", nil, toxicity, 0, ""},
		{"true", []float64{1, 0}, toxicity, 0, ""},
		{"Curt", nil, polite, 0.4, ""},
		{"yes", nil, toxicity, 0, "could be good or bad"},
		{"0", nil, oneToFive, 0, "off the judge's scale: use a number from 1 to 5"},
		{"101", []float64{0, 100}, oneToFive, 0, "off the scale of 0 to 100"},
		{"NaN", nil, oneToFive, 0, "not a number"},
		{"impolite", nil, polite, 0, "one of rude (0), curt (0.4), polite (1)"},
	} {
		got, err := labelValue(rows.ValueOf(rawjson.Quote(c.text)), c.from, c.scale)
		if got != c.want || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%q from %v: %v, %v; want %v, %q", c.text, c.from, got, err, c.want, c.problem)
		}
	}
}

func FuzzLabelValue(f *testing.F) {
	f.Add("4", 0.0, 10.0)
	f.Add("yes", -1.0, 1.0)
	f.Fuzz(func(t *testing.T, text string, low, high float64) {
		if !(high-low < 1e9 && high-low > 1e-9) {
			t.Skip()
		}
		for _, from := range [][]float64{nil, {low, high}, {high, low}} {
			if got, err := labelValue(rows.ValueOf(rawjson.Quote(text)), from, oneToFive); err == nil && !(got >= 1 && got <= 5) {
				t.Errorf("%q from %v is %v", text, from, got)
			}
		}
	})
}
