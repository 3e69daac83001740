package align

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

const (
	shownDisagreements = 12
	shownAgreements    = 4
	shownBytes         = 3000 // of one unit
)

// TuneOptions say who rewrites a rubric, and how many times.
type TuneOptions struct {
	Model         string
	Rounds, Limit int
}

// Tuning is what `tune` found.
type Tuning struct {
	Monitor string `json:"monitor"`
	Judge   string `json:"judge"`
	// Improved is true only if the new rubric is really better on the held-out labels.
	Improved bool   `json:"improved"`
	Reading  string `json:"reading"`
	Training int    `json:"training_labels"`
	HeldOut  int    `json:"held_out_labels"`
	// Before, After and Contest are on the held-out labels, if a rewrite got that far.
	Before  *Agreement `json:"before"`
	After   *Agreement `json:"after"`
	Contest *Contest   `json:"contest"`
	// Diff and File, the monitor's new text, are empty unless Improved.
	Diff       string  `json:"diff"`
	File       string  `json:"-"`
	Written    bool    `json:"written"`
	JudgeCalls int64   `json:"judge_calls"`
	CostUSD    float64 `json:"cost_usd"`
}

// Tune has a model rewrite a judge's rubric from half of the labels. Only the
// best rewrite meets the other half, once, so that choosing it cannot flatter it.
func (a *Aligner) Tune(ctx context.Context, j *judge.Judge, options TuneOptions) (*Tuning, error) {
	if _, err := a.withRubric(j, "x"); err != nil {
		return nil, err // before anything is paid for
	}
	units, _, err := a.labelledUnits(ctx, options.Limit, j)
	if err != nil {
		return nil, err
	}
	var training, unseen []labelledUnit
	for _, u := range units {
		if heldOut(u.UnitID) {
			unseen = append(unseen, u)
		} else {
			training = append(training, u)
		}
	}
	t := &Tuning{Monitor: a.Monitor.Name, Judge: j.Name(), Training: len(training), HeldOut: len(unseen)}
	defer func() {
		t.JudgeCalls = a.Spent.Calls
		t.CostUSD = a.Spent.CostUSD
	}()
	if min(len(training), len(unseen)) < fewestLabels/2 {
		t.Reading = fmt.Sprintf("Too few labels to tune: %d, of which half must be held out. 100 is usual.", len(units))
		return t, nil
	}
	start, err := a.try(ctx, j, j.Scale(), training)
	if err != nil {
		return nil, err
	}
	if len(start.disagreements()) == 0 {
		t.Reading = "The judge agrees with every training label, so there is nothing to learn from."
		return t, nil
	}
	best, err := a.train(ctx, start, options)
	if err != nil {
		return nil, err
	}
	if best == start {
		t.Reading = "No rewrite did better than the present rubric, even on the labels that it was written from."
		return t, nil
	}
	return t, a.holdOut(ctx, t, j, best.judge, unseen)
}

// heldOut goes by the unit alone, so that it stays on its side as labels are added.
func heldOut(unitID string) bool { return shuffled("tune", unitID)%2 == 1 }

// train returns the trial of the rubric that did best, which may be the first.
func (a *Aligner) train(ctx context.Context, best *trial, options TuneOptions) (*trial, error) {
	for round := 0; round < options.Rounds && len(best.disagreements()) > 0; round++ {
		rewritten, err := a.rewrite(ctx, best, round, options.Model)
		if err != nil {
			return nil, err
		}
		if rewritten == nil {
			continue
		}
		tried, err := a.try(ctx, rewritten, best.judge.Scale(), best.units)
		if err != nil {
			return nil, err
		}
		if tried.totalMiss() < best.totalMiss() {
			best = tried
		}
	}
	return best, nil
}

// totalMiss counts a unit with no value as wholly missed, or a rubric could gain by dodging the hard ones.
func (t *trial) totalMiss() (total float64) {
	for _, miss := range t.misses {
		if math.IsNaN(miss) {
			miss = 1
		}
		total += miss
	}
	return total
}

func (a *Aligner) holdOut(ctx context.Context, t *Tuning, present, proposed *judge.Judge, units []labelledUnit) error {
	before, err := a.try(ctx, present, present.Scale(), units)
	if err != nil {
		return err
	}
	after, err := a.try(ctx, proposed, present.Scale(), units)
	if err != nil {
		return err
	}
	t.Before = new(before.agreement())
	t.After = new(after.agreement())
	t.Contest = new(contest(before, after))
	t.Contest.PValue = t.Contest.chanceNearer
	score := fmt.Sprintf("on %d labels that it never saw, it is nearer on %d and further on %d (p = %.2g)", t.Contest.N, t.Contest.Nearer, t.Contest.Further, t.Contest.PValue)
	switch {
	case t.Contest.PValue > significance || after.totalMiss() >= before.totalMiss():
		t.Reading = "The best rewrite is not shown to be better: " + score + "."
	case t.Before.PassKappa != nil && *cmp.Or(t.After.PassKappa, new(0.0)) <= max(*t.Before.PassKappa-1e-9, 0):
		// Passing everything is nearer to labels that mostly pass, and finds no failure.
		t.Reading = "The best rewrite is no better at telling passes from failures, though " + score + "."
	default:
		t.Improved = true
		t.Reading = "The new rubric is better: " + score + "."
		t.File, err = a.withRubric(present, proposed.Definition().Rubric[""])
		t.Diff = string(diff.Diff("a/"+a.Monitor.File, []byte(a.Monitor.Definition), "b/"+a.Monitor.File, []byte(t.File)))
	}
	return err
}

