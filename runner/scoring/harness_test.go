package scoring_test

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"testing"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/judge/anthropic"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/evaluators/judge/openai"
	"github.com/assay/assay/evaluators/judge/rule"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// rig is a project with one judge, a model on loopback, and a warehouse.
type rig struct {
	t         *testing.T
	server    *judgetest.Server
	job       scoring.Job
	providers judge.Providers
	runs      int
}

// newRig adds keys to the model's table and to the judge's.
func newRig(t *testing.T, st *store.Store, modelKeys, judgeKeys string) *rig {
	server := judgetest.New(t)
	r := rigWith(t, st, server.Settings("default")+modelKeys, judgeKeys)
	r.server = server
	return r
}

func rigWith(t *testing.T, st *store.Store, settings, judgeKeys string) *rig {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, monitors.SettingsFile), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := config.Load(config.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	problems := p.Problems()
	m := p.Parse("monitors/m.toml", []byte("agent = 'a'\n[[judge]]\nname = 'j'\nprompt = 'Good? {{output}}'\n"+judgeKeys), &problems)
	if problems != nil {
		t.Fatal(problems)
	}
	return &rig{
		t: t, job: scoring.Job{Store: st, Settings: p.Settings, Monitor: m.Monitor, Judges: m.PreparedJudges(), Batch: true},
		providers: judge.Providers{"openai": openai.Open, "anthropic": anthropic.Open, "rule": rule.Open},
	}
}

func duck(t *testing.T) *store.Store {
	t.Parallel()
	return testutil.DuckDB.Store(t)
}

// numbered gives different outputs, whose right verdicts are 1 to 5 in turn.
func numbered(n int) []string {
	outputs := make([]string, n)
	for i := range outputs {
		outputs[i] = fmt.Sprintf("unit %d. [[verdict=%d]]", i, 1+i%5)
	}
	return outputs
}

func unitsOf(outputs []string) iter.Seq2[*trace.Unit, error] {
	return func(yield func(*trace.Unit, error) bool) {
		for i, output := range outputs {
			if !yield(&trace.Unit{ID: fmt.Sprint(i), Fields: map[string]string{"output": output}}, nil) {
				return
			}
		}
	}
}

type outcome struct {
	scoring.Tally
	verdicts map[int]judge.Verdict
	err      error
}

// run is a new run, in what might be a new process.
func (r *rig) run(outputs ...string) outcome {
	r.runs++
	job, o := r.job, outcome{verdicts: map[int]judge.Verdict{}}
	job.RunID = fmt.Sprint("run ", r.runs)
	o.Tally, o.err = scoring.NewEngine(r.providers).Score(r.t.Context(), job, unitsOf(outputs), func(i int, _ *trace.Unit, verdicts []judge.Verdict) error {
		if _, twice := o.verdicts[i]; twice {
			r.t.Errorf("unit %d was emitted twice", i)
		}
		o.verdicts[i] = verdicts[0]
		return nil
	})
	return o
}

// right counts the units of numbered that have their verdict, and fails for any that has another.
func (r *rig) right(o outcome) (count int) {
	r.t.Helper()
	for i, v := range o.verdicts {
		if v.Status == judge.StatusOK {
			count++
			if v.Value != float64(1+i%5) {
				r.t.Errorf("unit %d has the value %v", i, v.Value)
			}
		}
	}
	return count
}

// expect runs n numbered units, and checks how many are scored and how many calls are paid for.
func (r *rig) expect(n, scored int, calls int64) outcome {
	r.t.Helper()
	o := r.run(numbered(n)...)
	if got := r.right(o); got != scored || o.Calls != calls {
		r.t.Fatalf("run %d: %d scored with %d calls, want %d with %d (%v)", r.runs, got, o.Calls, scored, calls, o.err)
	}
	return o
}
