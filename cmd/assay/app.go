package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

// Exit statuses.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitFlagged  = 3 // a gate failed, or an alert is open under --fail-on-alert
	exitAtBudget = 4
)

// exitError ends the program with a status; its message may be empty.
type exitError struct {
	status  int
	message string
}

func (e exitError) Error() string { return e.message }

func usageErrorf(format string, args ...any) error {
	return exitError{exitUsage, fmt.Sprintf(format, args...)}
}

// app is what every command shares.
type app struct {
	stdout, stderr io.Writer
	options        config.Options
	format         string
	// started is true once the arguments are found to be right.
	started bool
	// anywhere is true for a command that is of use in a folder that holds no project yet.
	anywhere bool
	// scrub hides credentials and, once a project is loaded, its secrets and all that it redacts.
	scrub func(string) string

	logLevel, logFormat string
	log                 *slog.Logger
	service             *service.Service
}

func newApp() *app {
	return &app{stdout: os.Stdout, stderr: os.Stderr, scrub: judge.MaskCredentials, logLevel: "info", logFormat: "text"}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "assay",
		Short:         "Assay tells a team when its AI agent gets worse.",
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			// Read here, since the help would print a flag's default, password and all.
			a.options.WarehouseURL = cmp.Or(a.options.WarehouseURL, os.Getenv("ASSAY_WAREHOUSE"))
			a.options.Environment = cmp.Or(a.options.Environment, os.Getenv("ASSAY_ENV"))
			a.anywhere = slices.Contains([]string{"init", "load", "query", "serve"}, cmd.Name())
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), readLogVariables(cmd))
			a.start(cmd.Name() == "serve")
			a.started = err == nil
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.options.Dir, "project", ".", "the `folder` that holds assay.toml and monitors/")
	flags.StringVar(&a.options.WarehouseURL, "warehouse", "", "the warehouse's `URL`, in place of assay.toml's (or ASSAY_WAREHOUSE)")
	flags.StringVar(&a.options.Environment, "env", "", "lay [env.`NAME`] over assay.toml (or ASSAY_ENV)")
	flags.Var(choice{&a.logLevel, []string{"debug", "info", "warn", "error"}}, "log-level", "the least that is logged to stderr (or ASSAY_LOG_LEVEL)")
	flags.Var(choice{&a.logFormat, []string{"text", "json"}}, "log-format", "how it is logged (or ASSAY_LOG_FORMAT)")
	root.AddGroup(
		&cobra.Group{ID: groupSetUp, Title: "Set up:"},
		&cobra.Group{ID: groupMonitor, Title: "Monitor:"},
		&cobra.Group{ID: groupImprove, Title: "Improve the judge and the agent:"},
	)
	for _, cmd := range a.commands() {
		root.AddCommand(explainArguments(cmd))
	}
	return root
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if a.service == nil {
		a.start(false)
	}
	if err != nil && !a.started {
		err = usageErrorf("%v\nSee `%s --help`.", err, cmd.CommandPath())
	}
	return a.finish(errors.Join(err, a.service.Close()))
}

func (a *app) finish(err error) int {
	if err == nil {
		return 0
	}
	if err.Error() != "" {
		a.log.Error(err.Error())
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	if _, ok := errors.AsType[monitors.Problems](err); ok {
		return exitUsage
	}
	if _, ok := errors.AsType[service.InputError](err); ok {
		return exitUsage
	}
	if errors.Is(err, scoring.ErrBudget) {
		return exitAtBudget
	}
	return exitFailed
}
