package align

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

// searchedForLabels is how many units are looked at for a judge's label_field,
// and takenFromField how many of their labels are kept unless more are asked for.
const searchedForLabels, takenFromField = 20_000, 1000

// takeFieldLabels copies a judge's label_field into labels, under the field's name as labeler.
func (a *Aligner) takeFieldLabels(ctx context.Context, j *judge.Judge, limit int) error {
	calibration := j.Definition().Calibration
	if calibration.LabelField == "" {
		return nil
	}
	like := results.Label{Monitor: a.Monitor.Name, Evaluator: j.Name(), Labeler: calibration.LabelField, LabeledAt: a.Now}
	var labels []results.Label
	var ids []string
	searched := 0
	selection := source.Selection{Limit: max(limit, searchedForLabels), Fields: []string{calibration.LabelField}}
	err := a.Sources.Units(ctx, a.filtered(a.Monitor.Filters), selection, func(u *source.Found) (err error) {
		searched++
		text := strings.TrimSpace(u.Fields[calibration.LabelField])
		if text == "" {
			return nil
		}
		label := like
		label.Value, err = labelValue(rows.ValueOf(rawjson.Quote(text)), calibration.LabelScale, j.Scale())
		if err != nil {
			return monitors.Problems{{File: a.Monitor.File, Place: "label_field", Message: fmt.Sprintf("in %s, %v; label_scale gives the field's own scale", u.ID, err)}}
		}
		label.UnitID = u.ID
		labels = append(labels, label)
		ids = append(ids, u.ID)
		return nil
	})
	if err != nil {
		return err
	}
	if len(labels) == 0 {
		return fmt.Errorf("none of %d units has %s, which is the label_field of %s", searched, calibration.LabelField, j.Name())
	}
	// An outcome that nearly every unit has is as random as they are. Feedback that a few users chose to give is not.
	atRandom := len(labels) >= searched*95/100
	labels, err = a.scoredFirst(ctx, labels, ids, limit)
	if err != nil {
		return err
	}
	labels = slices.CompactFunc(labels, func(a, b results.Label) bool { return a.UnitID == b.UnitID })
	for i := range labels {
		labels[i].AtRandom = atRandom
	}
	if _, err := a.Store.DeleteLabels(ctx, like); err != nil {
		return err
	}
	return a.Store.SaveLabels(ctx, labels)
}

// scoredFirst keeps at most limit labels, and prefers units whose verdicts are paid for.
func (a *Aligner) scoredFirst(ctx context.Context, labels []results.Label, ids []string, limit int) ([]results.Label, error) {
	scored, err := a.Store.FindScored(ctx, a.Monitor.Name, ids)
	order := make(map[string]uint64, len(ids))
	for _, id := range ids {
		order[id] = shuffled("choose", id) | 1<<63
	}
	for _, u := range scored {
		order[u.UnitID] &^= 1 << 63
	}
	slices.SortFunc(labels, func(a, b results.Label) int { return cmp.Compare(order[a.UnitID], order[b.UnitID]) })
	return labels[:min(len(labels), limit)], err
}
