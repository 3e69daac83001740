package align

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/evaluators/judge/openai"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/runner/scoring"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

var midnight = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

const plainMonitor = `agent = "a"
[[judge]]
name = "good"
prompt = "{{output}}"
`

// fixture is a project with the monitor "m", and the models "default" and "other".
type fixture struct {
	*Aligner
	t     *testing.T
	model *judgetest.Server
	judge *judge.Judge
}

func newFixture(t *testing.T, backend testutil.Backend, monitor string) *fixture {
	options := backend.New(t)
	f := &fixture{t: t, model: judgetest.New(t)}
	dir := t.TempDir()
	f.check(os.Mkdir(filepath.Join(dir, "monitors"), 0o755))
	f.check(os.WriteFile(filepath.Join(dir, "monitors", "m.toml"), []byte(monitor), 0o600))
	settings := fmt.Sprintf("[warehouse]\nschema = %q\n%s%sprice = { input = 1, output = 1 }\n", options.Schema, f.model.Settings("default"), f.model.Settings("other"))
	f.check(os.WriteFile(filepath.Join(dir, "assay.toml"), []byte(settings), 0o600))
	p, err := config.Load(config.Options{Dir: dir})
	f.check(err)
	f.check(p.Problems().Err())
	st := backend.StoreAt(t, options)
	f.Aligner = &Aligner{
		Project: p, Monitor: p.Monitors[0], Store: st, Sources: source.Set{Project: p, Warehouse: st},
		Scoring: scoring.NewEngine(judge.Providers{"openai": openai.Open}), Allowance: scoring.NewAllowance(10_000), Now: midnight,
	}
	f.judge = f.Monitor.PreparedJudges()[0]
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// load stores n spans in an hour of the first day, whose units are "HOUR.I/s".
func (f *fixture) load(hour, n int, describe func(i int) (output, attributes string)) {
	_, err := f.Store.SaveSpans(f.t.Context(), func(yield func(*trace.Span, error) bool) {
		for i := range n {
			output, attributes := describe(i)
			id := fmt.Sprintf("%d.%d", hour, i)
			if !yield(&trace.Span{
				Agent: "a", TraceID: id, SpanID: "s", StartTime: midnight.Add(time.Duration(hour) * time.Hour),
				Input: new("question " + id), Output: new(output + " #" + id), Attributes: attributes,
			}, nil) {
				return
			}
		}
	})
	f.check(err)
}

// run runs the monitor just after an hour's bucket has finished.
func (f *fixture) run(hour int) *runner.Report {
	f.t.Helper()
	r := &runner.Runner{Project: f.Project, Store: f.Store, Scoring: f.Scoring, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)}
	report, err := r.Run(f.t.Context(), f.Monitor, runner.Options{Now: midnight.Add(time.Duration(hour)*time.Hour + 80*time.Minute)})
	f.check(err)
	return report
}

func (f *fixture) importFile(text string, options ImportOptions) (Imported, error) {
	path := filepath.Join(f.t.TempDir(), "labels")
	f.check(os.WriteFile(path, []byte(text), 0o600))
	return f.Import(f.t.Context(), path, options)
}

// labelInline imports n labels with their own text.
func (f *fixture) labelInline(n int, describe func(i int) (output string, value int)) {
	var file strings.Builder
	for i := range n {
		output, value := describe(i)
		fmt.Fprintf(&file, "{\"output\": \"%s #%d\", \"value\": %d}\n", output, i, value)
	}
	_, err := f.importFile(file.String(), ImportOptions{})
	f.check(err)
}

func verdict(score int) string { return fmt.Sprintf("[[verdict=%d]]", score) }

func scoreOf(score int) judgetest.Response {
	return judgetest.Response{Content: fmt.Sprintf(`{"reasoning": "because", "score": %d}`, score)}
}
