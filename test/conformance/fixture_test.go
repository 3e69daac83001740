package conformance

import (
	"context"
	"database/sql/driver"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"pgregory.net/rapid"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/service/servicetest"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
)

// failer is a test, or one case of a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
}

// fixture is a project on a warehouse, with a judge. The agent "support" reads
// the table calls in place, which has the span fields as columns and may hold copies.
type fixture struct {
	t     failer
	ctx   context.Context
	dir   string
	store *store.Store
	judge *judgetest.Server
	// traces is where calls is written, and sourceURL how the agent reaches it, if that is not the warehouse.
	traces    *store.Store
	sourceURL string
	service   *service.Service
	*service.Session
}

var callColumns = []dialects.Column{
	{Name: "trace_id", Type: dialects.Text}, {Name: "span_id", Type: dialects.Text}, {Name: "conversation_id", Type: dialects.Text},
	{Name: "name", Type: dialects.Text}, {Name: "kind", Type: dialects.Text}, {Name: "workflow", Type: dialects.Text}, {Name: "task", Type: dialects.Text},
	{Name: "start_time", Type: dialects.Timestamp}, {Name: "end_time", Type: dialects.Timestamp},
	{Name: "status", Type: dialects.Text}, {Name: "model", Type: dialects.Text},
	{Name: "input", Type: dialects.Text}, {Name: "output", Type: dialects.Text},
	{Name: "prompt_tokens", Type: dialects.Integer}, {Name: "attributes", Type: dialects.Text},
}

func newFixture(t *testing.T, backend testutil.Backend) *fixture {
	testenv.SkipIfShort(t, "runs whole monitors on a warehouse")
	options := backend.New(t)
	f := &fixture{t: t, ctx: t.Context(), dir: options.Dir, store: backend.StoreAt(t, options), judge: judgetest.New(t), service: servicetest.New(t, service.Options{})}
	f.traces = f.store
	f.createTable("calls", callColumns)
	f.configure("")
	return f
}

func eachFixture(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) { test(t, newFixture(t, backend)) })
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("%v", err)
	}
}

// sql fills in @, the schema.
func (f *fixture) sql(text string) string { return strings.ReplaceAll(text, "@.", f.store.Schema+".") }

func (f *fixture) exec(statement string) {
	f.t.Helper()
	f.must(f.store.Database().Exec(f.ctx, f.sql(statement)))
}

// configure writes assay.toml, with further tables.
func (f *fixture) configure(further string) {
	f.t.Helper()
	settings := fmt.Sprintf("[warehouse]\nschema = %q\n", f.store.Schema)
	if f.sourceURL != "" {
		settings += fmt.Sprintf("[sources.app]\nurl = %q\n[agents.support]\nsource = 'app'\n", f.sourceURL)
	} else {
		settings += "[agents.support]\n"
	}
	settings += fmt.Sprintf("table = '%s.calls'\n%s\n%s", f.traces.Schema, f.judge.Settings("default"), further)
	f.must(os.WriteFile(filepath.Join(f.dir, monitors.SettingsFile), []byte(f.sql(settings)), 0o600))
	p, err := config.Load(config.Options{Dir: f.dir})
	f.must(err)
	f.must(p.Problems().Err())
	f.Session = f.service.NewSession(p, f.store)
}

// monitor parses a monitor, of the agent support unless it names another.
func (f *fixture) monitor(name, text string) *config.Monitor {
	f.t.Helper()
	if !strings.Contains(text, "agent =") {
		text = "agent = 'support'\n" + text
	}
	var problems monitors.Problems
	m := f.Project.Parse(name+".toml", []byte(text), &problems)
	f.must(problems.Err())
	return m
}

func (f *fixture) createTable(name string, columns []dialects.Column) {
	f.t.Helper()
	var declared []string
	for _, column := range columns {
		declared = append(declared, column.Name+" "+f.traces.Warehouse.Type(column.Type))
	}
	f.execInSource("create table @." + name + " (" + strings.Join(declared, ", ") + ")")
}

// execInSource fills in @ with the schema of the traces.
func (f *fixture) execInSource(statement string) {
	f.t.Helper()
	f.must(f.traces.Database().Exec(f.ctx, strings.ReplaceAll(statement, "@.", f.traces.Schema+".")))
}

func (f *fixture) appendRows(name string, columns []dialects.Column, rows [][]driver.Value) {
	f.t.Helper()
	conn, err := f.traces.Warehouse.DB().Conn(f.ctx)
	f.must(err)
	defer conn.Close()
	f.must(f.traces.Warehouse.Append(f.ctx, conn, dialects.Table{Schema: f.traces.Schema, Name: name, Columns: columns}, func(yield func([]driver.Value, error) bool) {
		for i := 0; i < len(rows) && yield(slices.Clone(rows[i]), nil); i++ {
		}
	}))
}

