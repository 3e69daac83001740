package main

import (
	"fmt"
	"strconv"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/runner"
)

// printReport accounts for every row of a run.
func (a *app) printReport(r *runner.Report) {
	switch {
	case r.Buckets > 0 && r.DryRun:
		a.printf("%s: would evaluate %s, %s to %s\n", r.Monitor, count(r.Buckets, "bucket"), showTime(r.From), showTime(r.To))
	case r.Buckets > 0:
		a.printf("%s: published %s, %s to %s\n", r.Monitor, count(r.Buckets, "bucket"), showTime(r.From), showTime(r.To))
	case r.Status == results.RunOK && r.Undone == 0:
		a.printf("%s: nothing is due\n", r.Monitor)
	case r.Status == results.RunSkipped:
		a.printf("%s: skipped\n", r.Monitor)
	default:
		a.printf("%s: published nothing\n", r.Monitor)
	}
	if r.Buckets > 0 {
		a.printf("  %d in the window, %d matched, %d sampled\n", r.InWindow, r.Matched, r.Sampled)
	}
	if r.JudgeCalls+r.CacheHits > 0 {
		a.printf("  %s\n", spending(r))
	}
	if r.Undone > 0 {
		a.printf("  %s left for the next run\n", count(r.Undone, "bucket"))
	}
	if r.Checked > 0 {
		a.printf("  published the checks of %s, without the judges\n", count(r.Checked, "bucket"))
	}
	for _, edit := range r.Edits {
		a.printf("  %s\n", edit)
	}
	if r.Message != "" && r.Status != results.RunFailed && r.Status != results.RunInterrupted {
		a.printf("  %s\n", r.Message)
	}
	if (r.Matched > 0 || r.Checked > 0) && !r.DryRun {
		a.printEvaluators(r.Evaluators)
	}
	a.printf("\n")
	a.printAlerts(r.Alerts)
}

// logTroubles names those that the run's own outcome does not.
func (a *app) logTroubles(troubles []results.Trouble) {
	for _, t := range troubles {
		if t.Kind != results.TroubleRun && t.Kind != results.TroubleBudget {
			a.warnf("%s: %s %s", t.Monitor, t.Reason, t.NextStep)
		}
	}
}

func spending(r *runner.Report) string {
	text := fmt.Sprintf("%s, %s reused", count(r.JudgeCalls, "judge call"), count(r.CacheHits, "verdict"))
	if r.DryRun {
		text += fmt.Sprintf(", about %d input tokens", r.PromptTokens)
	}
	if r.CostUSD > 0 {
		text += fmt.Sprintf(", $%.4f", r.CostUSD)
	}
	return text
}

func (a *app) printEvaluators(evaluators []runner.EvaluatorReport) {
	var rows [][]string
	for _, e := range evaluators {
		rows = append(rows, []string{
			"  " + e.Evaluator, strconv.FormatInt(e.Scored, 10), strconv.FormatInt(e.NotApplicable, 10), strconv.FormatInt(e.Errors, 10),
			showNumber(e.Mean), showRate(e.PassRate), e.Model,
		})
	}
	a.printf("\n")
	a.printTable([]string{"  evaluator", "scored", "not applicable", "failed", "mean", "pass rate", "model"}, rows)
	for _, e := range evaluators {
		if e.FirstError != "" {
			a.printf("  %s failed, for example: %s\n", e.Evaluator, e.FirstError)
		}
	}
}

func showRate(rate *float64) string {
	if rate == nil {
		return "-"
	}
	return prose.Percent(*rate)
}
