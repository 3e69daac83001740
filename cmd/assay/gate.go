package main

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/outbound"
)

// shortestHeaderSecret keeps words such as Bearer from being hidden as secrets.
const shortestHeaderSecret = 12

type gateFlags struct {
	cases, exec, url, baseline, cache string
	save, markdown, junit             string
	headers                           []string
}

func gateCommand(a *app) *cobra.Command {
	var f gateFlags
	g := &gate.Gate{}
	cmd := &cobra.Command{
		Use: "gate MONITOR --cases FILE", GroupID: groupImprove, Args: cobra.ExactArgs(1),
		Short: "Test a change to the agent on cases, before release",
		Long: `Runs the agent on each case and applies the monitor's judges and checks, with no warehouse.
The exit status is 3 for a missed limit or a real drop from the baseline, and 1 if the agent or a judge cannot run.`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			// An unset variable in a CI script must not turn the gate into one that tests nothing.
			for name, value := range map[string]string{"exec": f.exec, "url": f.url, "baseline": f.baseline} {
				if cmd.Flags().Changed(name) && strings.TrimSpace(value) == "" {
					return usageErrorf("--%s is empty", name)
				}
			}
			g.Project, g.Monitor, err = a.monitor(args[0])
			if err != nil {
				return err
			}
			return a.runGate(cmd.Context(), g, f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cases, "cases", "", "a JSONL, CSV or Parquet `file` of input, and optionally id, context, expected and output")
	flags.StringVar(&f.exec, "exec", "", "a shell `command` that reads a case as JSON on stdin and prints the answer")
	flags.StringVar(&f.url, "url", "", "a `URL` to which each case is posted as JSON")
	flags.StringArrayVar(&f.headers, "header", nil, "a header for --url, as `'NAME: VALUE'`; may be repeated")
	flags.IntVar(&g.Trial.Concurrency, "concurrency", 8, "how many cases the agent is given at once")
	flags.DurationVar(&g.Trial.Timeout, "timeout", 2*time.Minute, "how long the agent may take on one case")
	flags.StringSliceVar(&g.Evaluators, "evaluator", nil, "apply only the evaluators with these `names` (default: all)")
	flags.Var(limitFlag{values: &g.Limits.MinMean}, "min", "a floor on an evaluator's mean; may be repeated")
	flags.Var(limitFlag{values: &g.Limits.MaxMean}, "max", "a ceiling on an evaluator's mean; may be repeated")
	flags.Var(limitFlag{values: &g.Limits.MinPassRate, share: true}, "min-pass-rate", "a floor, from 0 to 1, on an evaluator's pass rate; may be repeated")
	flags.Var(limitFlag{values: &g.Limits.MinScored, share: true, nameOptional: true}, "min-scored",
		"the share of the cases, from 0 to 1, that an evaluator must score (default: 0.5 for one with a limit); may be repeated")
	flags.StringVar(&f.baseline, "baseline", "", "compare with the results in this `file`")
	flags.StringVar(&f.save, "save", "", "write the results to this `file`, as a baseline")
	flags.StringVar(&f.markdown, "markdown", "", "also write the report to this `file`, as Markdown")
	flags.StringVar(&f.junit, "junit", "", "also write the report to this `file`, as JUnit XML")
	flags.StringVar(&f.cache, "cache", "", "the `file` that keeps verdicts between gates (default: .assay/gate.duckdb in the project)")
	_ = cmd.MarkFlagRequired("cases")
	cmd.MarkFlagsMutuallyExclusive("exec", "url")
	a.addFormat(cmd, "markdown", "junit")
	return cmd
}

func (a *app) runGate(ctx context.Context, g *gate.Gate, f gateFlags) (err error) {
	if err := f.configure(g); err != nil {
		return err
	}
	cases, err := gate.ReadCases(ctx, f.cases, g.Trial.Agent == nil)
	if err != nil {
		return err
	}
	g.Trial.Answered = a.counter("running the agent")
	g.Judged = a.counter("judging")
	found, err := a.service.Gate(ctx, g, cases, f.cache)
	if found == nil {
		return err
	}
	err = errors.Join(err, f.writeFiles(found), a.printGate(found))
	if err == nil && found.Status == gate.Blocked {
		return exitError{status: exitFlagged}
	}
	if err == nil && g.Baseline == nil && f.save == "" && !g.Limits.Any() {
		a.warnf("With no --baseline and no --min, nothing could have blocked this gate.")
	}
	if err == nil && f.keepsBaseline(found) {
		a.notef("%s is kept, since this run is not surely better. To replace it anyway, give --save without --baseline.", f.baseline)
	}
	return err
}

func (f *gateFlags) configure(g *gate.Gate) (err error) {
	if g.Trial.Concurrency < 1 || g.Trial.Concurrency > gate.MostConcurrent || g.Trial.Timeout <= 0 {
		return usageErrorf("--concurrency must be between 1 and %d, and --timeout above 0", gate.MostConcurrent)
	}
	if slices.ContainsFunc([]string{f.save, f.markdown, f.junit}, func(out string) bool { return sameFile(out, f.cases) }) {
		return usageErrorf("the results would be written over the cases in %s; name another file", f.cases)
	}
	header, err := outbound.ParseHeader(f.headers)
	if err != nil || len(header) > 0 && f.url == "" {
		return usageErrorf("--header goes with --url, and is written 'NAME: VALUE'")
	}
	for _, values := range header {
		for word := range strings.FieldsSeq(strings.Join(values, " ")) {
			if len(word) >= shortestHeaderSecret {
				g.Project.Settings.AddSecret(word)
			}
		}
	}
	address, urlErr := url.Parse(f.url)
	switch {
	case f.exec != "":
		g.Trial.Agent = gate.Command(f.exec)
	case f.url == "":
	case urlErr != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return usageErrorf("--url must start with http:// or https://")
	default:
		g.Trial.Agent = gate.Endpoint(f.url, header)
	}
	g.Evaluators = slices.Compact(slices.Sorted(slices.Values(g.Evaluators)))
	if len(g.Evaluators) == 0 {
		g.Evaluators = g.Monitor.EvaluatorNames()
	}
	if f.baseline != "" {
		g.Baseline, err = gate.ReadBaseline(f.baseline)
	}
	return err
}

func (f *gateFlags) writeFiles(found *gate.Report) error {
	var failures []error
	if f.markdown != "" {
		failures = append(failures, writeFile(f.markdown, found.WriteMarkdown))
	}
	if f.junit != "" {
		failures = append(failures, writeFile(f.junit, found.WriteJUnit))
	}
	if f.save != "" && found.Results != nil && !f.keepsBaseline(found) {
		failures = append(failures, writeFile(f.save, found.Results.Write))
	}
	return errors.Join(failures...)
}

// keepsBaseline tells whether --save names the baseline, and must leave it alone.
// Drops that are each too small to block would otherwise add up unseen.
func (f *gateFlags) keepsBaseline(found *gate.Report) bool {
	return sameFile(f.save, f.baseline) && !found.Improved
}

func (a *app) printGate(found *gate.Report) error {
	switch a.format {
	case "markdown":
		return found.WriteMarkdown(a.stdout)
	case "junit":
		return found.WriteJUnit(a.stdout)
	}
	return report(a, found, func() {
		if found.Status == gate.Broken {
			return // its error says why
		}
		for _, table := range found.Tables() {
			if table.Title != "" {
				a.printf("%s:\n", table.Title)
			}
			a.printTable(table.Header, table.Rows)
			a.printf("\n")
		}
		a.printf("%s\n", found.Headline())
		for _, ground := range found.Grounds() {
			a.printf("  %s\n", ground)
		}
		a.notef("%s, %d from the cache.", count(found.JudgeCalls, "judge call"), found.CacheHits)
	})
}
