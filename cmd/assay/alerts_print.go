package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
)

func (a *app) printAlertTable(alerts []results.Alert) {
	var rows [][]string
	for _, found := range alerts {
		rows = append(rows, []string{
			found.AlertID, found.State, found.Monitor, found.Alert, oneLine(found.Segment), showTime(&found.FirstBucket), showTime(&found.LastBucket),
			showMetric(found.Metric, found.Observed), showExpected(found),
		})
	}
	a.printTable([]string{"id", "state", "monitor", "alert", "segment", "first bucket", "last bucket", "observed", "expected"}, rows)
}

func showMetric(metric string, value *float64) string {
	if value == nil {
		return "-"
	}
	return alert.Format(metric, *value)
}

func showExpected(found results.Alert) string {
	low := showMetric(found.Metric, found.ExpectedLow)
	high := showMetric(found.Metric, found.ExpectedHigh)
	switch {
	case found.ExpectedLow != nil && found.ExpectedHigh != nil:
		return low + " to " + high
	case found.ExpectedLow != nil:
		return "above " + low
	case found.ExpectedHigh != nil:
		return "below " + high
	}
	return "-"
}

// printAlerts prints the first few changes of each condition in full, with no example twice, and a count of the rest.
func (a *app) printAlerts(changes []alert.Change) {
	if len(changes) > 0 {
		defer a.printf("\n")
	}
	seen := map[[2]string]bool{}
	for len(changes) > 0 {
		first := changes[0]
		alike := slices.IndexFunc(changes, func(c alert.Change) bool { return c.Alert.Alert != first.Alert.Alert || c.Event != first.Event })
		if alike < 0 {
			alike = len(changes)
		}
		for _, change := range changes[:min(alike, detailedAlerts)] {
			change.Examples = slices.DeleteFunc(slices.Clone(change.Examples), func(s results.Score) bool {
				key := [2]string{s.Evaluator, s.UnitID}
				repeated := seen[key]
				seen[key] = true
				return repeated
			})
			a.printAlert(change)
		}
		if alike > detailedAlerts {
			a.printf("\n%s %s %d more; see `assay alerts`.\n", first.Alert.Alert, first.Event, alike-detailedAlerts)
		}
		changes = changes[alike:]
	}
}

// printAlert prints an alert, and its examples with the reasons for their scores.
func (a *app) printAlert(change alert.Change) {
	state := change.State
	switch {
	case change.Event == alert.Opened && !change.Active() && change.Send:
		state = "already over"
	case change.Event == alert.Opened && !change.Active():
		state = "already over, not sent"
	case change.Event == alert.Opened && !change.Send:
		state = "open, past lookback, not sent"
	case !change.Active():
		state += " (" + string(change.Resolution) + ")"
	}
	a.printf("\nAlert %s  %s / %s  %s\n", change.AlertID, change.Monitor, change.Alert.Alert, strings.TrimSpace(state+"  "+string(change.Priority)))
	buckets := fmt.Sprintf("From the bucket of %s to that of %s.", showTime(&change.FirstBucket), showTime(&change.LastBucket))
	if change.FirstBucket.Equal(change.LastBucket) {
		buckets = fmt.Sprintf("In the bucket of %s.", showTime(&change.FirstBucket))
	}
	if change.Cause != "" {
		change.Cause = "Likely cause: " + change.Cause
	}
	for _, line := range []results.Text{change.Summary, results.Text(buckets), change.Cause, change.JudgeNote} {
		if line != "" {
			a.printf("  %s\n", prose.OneLine(string(line)))
		}
	}
	if len(change.Examples) > 0 {
		a.printf("  Worst examples:\n")
	}
	for _, example := range change.Examples {
		a.printExample(example)
	}
}

func (a *app) printExample(s results.Score) {
	result := "value " + showNumber(s.Value)
	switch {
	case s.Status != results.StatusOK:
		result = s.Status
	case s.Label != "":
		result = string(s.Label)
	}
	a.printf("  - %s  %s\n", oneLine(a.scrub(s.UnitID)), oneLine(result))
	for _, part := range []struct {
		name string
		text *string
	}{{"input", s.Input}, {"output", s.Output}, {"reason", (*string)(&s.Reasoning)}} {
		if part.text != nil && (*part.text != "" || part.name == "output") {
			a.printf("      %-7s %s\n", part.name+":", oneLine(*part.text))
		}
	}
}

// oneLine shortens trace text to one line, so that it cannot pass for Assay's own.
func oneLine(text string) string { return prose.Brief(text, shownLength) }
