package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/runner/scoring"
)

type runFlags struct {
	from, to, now                             timeFlag
	due, dryRun, force, takeOver, failOnAlert bool
}

func runCommand(a *app) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use: "run [MONITOR…]", GroupID: groupMonitor,
		Short: "Evaluate the buckets that are due, publish the results and test the alerts",
		Long: `Evaluate the buckets that are due, publish the results and test the alerts,
for every monitor if none is named. A time with no offset is in the monitor's time zone.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := f.validate(); err != nil {
				return err
			}
			p, err := a.project()
			if err != nil {
				return err
			}
			chosen, problems := chooseMonitors(p, names)
			if len(problems) > 0 && !f.dryRun {
				a.reportBrokenFiles(cmd.Context(), p, names, cmp.Or(f.now.in(time.UTC), time.Now()))
			}
			if len(chosen) == 0 || len(problems) > 0 && len(names) > 0 {
				return problems
			}
			with := a.service.With
			if f.dryRun {
				with = a.service.Reading
			}
			err = with(cmd.Context(), p, func(s *service.Session) error { return a.runAll(cmd.Context(), s, chosen, f) })
			if len(problems) > 0 {
				return usageErrorf("%v", errors.Join(problems, err))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.Var(&f.from, "from", "backfill the finished buckets that start at or after this time")
	flags.Var(&f.to, "to", "and before this time (default: now)")
	flags.Var(&f.now, "now", "run as if it were this time")
	flags.BoolVar(&f.force, "force", false, "let a backfill replace buckets whose source has lost rows")
	flags.BoolVar(&f.takeOver, "take-over", false, "run a monitor although another project on the schema has run one of its name")
	flags.BoolVar(&f.due, "due", false, "run only the monitors whose schedule has come round")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the buckets, the cost and what an edit will do, and write nothing")
	flags.BoolVar(&f.failOnAlert, "fail-on-alert", false, "exit with status 3 if an alert is open")
	cmd.MarkFlagsMutuallyExclusive("due", "from")
	a.addFormat(cmd)
	return cmd
}

func (f *runFlags) validate() error {
	switch {
	case f.from == "" && f.to != "":
		return usageErrorf("--to needs --from")
	case f.from == "" && f.force:
		return usageErrorf("--force needs --from")
	case f.to != "" && !f.from.in(time.UTC).Before(f.to.in(time.UTC)):
		return usageErrorf("--from must be before --to")
	}
	return nil
}

// chooseMonitors returns the named monitors, or all, and the mistakes of those that cannot run.
func chooseMonitors(p *config.Project, names []string) (chosen []*config.Monitor, problems monitors.Problems) {
	if len(names) == 0 {
		chosen = p.Monitors
		names = slices.Sorted(maps.Keys(p.Broken))
	}
	for _, name := range names {
		m, err := p.Monitor(name)
		if mistakes, ok := errors.AsType[monitors.Problems](err); ok {
			problems = append(problems, mistakes...)
		} else if !slices.Contains(chosen, m) {
			chosen = append(chosen, m)
		}
	}
	if len(chosen)+len(problems) == 0 {
		problems.In(config.MonitorsDir).Errorf("there is no monitor in %s; `assay init` drafts one, and --project names another folder", p.Dir)
	}
	return chosen, problems
}

// reportBrokenFiles tells of the monitors that were to run and cannot, since nobody may be reading this command's output.
func (a *app) reportBrokenFiles(ctx context.Context, p *config.Project, names []string, now time.Time) {
	meant := len(names) == 0 && len(p.Broken) > 0 || slices.ContainsFunc(names, func(name string) bool { return p.Broken[name] != nil })
	if !meant || len(p.Settings.Channels) == 0 {
		return
	}
	err := a.service.With(ctx, p, func(s *service.Session) error {
		defer a.deliver(ctx, s)
		return s.ReportBrokenFiles(ctx, now)
	})
	if err != nil {
		a.log.Error("cannot tell of the broken files: " + err.Error())
	}
}

// runAll runs monitors in turn, under one allowance of calls. One that fails does not stop the rest.
func (a *app) runAll(ctx context.Context, s *service.Session, chosen []*config.Monitor, f runFlags) (err error) {
	due := chosen
	if f.due {
		due, err = s.Due(ctx, chosen, cmp.Or(f.now.in(time.UTC), s.Now()), 0)
		if err != nil {
			return err
		}
		if len(due) == 0 {
			a.notef("No monitor's schedule is due.")
		}
	}
	allowance := s.Allowance()
	reports := []*runner.Report{}
	hasMail := len(due) == 0
	var outcome runOutcome
	var deliveries sync.WaitGroup
	for i := 0; i < len(due) && ctx.Err() == nil; i++ {
		result, err := a.runOne(ctx, s, due[i], f, allowance)
		outcome.add(result, err)
		reports = append(reports, result)
		hasMail = hasMail || result.HasMail
		if len(result.Alerts) > 0 && i < len(due)-1 {
			// A page need not wait for the other monitors. What fails here is tried again below.
			deliveries.Go(func() { _ = s.Deliver(ctx) })
		}
	}
	deliveries.Wait()
	if hasMail && !f.dryRun && ctx.Err() == nil {
		a.deliver(ctx, s)
	}
	if f.failOnAlert {
		outcome.alerting, err = anyAlertIsActive(ctx, s, chosen)
	}
	return cmp.Or(report(a, reports, func() {}), err, outcome.err(), context.Cause(ctx))
}

func (a *app) runOne(ctx context.Context, s *service.Session, m *config.Monitor, f runFlags, allowance *scoring.Allowance) (*runner.Report, error) {
	zone := m.Calendar.Zone
	bar := a.newProgress(m.Name)
	result, err := s.Run(ctx, m, runner.Options{
		Now: f.now.in(zone), From: f.from.in(zone), To: f.to.in(zone), Force: f.force, TakeOver: f.takeOver, DryRun: f.dryRun,
		Allowance: allowance, Progress: bar.update,
	})
	bar.clear()
	if a.format != "json" {
		a.printReport(result)
	}
	if err != nil {
		a.log.Error(fmt.Sprintf("%s: %v", m.Name, err), "monitor", m.Name)
	}
	if f.dryRun || ctx.Err() != nil {
		return result, err
	}
	a.logLearning(m.Name, result.Learning)
	a.logTroubles(result.Troubles)
	return result, err
}

func anyAlertIsActive(ctx context.Context, s *service.Session, chosen []*config.Monitor) (bool, error) {
	active, err := s.ActiveAlertCounts(ctx)
	return slices.ContainsFunc(chosen, func(m *config.Monitor) bool { return active[m.Name] > 0 }), err
}

// runOutcome sums runs up as an exit status.
type runOutcome struct{ misconfigured, failed, alerting, atBudget bool }

func (o *runOutcome) add(result *runner.Report, err error) {
	_, misconfigured := errors.AsType[monitors.Problems](err)
	o.misconfigured = o.misconfigured || misconfigured
	o.failed = o.failed || err != nil
	o.atBudget = o.atBudget || result.Status == results.RunAtBudget && !result.DryRun
}

func (o *runOutcome) err() error {
	switch {
	case o.misconfigured:
		return exitError{status: exitUsage}
	case o.failed:
		return exitError{status: exitFailed}
	case o.alerting:
		return exitError{exitFlagged, "an alert is open; `assay alerts` lists them"}
	case o.atBudget:
		return exitError{exitAtBudget, "stopped at the budget; the next run goes on from here"}
	}
	return nil
}
