package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/runner/scoring"
)

const (
	mostReasons   = 60
	longestReason = 600 // characters
	mostThemes    = 5
	themeExamples = 3
)

// Theme is a kind of fault that several of the judge's reasons describe.
type Theme struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Fix         string `json:"fix"`
	// Units counts the reasons in the theme, out of Of that the model read.
	Units    int             `json:"units"`
	Of       int             `json:"of"`
	Examples []results.Score `json:"examples"`
}

const themeInstructions = `An AI agent's work was scored, and the scores have got worse. You are given the numbered reasons for its worst scores.
Group them into at most five themes by what the agent did wrong. For each theme give a name of a few words, one sentence that describes it, the numbers of the reasons that belong to it, and one concrete change to the agent that would fix it.
Put each reason in one theme at most. Use only what the reasons say.
` + judge.FenceRule

// Themes has a model group the reasons for an alert's worst scores, in one
// call. It makes none if there are no reasons.
func Themes(ctx context.Context, engine *scoring.Engine, job scoring.Job, model string, a results.Alert) ([]Theme, error) {
	worst, err := job.Store.WorstExamples(ctx, a, mostReasons)
	if err != nil {
		return nil, err
	}
	worst = slices.DeleteFunc(worst, func(s results.Score) bool { return s.Reasoning == "" })
	// Where some units failed, those that passed would only blur the themes.
	failed := func(s results.Score) bool { return s.Passed == nil || !*s.Passed }
	if len(worst) > 0 && failed(worst[0]) {
		worst = slices.DeleteFunc(worst, func(s results.Score) bool { return !failed(s) })
	}
	if len(worst) == 0 {
		return []Theme{}, nil
	}
	// A reason may be older than what its monitor now redacts.
	masker := judge.NewMasker(job.Settings.Redact, job.Monitor.Redact)
	var reasons strings.Builder
	for i, s := range worst {
		fmt.Fprintf(&reasons, "%d. %.*s\n", i+1, longestReason, prose.OneLine(masker.Mask(string(s.Reasoning))))
	}
	var reply struct {
		Themes []struct {
			Theme
			Reasons []int `json:"reasons"`
		} `json:"themes"`
	}
	_, err = engine.Ask(ctx, job, scoring.Question{
		Purpose: "explain", Model: model, Instructions: themeInstructions, Prompt: judge.Fence("reasons", reasons.String()),
		Schema: judge.Object(judge.Key("themes", judge.List(judge.Object(
			judge.Key("name", judge.Text()), judge.Key("description", judge.Text()),
			judge.Key("reasons", judge.List(&judge.Schema{Type: "integer"})), judge.Key("fix", judge.Text()),
		)))),
	}, &reply)
	if err != nil {
		return nil, err
	}
	// Counts and examples come from the reasons that exist, whatever the model claims.
	themes := []Theme{}
	used := map[int]bool{}
	for _, proposed := range reply.Themes {
		theme := Theme{Name: proposed.Name, Description: proposed.Description, Fix: proposed.Fix, Of: len(worst)}
		for _, number := range slices.Sorted(slices.Values(proposed.Reasons)) {
			if number >= 1 && number <= len(worst) && !used[number] {
				used[number] = true
				theme.Units++
				if theme.Units <= themeExamples {
					theme.Examples = append(theme.Examples, worst[number-1])
				}
			}
		}
		if theme.Units > 0 {
			themes = append(themes, theme)
		}
	}
	slices.SortStableFunc(themes, func(a, b Theme) int { return b.Units - a.Units })
	return themes[:min(len(themes), mostThemes)], nil
}
