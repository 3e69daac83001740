package main

import (
	"context"
	"net/url"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/ingest"
	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/outbound"
	"github.com/assay/assay/internal/service"
)

// loadFlags say how to read traces, to load and to init.
type loadFlags struct {
	agent, at, dates string
	pairs, headers   []string
	logs             []string
	again            bool
}

func (f *loadFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.pairs, "map", nil, "read a field from another column or a dotted path, as `FIELD=COLUMN`; messages=COLUMN reads chat logs")
	flags.StringVar(&f.at, "at", "", "the `time` of rows that have none")
	flags.Var(choice{&f.dates, []string{rows.DayFirst, rows.MonthFirst, rows.YearFirst}}, "dates", "the order of day, month and year in dates such as 03/02/2026 and 26-03-02")
	flags.StringArrayVar(&f.headers, "header", nil, "send `\"Name: value\"` to an https:// source")
}

func (f *loadFlags) loader(p *config.Project) (*ingest.Loader, error) {
	l := &ingest.Loader{Options: ingest.Options{Agent: strings.TrimSpace(f.agent), Dates: f.dates}, Settings: p.Settings, Again: f.again, Logs: f.logs, Stdin: os.Stdin}
	var err error
	l.Map, err = ingest.ParseMapping(f.pairs)
	if err != nil {
		return nil, usageErrorf("--map: %v", err)
	}
	l.Header, err = outbound.ParseHeader(f.headers)
	if err != nil {
		return nil, usageErrorf("--header: %v", err)
	}
	if f.at != "" {
		l.At, err = bucket.ParseTime(f.at, time.UTC)
		if err != nil {
			return nil, usageErrorf("--at: %v", err)
		}
	}
	if agent := p.Settings.Agents[l.Agent]; agent != nil && !agent.Loaded() {
		return nil, usageErrorf("assay.toml reads the agent %q in place, so no monitor would see spans loaded under that name; choose another", l.Agent)
	}
	return l, nil
}

func loadCommand(a *app) *cobra.Command {
	var flags loadFlags
	cmd := &cobra.Command{
		Use: "load PATH... --agent NAME", GroupID: groupSetUp, Args: cobra.MinimumNArgs(1),
		Short: "Copy traces from files, folders, stdin, s3://, https:// or langfuse://",
		Long: `Copy traces into the spans table. Loading twice changes nothing.

It knows OTLP, Jaeger, the Python SDK's spans, exports of Langfuse, MLflow and
TruLens, chat logs, and CSV, JSON or Parquet with a span's columns. A file loads
whole or not at all, and one that fails stops no other.`,
		Example: `  assay load traces/ --agent support
  assay load calls.csv --agent support --map input=question --map output=answer --map start_time=ts
  assay load chats.json --agent support --map messages=dialog --at 2026-03-02
  assay load s3://bucket/otel/ --agent support
  assay load 'langfuse://?from=2026-03-01' --agent support`,
		RunE: func(cmd *cobra.Command, sources []string) error {
			p, err := a.project()
			if err != nil {
				return err
			}
			loader, err := flags.loader(p)
			if err != nil {
				return err
			}
			boundMemory(p)
			var summary ingest.Summary
			err = a.service.With(cmd.Context(), p, func(s *service.Session) (err error) {
				summary, err = a.load(cmd.Context(), s, loader, sources)
				return err
			})
			if err != nil {
				return err
			}
			if err := report(a, summary, func() { a.printLoad(summary) }); err != nil {
				return err
			}
			return loadFailures(summary)
		},
	}
	cmd.Flags().StringVar(&flags.agent, "agent", "", "the agent's `name`; by default each span's own agent or service.name")
	cmd.Flags().BoolVar(&flags.again, "again", false, "read s3:// and langfuse:// from the start, and not only what is new")
	cmd.Flags().StringArrayVar(&flags.logs, "logs", nil, "take the spans' messages from the OpenTelemetry log records at this `path`")
	flags.add(cmd)
	a.addFormat(cmd)
	return cmd
}

// boundMemory shares out less than a gigabyte, whatever the file's size. Go
// holds little and makes much garbage, so it collects seldom. DuckDB would take
// most of the machine's memory, unless its URL has a limit.
func boundMemory(p *config.Project) {
	debug.SetGCPercent(800)
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 192<<20))
	address, dialect, _ := p.Warehouse()
	file, query, _ := strings.Cut(address, "?")
	settings, err := url.ParseQuery(query)
	if dialect != "duckdb" || err != nil || settings.Has("memory_limit") || settings.Has("max_memory") || strings.HasSuffix(file, ":memory:") {
		return
	}
	settings.Set("memory_limit", "560MB")
	if !settings.Has("threads") {
		// Each needs room of its own. A core is left for reading, since a thread of DuckDB spins while it waits for another.
		settings.Set("threads", strconv.Itoa(min(4, max(1, runtime.NumCPU()-1))))
	}
	p.WarehouseURL = file + "?" + settings.Encode()
}

func (a *app) load(ctx context.Context, s *service.Session, loader *ingest.Loader, sources []string) (ingest.Summary, error) {

	if term.IsTerminal(int(os.Stderr.Fd())) {
		bar := progressbar.NewOptions64(-1, progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription("loading"),
			progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("spans"),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		defer bar.Finish() //nolint:errcheck // it only draws
		loader.Progress = func(spans int64) { _ = bar.Set64(spans) }
	}
	return s.Load(ctx, loader, sources)
}

func (a *app) printLoad(summary ingest.Summary) {
	if summary.Read == 0 && len(summary.Failed) > 0 {
		return
	}
	a.printf("Read %s from %s: %d new or updated", count(summary.Read, "span"), count(summary.Files, "file"), summary.Stored)
	if copies := summary.Read - summary.Stored; copies > 0 {
		a.printf(", %d already there", copies)
	}
	a.printf(".\n")
	if summary.Read > 0 {
		a.printf("Agent %s, from %s to %s.\n", strings.Join(summary.Agents, ", "), showTime(summary.First), showTime(summary.Last))
	}
	if summary.ReusedIDs > 0 {
		a.printf("Kept %s beside others that have the same ids and start at other times. A monitor of traces may take two such traces for one, so export unique ids if you can.\n",
			count(summary.ReusedIDs, "span"))
	}
	if summary.KeptMessages > 0 {
		a.printf("Kept the stored copies of %s, which have more of their messages. To replace them, give --logs again.\n", count(summary.KeptMessages, "span"))
	}
	if summary.Unchanged > 0 {
		a.printf("Skipped %s loaded before.\n", count(summary.Unchanged, "object"))
	}
	if summary.Ignored > 0 {
		a.printf("Skipped %s not named as data.\n", count(summary.Ignored, "file"))
	}
	if summary.Read > 0 && summary.WithText == 0 {
		a.warnf("No span has an input or an output. Name their columns, as in --map output=answer, give the log records that hold them with --logs, or have the instrumentation record content.")
	}
}

func loadFailures(summary ingest.Summary) error {
	const shown = 20
	if len(summary.Failed) == 0 {
		return nil
	}
	lines := []string{"nothing was loaded from " + count(len(summary.Failed), "source") + ":"}
	for _, failure := range summary.Failed[:min(shown, len(summary.Failed))] {
		lines = append(lines, failure.Source+": "+failure.Error)
	}
	if len(summary.Failed) > shown {
		lines = append(lines, "… --format json lists them all")
	}
	return exitError{exitFailed, strings.Join(lines, "\n")}
}
