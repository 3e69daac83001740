package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/ingest"
	"github.com/assay/assay/internal/scaffold"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

type initFlags struct {
	loadFlags
	table, source, from string
	// mayHaveSpans is false for a new project whose agent has no name yet.
	mayHaveSpans bool
}

func initCommand(a *app) *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use: "init [DIR]", GroupID: groupSetUp, Args: cobra.MaximumNArgs(1),
		Short: "Start a project, and draft an agent and a first monitor from a table or a file",
		Long:  "Start a project, or add an agent to one. No file is overwritten, and no model is called.",
		Example: `  assay init --from traces.jsonl
  assay init --table analytics.llm_calls --warehouse postgres://localhost/app`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.source != "" && f.table == "" {
				return usageErrorf("--source goes with --table")
			}
			if len(args) > 0 {
				a.options.Dir = args[0]
			}
			named := f.table[strings.LastIndexByte(f.table, '.')+1:]
			if f.from != "" {
				named, _, _ = strings.Cut(filepath.Base(ingest.ShownSource(f.from)), ".")
			}
			f.mayHaveSpans = f.agent != "" || holdsProject(a.options.Dir)
			f.agent = cmp.Or(strings.TrimSpace(f.agent), scaffold.Name(named))
			return a.startProject(cmd.Context(), &f)
		},
	}
	cmd.Flags().StringVar(&f.table, "table", "", "read this `table` in place")
	cmd.Flags().StringVar(&f.source, "source", "", "the `name` under [sources] that holds the table (default: the warehouse)")
	cmd.Flags().StringVar(&f.from, "from", "", "load this `file`, folder or URL")
	cmd.Flags().StringVar(&f.agent, "agent", "", "the agent's `name`; by default the table's or the file's")
	cmd.MarkFlagsMutuallyExclusive("table", "from")
	f.add(cmd)
	return cmd
}

func (a *app) startProject(ctx context.Context, f *initFlags) error {
	if err := os.MkdirAll(filepath.Join(a.options.Dir, config.MonitorsDir), 0o755); err != nil {
		return err
	}
	p, err := a.project()
	if err != nil {
		return err
	}
	if f.table == "" && f.from == "" {
		return a.startWithoutSource(ctx, f)
	}
	if f.from != "" {
		boundMemory(p)
	}
	// The settings are written only once the data is found, or the next try would keep a mistyped warehouse.
	definition := ""
	err = a.service.With(ctx, p, func(s *service.Session) (err error) {
		switch {
		case f.from != "":
			err = a.initFile(ctx, s, f)
		case p.Settings.Agents[f.agent] != nil:
			a.printf("Kept the agent %s, which %s already has.\n", f.agent, monitors.SettingsFile)
		default:
			definition, err = s.DraftAgent(ctx, scaffold.AgentTable{Agent: f.agent, Table: f.table, Source: f.source})
		}
		return err
	})
	if err == nil {
		p, err = a.createSettings()
	}
	if err == nil && definition != "" {
		err = a.addAgent(p, f.agent, definition)
	}
	if err != nil {
		return err
	}
	return a.withProject(ctx, a.service.With, func(s *service.Session) error { return a.firstMonitor(ctx, s, f.agent) })
}

// startWithoutSource drafts a monitor for the spans that the agent already has, or else for those to come.
func (a *app) startWithoutSource(ctx context.Context, f *initFlags) error {
	p, err := a.createSettings()
	if err != nil {
		return err
	}
	if f.mayHaveSpans {
		opened := false
		err := a.service.With(ctx, p, func(s *service.Session) error {
			opened = true
			return a.firstMonitor(ctx, s, f.agent)
		})
		if opened {
			return err
		}
		a.warnf("The monitor is not fitted to any spans, since the warehouse did not open: %v", err)
	}
	_, err = a.writeMonitor(scaffold.NewMonitor(p, f.agent, new(compile.Survey)))
	if err == nil {
		a.askForTraces(f.agent)
	}
	return err
}

func (a *app) askForTraces(agent string) {
	a.printf("\nNext, give it traces:\n  %s\n", a.commandLine("load PATH --agent "+ingest.ShellWord(agent)))
}

// initFile loads a source. If its columns are not a span's, it tries those that their names suggest.
func (a *app) initFile(ctx context.Context, s *service.Session, f *initFlags) error {
	loader, err := f.loader(s.Project)
	if err != nil {
		return err
	}
	if guess, needsTime := ingest.Inspect(ctx, f.from, loader.Options); len(f.pairs) == 0 && (len(guess) > 0 || needsTime) {
		again := "load " + ingest.ShellWord(f.from) + " --agent " + strings.TrimSpace(ingest.ShellWord(f.agent)+" "+guess.String())
		loader.Map = guess
		if needsTime {
			loader.At = time.Now().UTC().Truncate(24 * time.Hour).Add(-24 * time.Hour) // a bucket that has finished
			again += " --at " + loader.At.Format(time.DateOnly)
		}
		a.printf("Going by the names of its columns:\n  %s\n", a.commandLine(again))
	}
	summary, err := a.load(ctx, s, loader, []string{f.from})
	if err != nil {
		return err
	}
	a.printLoad(summary)
	if summary.Read > 0 && len(summary.Failed) > 0 {
		a.warnf("%v", loadFailures(summary))
		return nil
	}
	return loadFailures(summary)
}

func (a *app) firstMonitor(ctx context.Context, s *service.Session, name string) error {
	agent, err := s.Agent(ctx, name)
	if err != nil {
		return fmt.Errorf("%w\nMend that in %s, then run this again", err, monitors.SettingsFile)
	}
	if agent.Spans > 0 {
		a.printf("%s has %s, with: %s.\n", name, count(agent.Spans, "span"), strings.Join(agent.Fields, ", "))
	}
	drafted, err := s.DraftMonitor(ctx, agent)
	if err != nil {
		return err
	}
	monitor, err := a.writeMonitor(drafted)
	if err != nil {
		return err
	}
	if agent.Spans == 0 && s.Project.Settings.Agents[name] == nil {
		a.askForTraces(name)
		return nil
	}
	_, m, err := a.monitor(monitor)
	if err != nil {
		return err
	}
	if agent.Spans > 0 {
		if err := a.showUnit(ctx, s, m, agent.Range()[0].Start); err != nil {
			return err
		}
	}
	a.printf("\nNext, with the key of the model in %s set, judge a few and then all:\n  %s\n  %s\n",
		monitors.SettingsFile, a.commandLine("preview "+monitor), a.commandLine("run "+monitor))
	return nil
}

func (a *app) showUnit(ctx context.Context, s *service.Session, m *config.Monitor, since time.Time) error {
	const longest = 1500
	shown, err := s.SampleTranscript(ctx, m, since, longest)
	if shown != "" {
		a.printf("\nOne %s, as the judge would see it:\n\n%s", m.Scope, indent(judge.Shorten(shown, longest)))
	} else if err == nil {
		a.printf("\nNo %s has text for the judge yet; `assay doctor` shows which fields are filled.\n", m.Scope)
	}
	return err
}

// commandLine is a command for this project, ready to paste.
func (a *app) commandLine(command string) string {
	command = "assay " + strings.TrimSpace(command)
	if filepath.Clean(a.options.Dir) != "." {
		command += " --project " + ingest.ShellWord(a.options.Dir)
	}
	return command
}
