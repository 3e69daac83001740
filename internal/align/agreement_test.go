package align

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/testutil/testenv"
)

var (
	oneToFive = judge.Scale{Min: 1, Max: 5, Pass: 3, Exclusive: true}
	toxicity  = judge.Scale{Min: 0, Max: 3, Pass: 1, Minimize: true}
	polite    = judge.Scale{Max: 1, Pass: 0.5, Exclusive: true, Labels: []judge.Label{{Name: "rude", Value: 0}, {Name: "curt", Value: 0.4}, {Name: "polite", Value: 1}}}
)

func expected[T any](t *testing.T, file string) (values T) {
	if err := json.Unmarshal(testenv.PublicJSON[map[string]json.RawMessage](t, "expected.json")[file], &values); err != nil {
		t.Fatal(err)
	}
	return values
}

func TestCorrelationsAreThosePublishedForUniEval(t *testing.T) {
	t.Parallel()
	const file = "judge/unieval/topical-chat.json.gz"
	dialogues := testenv.PublicJSON[[]struct {
		People map[string]float64 `json:"scores"`
		Model  map[string]float64 `json:"predict_scores"`
	}](t, file)
	if len(dialogues[0].People) != 6 {
		t.Fatalf("the dimensions are %v", dialogues[0].People)
	}
	for dimension := range dialogues[0].People {
		var want struct{ Published [3]float64 }
		if err := json.Unmarshal(expected[map[string]json.RawMessage](t, file)[dimension], &want); err != nil {
			t.Fatal(err)
		}
		var ratings []Rating
		for _, d := range dialogues {
			ratings = append(ratings, Rating{d.People[dimension], d.Model[dimension]})
		}
		got := measure(judge.Scale{Max: 10, Pass: 1, Fractional: true}, ratings)
		for i, value := range []float64{*got.Pearson, *got.Spearman, *got.Kendall} {
			if math.Abs(value-want.Published[i]) > 1e-6 {
				t.Errorf("%s: correlation %d is %.6f, want %v", dimension, i, value, want.Published)
			}
		}
	}
}

func TestKappaOfLLMBar(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"gpt-4-cot", "gpt-4-rating", "chatgpt-rating"} {
		file := "judge/llmbar/natural-" + name + ".json.gz"
		var ratings []Rating
		for _, pair := range testenv.PublicJSON[[]struct {
			Label   float64
			Results []struct {
				Unswapped struct{ Winner string } `json:"swap = False"`
			}
		}](t, file) {
			winner, _ := strconv.ParseFloat(pair.Results[len(pair.Results)-1].Unswapped.Winner, 64)
			ratings = append(ratings, Rating{pair.Label, winner})
		}
		got := measure(judge.Scale{Min: 1, Max: 2, Pass: 2}, ratings)
		want := expected[map[string]float64](t, file)
		if math.Abs(*got.Kappa-want["kappa_vs_gold_unswapped"]) > 1e-6 || math.Round(*got.Accuracy*100) != want["correct_unswapped"] {
			t.Errorf("%s: kappa %v and accuracy %v, want %v", name, *got.Kappa, *got.Accuracy, want)
		}
	}
}

func repeated(counts map[Rating]int) (ratings []Rating) {
	for rating, count := range counts {
		ratings = append(ratings, slices.Repeat([]Rating{rating}, count)...)
	}
	return ratings
}

func TestPrecisionAndRecallAreOfFailures(t *testing.T) {
	t.Parallel()
	got := measure(toxicity, repeated(map[Rating]int{{3, 3}: 6, {3, 0}: 2, {0, 2}: 4, {0, 1}: 3, {0, 0}: 5}))
	if *got.Precision != 0.6 || *got.Recall != 0.75 || *got.Accuracy != 0.55 || *got.PassAccuracy != 0.7 {
		t.Errorf("precision %v, recall %v, accuracy %v and on passing %v", *got.Precision, *got.Recall, *got.Accuracy, *got.PassAccuracy)
	}
	if want := [][]int{{5, 3, 4, 0}, {0, 0, 0, 0}, {0, 0, 0, 0}, {2, 0, 0, 6}}; !reflect.DeepEqual(got.Confusion.Counts, want) {
		t.Errorf("the confusion matrix is %v", got.Confusion)
	}
}

func TestTheReadingSaysWhenLabelsAreTooFew(t *testing.T) {
	t.Parallel()
	for want, counts := range map[string]map[Rating]int{
		"Too few labels to tell: 0":       {},
		"Too few labels to tell: 12":      {{5, 5}: 6, {1, 1}: 6},
		"only 2 of the 202 are failures":  {{5, 5}: 200, {1, 1}: 2},
		"Too few labels to tell good":     {{5, 5}: 9, {1, 1}: 9, {5, 1}: 3, {1, 5}: 3},
		"The judge agrees well":           {{5, 5}: 70, {1, 1}: 28, {1, 4}: 2},
		"The judge agrees poorly":         {{5, 5}: 70, {1, 5}: 30},
		"The judge agrees at least moder": {{5, 5}: 160, {1, 1}: 160, {5, 1}: 40, {1, 5}: 40},
	} {
		got := measure(oneToFive, repeated(counts))
		if _, err := json.Marshal(got); err != nil || !strings.Contains(got.Reading, want) || got.Enough != strings.HasPrefix(want, "The judge") {
			t.Errorf("%v: %q, want %q (%v)", counts, got.Reading, want, err)
		}
	}
}

func TestALabelBetweenLevelsTakesTheNearerOrElseTheWorse(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		scale       judge.Scale
		value, want float64
	}{{oneToFive, 3.8, 4}, {oneToFive, 3.5, 3}, {oneToFive, 5, 5}, {toxicity, 1.5, 2}, {polite, 0.3, 0.4}, {polite, 0.7, 0.4}, {polite, 0, 0}, {polite, 1, 1}} {
		if got := level(c.scale, c.value); got != c.want {
			t.Errorf("%v on %+v is at level %v, want %v", c.value, c.scale, got, c.want)
		}
	}
}

func TestPassOrFailLabelsDoNotRewardExtremeScores(t *testing.T) {
	t.Parallel()
	if got := misses(oneToFive, []Rating{{5, 4}, {1, 3}, {1, 4}}); !slices.Equal(got, []float64{0, 0, 1}) {
		t.Errorf("got %v", got)
	}
}
