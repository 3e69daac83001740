package runner

import (
	"context"
	"encoding/json"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

// definitionHash changes with any edit that could mend the monitor or alter its alerts, in its own file or in assay.toml.
func (x *run) definitionHash() string {
	parts := append(x.monitor.Versions(), x.monitor.Definition, string(x.owner.Source))
	for _, j := range x.monitor.PreparedJudges() {
		for _, name := range j.Models() {
			if model := x.Project.Settings.Models[name]; model != nil {
				parts = append(parts, judge.ModelFingerprint(model), model.BaseURL)
			}
		}
	}
	return results.ShortHash(parts...)
}

// define keeps the monitors table up to date.
func (x *run) define(ctx context.Context) error {
	if !x.plan.Redefined {
		return nil
	}
	for series, current := range x.plan.Renamed {
		if err := x.lease.RenameVersion(ctx, series, current); err != nil {
			return err
		}
	}
	m := x.monitor
	tags, _ := json.Marshal(append([]string{}, m.Tags...))
	return x.lease.Define(ctx, store.Definition{
		Monitor: m.Name, Description: results.Text(m.Description), Agent: m.Agent, Scope: m.Scope, Priority: results.Text(m.Priority),
		Tags: results.JSON(tags), Definition: x.Project.Settings.Scrub(m.Definition), UpdatedAt: x.report.StartedAt,
	})
}
