package runner

import (
	"context"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// dryRun is the pipeline for a dry run.
func (x *run) dryRun(ctx context.Context) error {
	x.noteRewind()
	if err := x.evaluateBatches(ctx); err != nil {
		return err
	}
	if err := x.learn(ctx, true); err != nil {
		return err
	}
	x.noteBudgets()
	return x.describeRetirements(ctx)
}

// noteBudgets says when the predicted calls are more than one run, or one day, may make.
func (x *run) noteBudgets() {
	for _, budget := range []monitors.Budget{x.monitor.Budget, x.Project.Settings.Budget} {
		if budget.CallsPerRun != nil && x.report.JudgeCalls > int64(*budget.CallsPerRun) {
			x.report.note("calls_per_run is %d, so that takes more than one run", *budget.CallsPerRun)
		}
		if budget.USDPerDay != nil && x.report.CostUSD > *budget.USDPerDay {
			x.report.note("usd_per_day is %v, so that takes more than one day", *budget.USDPerDay)
		}
	}
}

// describeRetirements says, in a dry run, which open alerts an edit has left with no condition.
func (x *run) describeRetirements(ctx context.Context) error {
	if !x.plan.Redefined {
		return nil
	}
	active, err := x.store.Alerts(ctx, results.AlertFilter{Monitor: x.monitor.Name, Active: true})
	evaluation := x.newEvaluation()
	for _, a := range active {
		if !evaluation.IsCurrent(&a) {
			x.report.edit("The alert %s closes as retired, since its condition %s is gone or now tests something else.", a.AlertID, a.Alert)
		}
	}
	return err
}
