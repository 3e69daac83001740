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
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

const (
	// detailedAlerts is how many of the alerts that a condition opens at once get examples and a cause.
	detailedAlerts   = 3
	examplesPerAlert = 3
	// explainTimeout is how long all of a run's causes may delay its alerts.
	explainTimeout = 20 * time.Second
)

// addDetails adds examples, the top cause and word of the judge to the first alerts that open.
func (x *run) addDetails(ctx context.Context, d *alert.Decision) (err error) {
	// An alert goes out with or without its cause. Another connection looks for
	// it, since a query that is cut short may take its connection with it.
	limited, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	aside := x.store.Unpinned()
	connect := sync.OnceValues(func() (*source.Spans, error) { return x.sources(aside).Spans(limited, x.monitor.Agent) })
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
				notes[change.Evaluator], err = x.judgeNote(ctx, change.Evaluator)
				if err != nil {
					return err
				}
			}
			change.JudgeNote = results.Text(notes[change.Evaluator])
		}
		change.Cause = results.Text(x.topCause(limited, aside, connect, change.Alert))
		d.Alerts[slices.IndexFunc(d.Alerts, func(a results.Alert) bool { return a.AlertID == change.AlertID })] = change.Alert
	}
	return nil
}

// topCause is empty if nothing stands out. A search that fails says so, or the alert would seem to have no cause.
func (x *run) topCause(ctx context.Context, s *store.Store, connect func() (*source.Spans, error), a results.Alert) string {
	spans, err := connect()
	var explanation *explain.Explanation
	if err == nil {
		explanation, err = explain.Causes(ctx, s, spans, x.monitor, a)
	}
	switch {
	case err == nil:
		return explanation.TopCause()
	case ctx.Err() != nil:
		x.report.note("the search for the cause of alert %s took over %s", a.AlertID, explainTimeout)
		return fmt.Sprintf("not known, since the search took too long; `assay explain %s` has no limit.", a.AlertID)
	}
	x.report.note("the search for the cause of alert %s failed: %v", a.AlertID, err)
	return fmt.Sprintf("not known, since the search failed; `assay explain %s` tries again.", a.AlertID)
}