const rewriteInstructions = `You improve the rubric of an automatic judge, so that it agrees more often with the people who label the same material.
You are given the judge's question, its present rubric, and some units with the judge's verdict and the people's label. The labels are right.
First work out what the people care about that the rubric misses or gets wrong. Then write the whole rubric anew, as plain text: any general guidance, then a line for each level that says what earns it.
Keep what already works. Write rules that hold for units you have not seen: never mention or quote a particular unit. Keep it under 400 words.
` + judge.FenceRule

// rewrite asks for a better rubric. It returns nil for one that is empty or no different.
func (a *Aligner) rewrite(ctx context.Context, t *trial, round int, model string) (*judge.Judge, error) {
	reply, err := ask[struct{ Rubric string }](ctx, a, scoring.Question{
		Purpose: "tune", Model: cmp.Or(model, t.judge.Model()), Instructions: rewriteInstructions, Prompt: a.briefing(t, round), MaxTokens: 3000,
		Schema: judge.Object(judge.Key("analysis", judge.Text()), judge.Key("rubric", judge.Text())),
	})
	if err != nil {
		return nil, fmt.Errorf("rewrite the rubric: %w", err)
	}
	definition := t.judge.Definition()
	rubric := monitors.Rubric{"": strings.TrimSpace(reply.Rubric)}
	if rubric[""] == "" || maps.Equal(rubric, definition.Rubric) {
		return nil, nil
	}
	definition.Rubric = rubric
	return t.judge.With(definition)
}

// briefing shows the worst disagreements, other ones each round, and a few agreements to keep.
func (a *Aligner) briefing(t *trial, round int) string {
	scale := t.judge.Scale()
	definition := t.judge.Definition()
	var text strings.Builder
	fmt.Fprintf(&text, "Attempt %d.\n\nThe judge's question:\n%s\n\nIt answers with %s; the best is %s.\n\nIts present rubric:\n",
		round+1, definition.Prompt, describe(scale), valueName(scale, end(scale, true)))
	for _, level := range slices.Sorted(maps.Keys(definition.Rubric)) {
		fmt.Fprintf(&text, "%s: %s\n", cmp.Or(level, "guidance"), definition.Rubric[level])
	}
	missed := t.disagreements()
	skipped := round * shownDisagreements % len(missed)
	shown := slices.Concat(missed[skipped:], missed[:skipped])[:min(len(missed), shownDisagreements)]
	for i, most := 0, len(shown)+shownAgreements; i < len(t.units) && len(shown) < most; i++ {
		if t.misses[i] == 0 {
			shown = append(shown, i)
		}
	}
	for n, i := range shown {
		fmt.Fprintf(&text, "\n# Unit %d: the label is %s, and the judge said %s\n", n+1, valueName(scale, t.ratings[i].Label), valueName(scale, t.ratings[i].Judged))
		for _, field := range t.judge.Fields() {
			if value, found := t.units[i].unit.Field(field); found {
				fmt.Fprintln(&text, judge.Fence(field, judge.Shorten(a.Monitor.Masker.MaskValue(field, value), shownBytes/len(t.judge.Fields()))))
			}
		}
		fmt.Fprintln(&text, judge.Fence("judge_reasoning", judge.Shorten(t.verdicts[i].Reasoning, shownBytes/4)))
		if note := t.units[i].Note; note != "" {
			fmt.Fprintln(&text, judge.Fence("labeler_note", judge.Shorten(a.Monitor.Masker.Mask(note), shownBytes/4)))
		}
	}
	return text.String()
}

// withRubric returns the monitor's file with a judge's rubric replaced, once it is known to load.
func (a *Aligner) withRubric(j *judge.Judge, rubric string) (string, error) {
	file, err := replaceJudgeKey(a.Monitor.Definition, slices.Index(a.Monitor.PreparedJudges(), j), "rubric", textKey("rubric", rubric))
	if err != nil {
		return "", monitors.Problems{{File: a.Monitor.File, Message: err.Error()}}
	}
	var problems monitors.Problems
	a.Project.Parse(a.Monitor.File, []byte(file), &problems)
	return file, problems.Err()
}
