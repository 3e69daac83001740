package scaffold

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

const (
	// unitsPerHour is the traffic below which an hour's mean says little.
	unitsPerHour = 20
	// errorCheck names the check that a unit did not fail.
	errorCheck = "no-error"
	// triedUnits is how many units show how often an agent usually fails.
	triedUnits = 200
)

// Monitor is a first monitor for an agent, fitted to what its spans have.
type Monitor struct {
	Agent  string
	Survey *compile.Survey
	// Judge is false for a monitor of checks alone.
	Judge bool

	// failing is the share of units that usually fail errorCheck.
	failing float64
}

// NewMonitor drafts one with a judge if the project has a default model.
func NewMonitor(p *config.Project, agent string, survey *compile.Survey) *Monitor {
	return &Monitor{Agent: agent, Survey: survey, Judge: p.Settings.Models[monitors.DefaultModel] != nil}
}

// FitErrors finds how many of the surveyed units have an error. Where a tool often fails and is tried
// again, many conversations of a healthy agent have one, and the alert on errors must allow for them.
func (m *Monitor) FitErrors(ctx context.Context, sources source.Set) error {
	if m.Survey.Spans == 0 {
		return nil
	}
	checksAlone := Monitor{Agent: m.Agent, Survey: m.Survey}
	var problems monitors.Problems
	trial := sources.Project.Parse("draft.toml", []byte(checksAlone.TOML()), &problems)
	if problems != nil {
		return problems
	}
	var tried, failed float64
	selection := source.Selection{Range: bucket.Range{Start: m.Survey.Since, End: compile.AllTime.End}, Limit: triedUnits}
	err := sources.Units(ctx, trial, selection, func(unit *source.Found) error {
		tried++
		verdict := unit.Checks[errorCheck]
		if verdict.Status == judge.StatusOK && !verdict.Passed {
			failed++
		}
		return nil
	})
	m.failing = failed / max(1, tried)
	return err
}

// TOML is the monitor's file.
func (m *Monitor) TOML() string {
	scope, units := m.scope()
	return m.heading(scope, units) + m.evaluators(scope) + m.alerts()
}

// scope is the widest that the surveyed spans fill, with how many units they make.
func (m *Monitor) scope() (scope string, units int64) {
	survey := m.Survey
	inConversations := survey.Filled["conversation_id"] * float64(survey.Surveyed)
	switch {
	case survey.Conversations > 0 && survey.Traces > survey.Conversations && inConversations >= float64(survey.Traces)/2:
		return monitors.ScopeConversation, survey.Conversations
	case survey.Surveyed > survey.Traces || survey.Spans == 0:
		return monitors.ScopeTrace, survey.Traces
	}
	return monitors.ScopeSpan, survey.Surveyed
}

func (m *Monitor) heading(scope string, units int64) string {
	width := "hour"
	schedule := "20 * * * *"
	if m.Survey.Spans > 0 {
		hours := m.Survey.Last.Sub(m.Survey.Since).Hours()
		if hours > 24 && float64(units)/hours < unitsPerHour {
			width = "day"
			schedule = "20 1 * * *"
		}
	}
	text := fmt.Sprintf("description = %s\nagent = %s\nscope = %q\nbucket = %q\nschedule = %q\n",
		quote("Does "+m.Agent+" do what its users ask?"), quote(m.Agent), scope, width, schedule)
	if scope == monitors.ScopeTrace && m.Survey.ModelCalls > 0 {
		text += `filters = [{ field = "kind", op = "=", value = "llm" }]  # traces that call a model` + "\n"
	}
	if m.Survey.Filled["model"] > 0 {
		text += `segments = ["model"]` + "\n"
	}
	return text + `
# Nobody is told of alerts or failures until this names a channel, such as [channels.ops] in assay.toml.
# notify = ["ops"]

[sample]
max = 50  # the most units that are judged in a bucket
`
}

func (m *Monitor) evaluators(scope string) string {
	var text strings.Builder
	if m.Judge {
		text.WriteString("\n[[judge]]\nname = \"completion\"\ntemplate = \"task_completion\"\n")
		if m.Survey.Filled["context"] > 0 && scope != monitors.ScopeConversation {
			text.WriteString("\n[[judge]]\nname = \"grounded\"\ntemplate = \"groundedness\"\n")
		}
	}
	text.WriteString("\n[[check]]\nname = \"answered\"\ntype = \"words\"\nmin = 1\n")
	fmt.Fprintf(&text, "\n[[check]]\nname = %q\ntype = \"sql\"\nsql = %s\n", errorCheck, m.errorTest())
	return text.String()
}

// errorTest is the value of errorCheck's key sql.
func (m *Monitor) errorTest() string {
	switch withStatus := m.Survey.Filled["status"]; {
	case withStatus == 1:
		return `"status <> 'error'"`
	case withStatus == 0 && m.Survey.Filled["output"] > 0:
		return `"output is not null"  # these spans have no status`
	}
	return `"coalesce(status, 'ok') <> 'error'"` // some sources give a status only to a span that failed
}

func (m *Monitor) alerts() string {
	quality := "answered"
	if m.Judge {
		quality = "completion"
	}
	// A fifth under what is usual, but an agent that fails half of the time is never taken for healthy.
	threshold := max(0.5, math.Round(8*(1-m.failing))/10)
	return fmt.Sprintf(`
# This one learns what is usual, and needs no threshold.
[[alert]]
name = "drop"
evaluator = %q
metric = "pass_rate"
op = "anomalous"

# A call that fails leaves nothing to judge, so errors have an alert of their own.
[[alert]]
name = "errors"
evaluator = %q
metric = "pass_rate"
op = "<"
threshold = %v
confidence = 0.95  # so that an error or two among a few units is no alert
`, quality, errorCheck, threshold)
}
