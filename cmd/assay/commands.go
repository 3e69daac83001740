package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// The groups of commands in the help.
const (
	groupSetUp   = "set-up"
	groupMonitor = "monitor"
	groupImprove = "improve"
)

// commands builds each subcommand. Each has a file of its name.
func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		agentsCommand(a),
		alertsCommand(a),
		alignCommand(a),
		backtestCommand(a),
		compileCommand(a),
		datasetCommand(a),
		demoCommand(a),
		doctorCommand(a),
		explainCommand(a),
		gateCommand(a),
		initCommand(a),
		labelsCommand(a),
		loadCommand(a),
		previewCommand(a),
		queryCommand(a),
		runCommand(a),
		serveCommand(a),
		statusCommand(a),
		templatesCommand(a),
		tuneCommand(a),
		validateCommand(a),
		versionCommand(a),
	}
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
