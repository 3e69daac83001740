package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
)

func showAlertsCommand(a *app) *cobra.Command {
	show := func(ctx context.Context, s *service.Session, ids []string) (err error) {
		details := make([]service.AlertDetail, len(ids))
		for i, id := range ids {
			details[i], err = s.AlertDetail(ctx, id)
			if err != nil {
				return err
			}
		}
		return report(a, details, func() {
			for _, detail := range details {
				a.printAlert(alert.Change{Alert: detail.Alert, Examples: detail.Examples})
			}
		})
	}
	cmd := &cobra.Command{
		Use: "show ID…", Short: "Show alerts with their worst examples", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			return a.withProject(cmd.Context(), a.service.Reading, func(s *service.Session) error { return show(cmd.Context(), s, ids) })
		},
	}
	a.addFormat(cmd)
	return cmd
}

type alertChange func(*service.Session, context.Context, string) (results.Alert, error)

func changeAlertsCommand(a *app, name, short string, change alertChange) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " ID…", Short: short, Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			return a.withProject(cmd.Context(), a.service.With, func(s *service.Session) error { return a.changeAlerts(cmd.Context(), s, ids, change) })
		},
	}
	a.addFormat(cmd)
	return cmd
}

func (a *app) changeAlerts(ctx context.Context, s *service.Session, ids []string, change alertChange) (err error) {
	// Every id is looked up first, so that one wrong id changes nothing.
	for _, id := range ids {
		if _, err := s.Alert(ctx, id); err != nil {
			return err
		}
	}
	alerts := make([]results.Alert, len(ids))
	for i, id := range ids {
		alerts[i], err = change(s, ctx, id)
		if err != nil {
			return err
		}
	}
	if !alerts[0].Active() {
		a.deliver(ctx, s)
	}
	return report(a, alerts, func() {
		for _, changed := range alerts {
			a.printAlert(alert.Change{Alert: changed})
		}
	})
}

func retireCommand(a *app) *cobra.Command {
	retire := func(ctx context.Context, s *service.Session, name string) error {
		closed, err := s.Retire(ctx, name)
		if err != nil {
			return err
		}
		a.printf("Retired %s, with %s.\n", name, count(closed, "open alert"))
		a.deliver(ctx, s)
		return nil
	}
	return &cobra.Command{
		Use: "retire MONITOR", Short: "Close the alerts and incidents of a monitor that was deleted or renamed", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.withProject(cmd.Context(), a.service.With, func(s *service.Session) error { return retire(cmd.Context(), s, names[0]) })
		},
	}
}

// deliver fails no command: what is not sent stays in the outbox.
func (a *app) deliver(ctx context.Context, s *service.Session) {
	if err := s.Deliver(ctx); err != nil {
		a.log.Error(err.Error())
	}
}
