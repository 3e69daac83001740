package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner"
)

func init() { commands = append(commands, alertsCommand) }

const (
	// detailedAlerts is how many active alerts a list shows in full.
	detailedAlerts = 3
	shownExamples  = 3
	shownLength    = 200 // characters of a unit's text
)

func alertsCommand(a *app) *cobra.Command {
	filter, state := results.AlertFilter{}, "all"
	cmd := &cobra.Command{
		Use: "alerts", GroupID: groupMonitor, Args: cobra.NoArgs,
		Short: "List alerts, active ones first; acknowledge or resolve them",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if filter.Limit < 0 {
				return usageErrorf("--limit must not be negative")
			}
			filter.Active = state == "active"
			if !filter.Active && state != "all" {
				filter.State = state
			}
			return a.withProjectRunner(cmd.Context(), a.withReader, func(r *runner.Runner) error { return a.listAlerts(cmd.Context(), r, filter) })
		},
	}
	cmd.Flags().StringVar(&filter.Monitor, "monitor", "", "only this `monitor`'s alerts")
	cmd.Flags().Var(choice{&state, []string{"all", "active", results.AlertOpen, results.AlertAcknowledged, results.AlertResolved}}, "state", "only alerts in this state")
	cmd.Flags().IntVar(&filter.Limit, "limit", 200, "the most alerts to list; 0 for all")
	a.addFormat(cmd)
	cmd.AddCommand(
		a.alertAction("show", "Show alerts with their worst examples", func(ctx context.Context, r *runner.Runner, id string) (results.Alert, error) {
			return r.Store.Alert(ctx, id)
		}),
		a.alertAction("ack", "Acknowledge alerts: someone is looking into them", func(ctx context.Context, r *runner.Runner, id string) (results.Alert, error) {
			return r.Store.AcknowledgeAlert(ctx, id, time.Now().UTC())
		}),
		a.alertAction("resolve", "Resolve alerts, and tell whoever heard of them", func(ctx context.Context, r *runner.Runner, id string) (results.Alert, error) {
			return r.ResolveAlert(ctx, id, time.Now().UTC())
		}),
		a.retireCommand(),
	)
	return cmd
}

func (a *app) withProjectRunner(ctx context.Context, with runnerOpener, use func(*runner.Runner) error) error {
	p, err := a.project()
	if err != nil {
		return err
	}
	return with(ctx, p, use)
}

// findAlert reads an id as a person may have pasted it.
func findAlert(ctx context.Context, s *store.Store, id string) (results.Alert, error) {
	found, err := s.Alert(ctx, strings.ToLower(strings.TrimSpace(id)))
	if errors.Is(err, results.ErrNotFound) {
		err = usageErrorf("there is no alert %q; `assay alerts` lists their ids", id)
	}
	return found, err
}

// shownAlert is an alert with its worst units.
type shownAlert struct {
	results.Alert
	Examples []results.Score `json:"examples,omitempty"`
}

func (a *app) alertAction(name, short string, act func(context.Context, *runner.Runner, string) (results.Alert, error)) *cobra.Command {
	run := func(ctx context.Context, r *runner.Runner, ids []string) (err error) {
		// Every id is looked up first, so that one wrong id changes nothing.
		alerts := make([]shownAlert, len(ids))
		for i, id := range ids {
			alerts[i].Alert, err = findAlert(ctx, r.Store, id)
			if err != nil {
				return err
			}
		}
		for i := range alerts {
			alerts[i].Alert, err = act(ctx, r, alerts[i].AlertID)
			if err == nil && name == "show" {
				alerts[i].Examples, err = r.Store.WorstExamples(ctx, alerts[i].Alert, 2*shownExamples)
			}
			if err != nil {
				return err
			}
		}
		if name == "resolve" {
			a.deliver(ctx, r)
		}
		return report(a, alerts, func() {
			for _, shown := range alerts {
				a.printAlert(runner.AlertChange{Alert: shown.Alert, Examples: shown.Examples})
			}
		})
	}
	cmd := &cobra.Command{
		Use: name + " ID…", Short: short, Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			with := a.withRunner
			if name == "show" {
				with = a.withReader
			}
			return a.withProjectRunner(cmd.Context(), with, func(r *runner.Runner) error { return run(cmd.Context(), r, ids) })
		},
	}
	a.addFormat(cmd)
	return cmd
}

func (a *app) retireCommand() *cobra.Command {
	retire := func(ctx context.Context, r *runner.Runner, name string) error {
		if _, err := r.Project.Monitor(name); err == nil || r.Project.Broken[name] != nil {
			return usageErrorf("%s still has a file; delete that first, or use `assay alerts resolve`", name)
		}
		orphans, err := r.Orphans(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(orphans, func(o runner.Orphan) bool { return o.Monitor == name })
		if i < 0 {
			return usageErrorf("no deleted monitor called %q has anything open; `assay status` lists those that have", name)
		}
		if err := r.Retire(ctx, orphans[i], time.Now().UTC()); err != nil {
			return err
		}
		a.printf("Retired %s, with %s.\n", name, count(orphans[i].OpenAlerts, "open alert"))
		a.deliver(ctx, r)
		return nil
	}
	return &cobra.Command{
		Use: "retire MONITOR", Short: "Close the alerts and incidents of a monitor that was deleted or renamed", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.withProjectRunner(cmd.Context(), a.withRunner, func(r *runner.Runner) error { return retire(cmd.Context(), r, names[0]) })
		},
	}
}

// deliver fails no command: what is not sent stays in the outbox.
func (a *app) deliver(ctx context.Context, r *runner.Runner) {
	if err := r.Deliver(ctx); err != nil {
		a.logf("assay: %v", err)
	}
}

func (a *app) listAlerts(ctx context.Context, r *runner.Runner, filter results.AlertFilter) error {
	alerts, err := r.Store.Alerts(ctx, filter)
	if err != nil {
		return err
	}
	if len(alerts) == 0 && filter.Monitor != "" {
		if _, err := r.Project.Monitor(filter.Monitor); err != nil {
			return err
		}
	}
	var detailed []runner.AlertChange
	for _, found := range alerts[:min(len(alerts), detailedAlerts)] {
		if found.Active() && a.format == "table" {
			examples, err := r.Store.WorstExamples(ctx, found, shownExamples)
			if err != nil {
				return err
			}
			detailed = append(detailed, runner.AlertChange{Alert: found, Examples: examples})
		}
	}
	err = report(a, alerts, func() {
		if len(alerts) == 0 {
			a.printf("No alerts.\n")
			return
		}
		a.printAlertTable(alerts)
		a.printAlerts(detailed)
	})
	if len(alerts) == filter.Limit && filter.Limit > 0 {
		a.logf("These are the first %d; --limit 0 lists all.", filter.Limit)
	}
	return errors.Join(err, a.noteLearning(ctx, r, filter.Monitor))
}

// noteLearning says which conditions cannot raise an alert yet, since their silence means nothing.
func (a *app) noteLearning(ctx context.Context, r *runner.Runner, monitor string) error {
	for _, m := range r.Project.Monitors {
		if monitor != "" && m.Name != monitor {
			continue
		}
		names, err := r.Learning(ctx, m)
		if err != nil {
			return err
		}
		a.logLearning(m.Name, names)
	}
	return nil
}

func (a *app) logLearning(monitor string, conditions []string) {
	for _, name := range conditions {
		a.logf("%s: %s is still learning what is usual; if the agent has older spans, `assay run --from` backfills them.", monitor, name)
	}
}
