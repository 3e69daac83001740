package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/service"
)

const (
	// detailedAlerts is how many active alerts a list shows in full.
	detailedAlerts = 3
	shownExamples  = 3
	shownLength    = 200 // characters of a unit's text
)

func alertsCommand(a *app) *cobra.Command {
	query := service.AlertQuery{State: service.AllAlerts}
	cmd := &cobra.Command{
		Use: "alerts", GroupID: groupMonitor, Args: cobra.NoArgs,
		Short: "List alerts, active ones first; acknowledge or resolve them",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if query.Limit < 0 {
				return usageErrorf("--limit must not be negative")
			}
			return a.withProject(cmd.Context(), a.service.Reading, func(s *service.Session) error { return a.listAlerts(cmd.Context(), s, query) })
		},
	}
	cmd.Flags().StringVar(&query.Monitor, "monitor", "", "only this `monitor`'s alerts")
	cmd.Flags().Var(choice{&query.State, service.AlertStates}, "state", "only alerts in this state")
	cmd.Flags().IntVar(&query.Limit, "limit", 200, "the most alerts to list; 0 for all")
	a.addFormat(cmd)
	cmd.AddCommand(
		showAlertsCommand(a),
		changeAlertsCommand(a, "ack", "Acknowledge alerts: someone is looking into them", (*service.Session).Acknowledge),
		changeAlertsCommand(a, "resolve", "Resolve alerts, and tell whoever heard of them", (*service.Session).Resolve),
		retireCommand(a),
	)
	return cmd
}

func (a *app) listAlerts(ctx context.Context, s *service.Session, query service.AlertQuery) error {
	alerts, err := s.Alerts(ctx, query)
	if err != nil {
		return err
	}
	var detailed []alert.Change
	for _, found := range alerts[:min(len(alerts), detailedAlerts)] {
		if found.Active() && a.format == "table" {
			examples, err := s.Examples(ctx, found, shownExamples)
			if err != nil {
				return err
			}
			detailed = append(detailed, alert.Change{Alert: found, Examples: examples})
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
	if len(alerts) == query.Limit && query.Limit > 0 {
		a.notef("These are the first %d; --limit 0 lists all.", query.Limit)
	}
	return errors.Join(err, a.noteLearning(ctx, s, query.Monitor))
}

// noteLearning says which conditions cannot raise an alert yet, since their silence means nothing.
func (a *app) noteLearning(ctx context.Context, s *service.Session, monitor string) error {
	for _, m := range s.Project.Monitors {
		if monitor != "" && m.Name != monitor {
			continue
		}
		names, err := s.Learning(ctx, m)
		if err != nil {
			return err
		}
		a.logLearning(m.Name, names)
	}
	return nil
}

func (a *app) logLearning(monitor string, conditions []string) {
	for _, name := range conditions {
		a.warnf("%s: %s is still learning what is usual; if the agent has older spans, `assay run --from` backfills them.", monitor, name)
	}
}
