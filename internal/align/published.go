package align

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

// consensus is all the labels of one unit, as one.
type consensus struct {
	UnitID string
	// Value is the median, which for three labelers and two levels is the majority.
	Value    float64
	Note     string
	AtRandom bool
	Fields   results.JSON
}

// byUnit merges labels, which are in order of their units.
func byUnit(labels []results.Label) []consensus {
	var merged []consensus
	for len(labels) > 0 {
		c := consensus{UnitID: labels[0].UnitID}
		var values []stats.Observation
		var notes []string
		for ; len(labels) > 0 && labels[0].UnitID == c.UnitID; labels = labels[1:] {
			label := labels[0]
			values = append(values, stats.Observation{Value: label.Value, Weight: 1})
			c.AtRandom = c.AtRandom || label.AtRandom
			c.Fields = cmp.Or(c.Fields, label.Fields)
			if label.Note != "" {
				notes = append(notes, string(label.Note))
			}
		}
		stats.SortByValue(values)
		c.Value = stats.Quantile(values, 0.5)
		c.Note = strings.Join(notes, "; ")
		merged = append(merged, c)
	}
	return merged
}

// scoredLabel is a unit's labels beside its published verdict.
type scoredLabel struct {
	label consensus
	score results.LabelledScore
}

// scoredLabels lists the labelled units that have a published verdict, oldest first.
func scoredLabels(ctx context.Context, s *store.Store, monitor, evaluator string) ([]scoredLabel, error) {
	labels, err := s.Labels(ctx, monitor, evaluator)
	if err != nil || len(labels) == 0 {
		return nil, err
	}
	scores, err := s.LabelledScores(ctx, monitor, evaluator)
	units := map[string]consensus{}
	for _, c := range byUnit(labels) {
		units[c.UnitID] = c
	}
	var found []scoredLabel
	for _, score := range scores {
		if c, labelled := units[score.UnitID]; labelled {
			found = append(found, scoredLabel{c, score})
		}
	}
	return found, err
}

// ofLatestVersion drops the verdicts of earlier versions, which are never mixed with it.
func ofLatestVersion(scored []scoredLabel) []scoredLabel {
	if len(scored) == 0 {
		return nil
	}
	latest := scored[len(scored)-1].score.Version
	return slices.DeleteFunc(slices.Clone(scored), func(u scoredLabel) bool { return u.score.Version != latest })
}

func ratingsOf(scored []scoredLabel) []Rating {
	ratings := make([]Rating, len(scored))
	for i, u := range scored {
		ratings[i] = Rating{u.label.Value, u.score.Value}
	}
	return ratings
}

// Standing is how a judge's published verdicts compare with the labels so far.
type Standing struct {
	Agreement
	Correction
}

// Correction is a corrected pass rate, or the reason that there is none.
type Correction struct {
	Corrected   *Corrected `json:"corrected"`
	Uncorrected string     `json:"uncorrected,omitempty"`
}

// Corrected is the share of a period's units that the labelers would pass, beside the judge's.
type Corrected struct {
	Raw     float64 `json:"raw"`
	RawLow  float64 `json:"raw_low"`
	RawHigh float64 `json:"raw_high"`
	Rate    float64 `json:"rate"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	Labels  int     `json:"labels"`
	// Version, FirstBucket and LastBucket are those that the labelled units come from.
	Version     string    `json:"version"`
	FirstBucket time.Time `json:"first_bucket"`
	LastBucket  time.Time `json:"last_bucket"`
}

// Published compares labels with the verdicts in scores. It calls no model.
func Published(ctx context.Context, s *store.Store, monitor string, j *judge.Judge) (*Standing, error) {
	scored, err := scoredLabels(ctx, s, monitor, j.Name())
	if err != nil {
		return nil, err
	}
	correction, err := correct(ctx, s, monitor, j, scored)
	return &Standing{measure(j.Scale(), ratingsOf(ofLatestVersion(scored))), correction}, err
}

// correct holds only for the period that the labels were drawn from: how often
// the judge's passes are right changes whenever the agent's quality does.
func correct(ctx context.Context, s *store.Store, monitor string, j *judge.Judge, scored []scoredLabel) (Correction, error) {
	scored = ofLatestVersion(slices.DeleteFunc(slices.Clone(scored), func(u scoredLabel) bool { return !u.label.AtRandom || u.score.Weight == 0 }))
	if len(scored) < fewestLabels {
		return Correction{Uncorrected: fmt.Sprintf("it needs %d labels on scored units that were drawn at random, and there are %d", fewestLabels, len(scored))}, nil
	}
	first := scored[0].score
	last := scored[len(scored)-1].score
	raw, n, err := s.JudgedRate(ctx, results.JudgedPeriod{Monitor: monitor, Evaluator: j.Name(), Version: last.Version, First: first.BucketStart, Last: last.BucketStart})
	if err != nil {
		return Correction{}, err
	}
	byVerdict := map[bool][]stats.Observation{}
	least := leastWeight(scored)
	for _, u := range scored {
		passed := one[float64](labelPasses(j.Scale(), u.label.Value))
		byVerdict[u.score.Passed] = append(byVerdict[u.score.Passed], stats.Observation{Value: passed, Weight: max(u.score.Weight, least)})
	}
	rate, ok := stats.CorrectedRate(stats.Summary{Mean: raw, N: n}, stats.Summarize(byVerdict[true]), stats.Summarize(byVerdict[false]))
	if !ok {
		return Correction{Uncorrected: "it needs random labels both on units that the judge passed and on units that it failed"}, nil
	}
	rawInterval := stats.Wilson(raw, n, 0.95)
	return Correction{Corrected: &Corrected{
		Raw: raw, RawLow: rawInterval.Low, RawHigh: rawInterval.High, Rate: rate.Value, Low: rate.Low, High: rate.High,
		Labels: len(scored), Version: last.Version, FirstBucket: first.BucketStart, LastBucket: last.BucketStart,
	}}, nil
}

// leastWeight is the fewest units that any of the labelled ones stands for.
// A run samples each stratum from the lowest hash up, and a draw straight from
// the source takes the lowest hashes of all. So a unit is in both only if its hash
// is under both cuts, and the lower cut decides its weight. After a draw from the
// scored units, the highest hash is that of the most fully sampled stratum, and weights stay as they are.
func leastWeight(scored []scoredLabel) float64 {
	var highest uint64
	for _, u := range scored {
		hash := md5.Sum([]byte(u.label.UnitID))
		highest = max(highest, binary.BigEndian.Uint64(hash[:]))
	}
	return math.MaxUint64 / float64(highest)
}
