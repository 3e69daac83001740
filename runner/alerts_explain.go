package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/explain"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
	"github.com/assay/assay/sql/compile"
)

const (
	// detailedAlerts is how many of the alerts that a condition opens at once get examples and a cause.
	detailedAlerts   = 3
	examplesPerAlert = 3
	// explainPatience is how long all of a run's causes may delay its alerts.
	explainPatience = 20 * time.Second
	// themeCalls leaves room to ask again after a bad reply.
	themeCalls = 3
)

// Explain finds the causes of an alert, with no model call.
func (r *Runner) Explain(ctx context.Context, a results.Alert) (*explain.Explanation, error) {
	m, err := r.Project.Monitor(a.Monitor)
	if err != nil {
		return nil, err
	}
	query, err := r.compile(ctx, r.Store, m, nil)
	if err != nil {
		return nil, err
	}
	return explain.Causes(ctx, r.Store, query.Source(), m, a)
}

// addDetails adds examples, the top cause and word of the judge to the first alerts that open.
func (x *run) addDetails(ctx context.Context, d *alert.Decision) (err error) {
	// An alert goes out with or without its cause. Another connection looks for
	// it, since a query that is cut short may take its connection with it.
	patient, cancel := context.WithTimeout(ctx, explainPatience)
	defer cancel()
	aside := x.store.Unpinned()
	compiled := sync.OnceValues(func() (*compile.Query, error) { return x.compile(patient, aside, x.monitor, nil) })
	done := map[string]int{}
	notes := map[string]string{}
	for i := range d.Changes {
		change := &d.Changes[i]
		if done[change.Alert.Alert] == detailedAlerts || change.Event != alert.Opened {
			continue
		}
		done[change.Alert.Alert]++
		change.Examples, err = x.store.WorstExamples(ctx, change.Alert, examplesPerAlert)
		if err != nil {
			return err
		}
		// What the canary says now is no word on an alert of the past, or on the number of units.
		if change.Send && change.Active() && change.Metric != monitors.MetricPopulation {
			if _, asked := notes[change.Evaluator]; !asked {
				notes[change.Evaluator], err = x.judgeNote(ctx, x.store, x.monitor, change.Evaluator)
				if err != nil {
					return err
				}
			}
			change.JudgeNote = results.Text(notes[change.Evaluator])
		}
		change.Cause = results.Text(x.topCause(patient, aside, compiled, change.Alert))
		d.Alerts[slices.IndexFunc(d.Alerts, func(a results.Alert) bool { return a.AlertID == change.AlertID })] = change.Alert
	}
	return nil
}

// topCause is empty if nothing stands out. A search that fails says so, or the alert would seem to have no cause.
func (x *run) topCause(ctx context.Context, s *store.Store, compiled func() (*compile.Query, error), a results.Alert) string {
	query, err := compiled()
	var explanation *explain.Explanation
	if err == nil {
		explanation, err = explain.Causes(ctx, s, query.Source(), x.monitor, a)
	}
	switch {
	case err == nil:
		return explanation.TopCause()
	case ctx.Err() != nil:
		x.report.note("the search for the cause of alert %s took over %s", a.AlertID, explainPatience)
		return fmt.Sprintf("not known, since the search took too long; `assay explain %s` has no limit.", a.AlertID)
	}
	x.report.note("the search for the cause of alert %s failed: %v", a.AlertID, err)
	return fmt.Sprintf("not known, since the search failed; `assay explain %s` tries again.", a.AlertID)
}

// Themes has a model group the reasons for an alert's worst scores. With no
// model named it asks the judge's own, and there are none for a check or the local rule.
func (r *Runner) Themes(ctx context.Context, a results.Alert, model string) ([]explain.Theme, error) {
	none, settings := []explain.Theme{}, r.Project.Settings
	m, err := r.Project.Monitor(a.Monitor)
	if err != nil {
		return none, err
	}
	if model == "" {
		if j := m.PreparedJudge(a.Evaluator); j != nil && len(j.Models()) > 0 {
			model = j.Models()[0]
		}
		if own := settings.Models[model]; own == nil || own.Provider == monitors.ProviderRule {
			return none, nil
		}
	}
	job := scoring.Job{Store: r.Store, Settings: settings, Monitor: m.Monitor, Allowance: scoring.NewAllowance(themeCalls)}
	themes, err := explain.Themes(ctx, r.Scoring, job, model, a)
	return append(none, themes...), err
}