func (f *fixture) insert(spans ...trace.Span) {
	f.t.Helper()
	var rows [][]driver.Value
	for _, s := range spans {
		rows = append(rows, []driver.Value{
			unlessZero(s.TraceID), s.SpanID, unlessZero(s.ConversationID), unlessZero(s.Name), unlessZero(s.Kind), unlessZero(s.Workflow), unlessZero(s.Task),
			s.StartTime, unlessZero(s.EndTime), unlessZero(s.Status), unlessZero(s.Model),
			unlessNil(s.Input), unlessNil(s.Output), unlessNil(s.PromptTokens), unlessZero(s.Attributes),
		})
	}
	f.appendRows("calls", callColumns, rows)
}

func unlessZero[T comparable](value T) driver.Value {
	if value == *new(T) {
		return nil
	}
	return value
}

func unlessNil[T any](value *T) driver.Value {
	if value == nil {
		return nil
	}
	return *value
}

// at reads a time on 2 March 2026, such as "10:30", or one like "03 10:30" on another day of that month.
func at(clock string) time.Time {
	if len(clock) == len("10:30") {
		clock = "02 " + clock
	}
	instant, err := time.Parse("2006-01-02 15:04", "2026-03-"+clock)
	if err != nil {
		panic(err)
	}
	return instant
}

// reply is an llm span that is a trace of its own.
func reply(id, clock, output string) trace.Span {
	return trace.Span{
		TraceID: id, SpanID: "s", Kind: trace.KindLLM, StartTime: at(clock), EndTime: at(clock).Add(time.Second),
		Input: new("question " + id), Output: &output,
	}
}

// replies are n spans at one time, each with its own text.
func replies(prefix, clock, output string, n int) []trace.Span {
	spans := make([]trace.Span, n)
	for i := range spans {
		spans[i] = reply(prefix+strconv.Itoa(i), clock, fmt.Sprintf("%s %s%d", output, prefix, i))
	}
	return spans
}

func (f *fixture) run(m *config.Monitor, options runner.Options) *runner.Report {
	f.t.Helper()
	report, err := f.Run(f.ctx, m, options)
	f.must(err)
	return report
}

func (f *fixture) runAt(m *config.Monitor, clock string) *runner.Report {
	f.t.Helper()
	return f.run(m, runner.Options{Now: at(clock)})
}

// rows spells a query's rows alike on every warehouse, and sorts them.
func (f *fixture) rows(query string) []string {
	f.t.Helper()
	lines := []string{}
	f.must(f.store.Database().Each(f.ctx, f.sql(query), func(rows *sqlx.Rows) error {
		values, err := rows.SliceScan()
		types, _ := rows.ColumnTypes()
		cells := make([]string, len(values))
		for i, value := range values {
			cells[i] = spell(value, f.store.Warehouse.TypeOf(types[i]))
		}
		lines = append(lines, strings.Join(cells, "|"))
		return err
	}))
	slices.Sort(lines)
	return lines
}

func spell(value driver.Value, kind dialects.Type) string {
	if instant, ok := value.(time.Time); ok {
		return instant.UTC().Format("02 15:04")
	}
	text := fmt.Sprint(value)
	if number, err := strconv.ParseFloat(text, 64); err == nil && kind != dialects.Text {
		return spellNumber(number)
	}
	return strings.ReplaceAll(text, "<nil>", "-")
}

func spellNumber(number float64) string {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(number+1.234e-11, 'f', 6, 64), 64) // nudged off ties
	return strconv.FormatFloat(short, 'f', -1, 64)
}

func (f *fixture) expect(query string, want ...string) {
	f.t.Helper()
	if got := f.rows(query); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

func (f *fixture) expectCalls(want int) {
	f.t.Helper()
	if got := len(f.judge.Calls()); got != want {
		f.t.Errorf("%d judge calls so far, want %d", got, want)
	}
}

// expectFailure runs a monitor that must fail, with an error that holds each fragment.
func (f *fixture) expectFailure(m *config.Monitor, fragments ...string) {
	f.t.Helper()
	report, err := f.Run(f.ctx, m, runner.Options{Now: at("12:00")})
	if err == nil || report.Status != results.RunFailed {
		f.t.Fatalf("the run ended %s, with the error %v", report.Status, err)
	}
	for _, fragment := range fragments {
		if !strings.Contains(err.Error(), fragment) {
			f.t.Errorf("the error lacks %q: %v", fragment, err)
		}
	}
}

// property checks a seeded property: quickly by default, and as often as CASES says.
// The Snowflake stand-in is slow, and gets a fifth of the cases.
func property(t *testing.T, f *fixture, cases int, holds func(*rapid.T, *fixture)) {
	if more, err := strconv.Atoi(os.Getenv("CASES")); err == nil {
		cases = more
	}
	if f.traces.Warehouse.Name() == "snowflake" || testing.Short() {
		cases = max(1, cases/5)
	}
	for name, value := range map[string]string{"rapid.checks": strconv.Itoa(cases), "rapid.seed": os.Getenv("SEED") + "1", "rapid.nofailfile": "true", "rapid.shrinktime": "10s"} {
		f.must(flag.Set(name, value))
	}
	rapid.Check(t, func(rt *rapid.T) {
		within := *f
		within.t = rt
		holds(rt, &within)
	})
}
