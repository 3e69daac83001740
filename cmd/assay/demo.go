package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/demo"
	"github.com/assay/assay/internal/ingest"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

func demoCommand(a *app) *cobra.Command {
	var model demo.Model
	var providerAndName string
	var now timeFlag
	cmd := &cobra.Command{
		Use: "demo [DIR]", GroupID: groupSetUp, Args: cobra.MaximumNArgs(1),
		Short: "Make a project with made-up traffic and one regression, run it, and show the alert",
		Long: `Make a project with made-up traffic and one regression, run it, and show the alert.
It needs no key and no server, and writes only to DIR (default: assay-demo).`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if providerAndName != "" {
				var ok bool
				model.Provider, model.Name, ok = strings.Cut(providerAndName, ":")
				if !ok {
					model.Provider = "openai"
					model.Name = providerAndName
				}
			}
			var problems monitors.Problems
			settings := monitors.ParseSettings([]byte(model.Settings()), "", os.LookupEnv, &problems)
			if len(problems) > 0 {
				return usageErrorf("--model: %s; write PROVIDER:MODEL, as in openai:gpt-4o-mini", problems[0].Message)
			}
			// A missing key is found before the folder is made, which would be in the way of the next try.
			chosen := settings.Models[monitors.DefaultModel]
			if _, err := providers[chosen.Provider](chosen); err != nil {
				return usageErrorf("--model: %v", err)
			}
			dir := "assay-demo"
			if cmd.Flags().Changed("project") {
				dir = a.options.Dir
			}
			dir = append(args, dir)[0]
			// Made-up traffic must never reach a warehouse that the environment names.
			a.options = config.Options{Dir: dir}
			return a.demo(cmd.Context(), model, cmp.Or(now.in(time.UTC), time.Now()))
		},
	}
	cmd.Flags().StringVar(&providerAndName, "model", "", "judge with a real model, given as `PROVIDER:MODEL`, in about 13,000 short calls")
	cmd.Flags().StringVar(&model.BaseURL, "base-url", "", "the `URL` of that model's server, if not the provider's own")
	cmd.Flags().Var(&now, "now", "end the traffic at this time")
	return cmd
}

func (a *app) demo(ctx context.Context, model demo.Model, now time.Time) error {
	dir := a.options.Dir
	if err := demo.Create(dir, model); errors.Is(err, demo.ErrExists) {
		a.printf("%v, which is left as it is. Delete the folder to start again.\n\n", err)
		a.printDemoSteps(dir)
		return nil
	} else if err != nil {
		return usageErrorf("%v", err)
	}
	p, err := a.project()
	if err != nil {
		return err
	}
	err = a.service.With(ctx, p, func(s *service.Session) error {
		saved, err := s.SaveSpans(ctx, demo.Traffic(now))
		if err != nil {
			return err
		}
		a.printf("Made %s, with %d spans from %.0f days of a made-up support agent.\n", dir, saved.Stored, demo.History.Hours()/24)
		if model.Provider == "" {
			a.printf("The judge is a small local rule, not a language model; --model openai:gpt-4o-mini uses a real one.\n")
		}
		a.printf("\n")
		stamp := func(t time.Time) timeFlag { return timeFlag(t.Format(time.RFC3339)) }
		return a.runAll(ctx, s, p.Monitors, runFlags{from: stamp(now.Add(-demo.History)), now: stamp(now)})
	})
	if err == nil {
		a.printDemoSteps(dir)
	}
	return err
}

func (a *app) printDemoSteps(dir string) {
	a.printf(`Next:
  %[1]s alerts --project %[2]s
  %[1]s preview support-quality --project %[2]s
  %[1]s serve --project %[2]s    then open http://%[3]s
`, os.Args[0], ingest.ShellWord(dir), monitors.DefaultListen)
}
