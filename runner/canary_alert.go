package runner

import (
	"context"
	"slices"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/record"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

// judgeDriftAlert stands where a condition's name would; no condition's can have a colon.
const judgeDriftAlert = "judge-drift:"

// reportDrift opens the judge's drift alert, keeps it up to date, or resolves it.
func (c *canary) reportDrift(ctx context.Context, found results.Canary) ([]alert.Change, error) {
	var decided record.Alerts
	err := store.RetryAlertChange(func() error {
		filter := results.AlertFilter{Monitor: c.monitor.Name, Evaluator: c.judge.Name(), Since: c.monitor.Calendar.At(c.Now).Start}
		stored, err := c.store.Alerts(ctx, filter)
		if err != nil {
			return err
		}
		decided = c.decideDrift(found, stored)
		if len(decided.Write) == 0 {
			return nil
		}
		return c.store.Exclusively(ctx, func(tx *store.Tx) error { return decided.Save(ctx, tx, c.origin()) })
	})
	if err != nil {
		return nil, err
	}
	return decided.Changes, nil
}

func (c *canary) decideDrift(found results.Canary, stored []results.Alert) record.Alerts {
	decided := record.Alerts{Read: stored, Now: c.Now}
	moved := found.State == results.CanaryMoved
	a := c.newDriftAlert(found)
	open := slices.IndexFunc(stored, func(old results.Alert) bool { return old.Active() && old.Alert == a.Alert && old.Version == a.Version })
	switch {
	case open < 0 && !moved:
		return decided
	case open < 0:
		alert.Name(&a, func(id string) bool {
			return slices.ContainsFunc(stored, func(old results.Alert) bool { return old.AlertID == id })
		})
		c.describeDrift(&a, found)
		decided.Changes = []alert.Change{{Event: alert.Opened, Alert: a, Send: true}}
	case moved:
		a = stored[open]
		c.describeDrift(&a, found)
	default:
		a = stored[open]
		a.Resolve(results.ResolvedByRecovery, c.Now)
		decided.Changes = []alert.Change{{Event: alert.Resolved, Alert: a, Send: true}}
	}
	decided.Write = []results.Alert{a}
	return decided
}

func (c *canary) newDriftAlert(found results.Canary) results.Alert {
	m := c.monitor
	a := results.Alert{
		Monitor: m.Name, Alert: judgeDriftAlert + c.judge.Name(), Evaluator: c.judge.Name(), Version: c.version.Version, Metric: monitors.MetricMean,
		Segment: results.WholeBucket, Kind: results.KindJudgeDrift, Direction: results.Down, State: results.AlertOpen,
		Priority: results.Text(m.Priority), FirstBucket: m.Calendar.At(c.Now).Start, OpenedAt: c.Now, Notified: true,
	}
	if found.Mean > found.ReferenceMean {
		a.Direction = results.Up
	}
	return a
}

func (c *canary) describeDrift(a *results.Alert, found results.Canary) {
	a.Observed = &found.Mean
	a.ExpectedLow = &found.ReferenceMean
	a.ExpectedHigh = &found.ReferenceMean
	a.Summary = results.Text("The judge itself has moved: " + describeCanary(found) + ".")
	a.LastBucket = c.monitor.Calendar.At(c.Now).Start
}
