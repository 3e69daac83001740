package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/ingest"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/scheduler"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/runner/scoring"
)

func init() { commands = append(commands, runCommand) }

// timeFlag is a time as typed. One with no offset is in the monitor's time zone.
type timeFlag string

func (t *timeFlag) String() string { return string(*t) }
func (*timeFlag) Type() string     { return "time" }

func (t *timeFlag) Set(text string) error {
	*t = timeFlag(text)
	_, err := bucket.ParseTime(text, time.UTC)
	return err
}

// in returns the time, or zero if the flag was not given.
func (t *timeFlag) in(zone *time.Location) time.Time {
	instant, _ := bucket.ParseTime(string(*t), zone)
	return instant
}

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
			with := a.withRunner
			if f.dryRun {
				with = a.withReader
			}
			err = with(cmd.Context(), p, func(r *runner.Runner) error { return a.runAll(cmd.Context(), r, chosen, f) })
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
	err := a.withRunner(ctx, p, func(r *runner.Runner) error {
		defer a.deliver(ctx, r)
		return r.ReportBrokenFiles(ctx, now)
	})
	if err != nil {
		a.logf("assay: cannot tell of the broken files: %v", err)
	}
}

// runAll runs monitors in turn, under one allowance of calls. One that fails does not stop the rest.
func (a *app) runAll(ctx context.Context, r *runner.Runner, chosen []*config.Monitor, f runFlags) (err error) {
	due := chosen
	if f.due {
		due, err = scheduler.Due(ctx, r, chosen, cmp.Or(f.now.in(time.UTC), time.Now()))
		if err != nil {
			return err
		}
		if len(due) == 0 {
			a.logf("No monitor's schedule is due.")
		}
	}
	allowance := scoring.NewAllowance(*r.Project.Settings.Budget.CallsPerRun)
	reports := []*runner.Report{}
	hasMail := len(due) == 0
	var outcome runOutcome
	var deliveries sync.WaitGroup
	for i := 0; i < len(due) && ctx.Err() == nil; i++ {
		result, err := a.runOne(ctx, r, due[i], f, allowance)
		outcome.add(result, err)
		reports = append(reports, result)
		hasMail = hasMail || result.HasMail
		if len(result.Alerts) > 0 && i < len(due)-1 {
			// A page need not wait for the other monitors. What fails here is tried again below.
			deliveries.Go(func() { _ = r.Deliver(ctx) })
		}
	}
	if slices.ContainsFunc(reports, endsADay) && !f.dryRun && ctx.Err() == nil {
		hasMail = a.retireAbandoned(ctx, r) || hasMail
	}
	deliveries.Wait()
	if hasMail && !f.dryRun && ctx.Err() == nil {
		a.deliver(ctx, r)
	}
	if f.failOnAlert {
		outcome.alerting, err = anyAlertIsActive(ctx, r.Store, chosen)
	}
	return cmp.Or(report(a, reports, func() {}), err, outcome.err(), context.Cause(ctx))
}

// endsADay picks one run a day with no record of the last, so that the others send no statement more.
func endsADay(run *runner.Report) bool {
	return run.From != nil && run.To.Truncate(24*time.Hour).After(*run.From)
}

func (a *app) retireAbandoned(ctx context.Context, r *runner.Runner) (hasMail bool) {
	retired, err := r.RetireAbandoned(ctx, nil, time.Now().UTC()) // not --now, since runs are stamped by the clock
	for _, name := range retired {
		a.logf("%s: its file is gone and nobody runs it, so its alerts are closed.", name)
	}
	if err != nil {
		a.logf("assay: %v", err)
	}
	return len(retired) > 0
}

func (a *app) runOne(ctx context.Context, r *runner.Runner, m *config.Monitor, f runFlags, allowance *scoring.Allowance) (*runner.Report, error) {
	zone := m.Calendar.Zone
	bar := a.newProgress(m.Name)
	result, err := r.Run(ctx, m, runner.Options{
		Now: f.now.in(zone), From: f.from.in(zone), To: f.to.in(zone), Force: f.force, TakeOver: f.takeOver, DryRun: f.dryRun,
		Allowance: allowance, Progress: bar.update,
	})
	bar.clear()
	if a.format != "json" {
		a.printReport(result)
	}
	if err != nil {
		a.logf("assay: %s: %v", m.Name, err)
	}
	if f.dryRun || ctx.Err() != nil {
		return result, err
	}
	a.logLearning(m.Name, result.Learning)
	a.logTroubles(result.Troubles)
	if _, err := ingest.ExportScores(ctx, r.Store, r.Project.Settings, m.Monitor); err != nil {
		a.logf("assay: %s: the next run will export the rest of the scores: %v", m.Name, err)
	}
	return result, err
}

func anyAlertIsActive(ctx context.Context, s *store.Store, chosen []*config.Monitor) (bool, error) {
	active, err := s.CountActiveAlerts(ctx)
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
