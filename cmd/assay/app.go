package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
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

// The groups of commands in the help.
const (
	groupSetUp   = "set-up"
	groupMonitor = "monitor"
	groupImprove = "improve"
)

// commands builds each subcommand; a command's file adds it from init.
var commands []func(*app) *cobra.Command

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
}

func newApp() *app {
	return &app{stdout: os.Stdout, stderr: os.Stderr, scrub: judge.MaskCredentials}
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
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			a.started = err == nil
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.options.Dir, "project", ".", "the `folder` that holds assay.toml and monitors/")
	flags.StringVar(&a.options.WarehouseURL, "warehouse", "", "the warehouse's `URL`, in place of assay.toml's (or ASSAY_WAREHOUSE)")
	flags.StringVar(&a.options.Environment, "env", "", "lay [env.`NAME`] over assay.toml (or ASSAY_ENV)")
	root.AddGroup(
		&cobra.Group{ID: groupSetUp, Title: "Set up:"},
		&cobra.Group{ID: groupMonitor, Title: "Monitor:"},
		&cobra.Group{ID: groupImprove, Title: "Improve the judge and the agent:"},
	)
	for _, build := range commands {
		root.AddCommand(explainArguments(build(a)))
	}
	return root
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		err = usageErrorf("%v\nSee `%s --help`.", err, cmd.CommandPath())
	}
	return a.finish(err)
}

// explainArguments has a wrong number of arguments answered with those that the command takes.
func explainArguments(cmd *cobra.Command) *cobra.Command {
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
	if check := cmd.Args; check != nil && !cmd.HasSubCommands() {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if check(cmd, args) == nil {
				return nil
			}
			return fmt.Errorf("got %s; the usage is: %s", count(len(args), "argument"), cmd.UseLine())
		}
	}
	return cmd
}

func (a *app) finish(err error) int {
	if err == nil {
		return 0
	}
	if err.Error() != "" {
		a.logf("assay: %v", err)
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	if _, ok := errors.AsType[monitors.Problems](err); ok {
		return exitUsage
	}
	if errors.Is(err, scoring.ErrBudget) {
		return exitAtBudget
	}
	return exitFailed
}

// logf writes a line to stderr, without secrets.
func (a *app) logf(format string, args ...any) {
	fmt.Fprintln(a.stderr, printable(a.scrub(fmt.Sprintf(format, args...))))
}

// project loads the project. A mistake in assay.toml is an error; one in a
// monitor is an error only to the commands that need that monitor.
func (a *app) project() (*config.Project, error) {
	p, err := config.Load(a.options)
	if err != nil {
		return nil, err
	}
	a.scrub = p.Mask
	// In the wrong folder, a new and empty warehouse would report that all is well.
	if !a.anywhere && p.WarehouseURL == "" && !holdsProject(p.Dir) {
		return nil, usageErrorf("there is no project in %s; --project names another folder, and `assay init` starts one", p.Dir)
	}
	return p, p.SettingsProblems.Err()
}

func holdsProject(dir string) bool {
	return slices.ContainsFunc([]string{monitors.SettingsFile, config.MonitorsDir, defaultWarehouseFile}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// monitor loads the project and finds one monitor in it.
func (a *app) monitor(name string) (*config.Project, *config.Monitor, error) {
	p, err := a.project()
	if err != nil {
		return nil, nil, err
	}
	m, err := p.Monitor(name)
	return p, m, err
}
