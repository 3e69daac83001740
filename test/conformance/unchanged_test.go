package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/runner"
)

func openUnchanged(t *testing.T, warehouse dialects.Warehouse, schema string) *store.Store {
	t.Helper()
	withModel := func(use func(*store.Store) error) error { return use(testutil.DuckDB.Store(t)) }
	s, err := store.OpenUnchanged(t.Context(), warehouse, schema, nil, withModel)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (f *fixture) expectNoTable(table string) {
	f.t.Helper()
	_, err := f.store.Database().Describe(f.ctx, f.sql("select * from "+table))
	if !errors.Is(err, dialects.ErrNoTable) {
		f.t.Errorf("reading %s: %v, want no such table", table, err)
	}
}

const judgedAndParsed = "judge = { name = 'j', prompt = '{{output}}', scale = [1, 5] }\ncheck = { type = 'json_valid' }"

func TestANewSchemaIsReadAndNotCreated(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		f.insert(replies("a", "10:10", "answer", 3)...)
		f.Project.Settings.Warehouse.Schema = "untouched"
		f.Session = f.service.NewSession(f.Project, openUnchanged(t, f.store.Warehouse, "untouched"))
		for agent, want := range map[string]int{"support": 3, "never-loaded": 0} {
			units := 0
			m := f.monitor("m", "agent = '"+agent+"'\n"+judgedAndParsed)
			f.must(f.Units(f.ctx, m, source.Selection{}, func(*source.Found) error {
				units++
				return nil
			}))
			if units != want {
				t.Errorf("%s has %d units, want %d", agent, units, want)
			}
		}
		f.expectNoTable("untouched.migrations")
		if f.store.Warehouse.Name() != "snowflake" { // whose stand-in has no information schema
			f.expect("select schema_name from information_schema.schemata where schema_name = 'untouched'")
		}
	})
}

func TestADryRunOnAnOlderFormatUsesItsHistoryAndMigratesNothing(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		m := f.monitor("m", judgedAndParsed)
		f.insert(replies("a", "10:10", "answer", 3)...)
		f.runAt(m, "12:00")
		f.insert(reply("late", "10:20", "another answer"))
		f.exec("delete from @.migrations where version > 4")
		f.exec("drop table @.outbox")
		f.exec("create table @.narrow as select monitor, bucket_start, bucket_end, state, source_rows from @.buckets")
		f.exec("drop table @.buckets")
		f.exec("create table @.buckets as select * from @.narrow")

		f.Session = f.service.NewSession(f.Project, openUnchanged(t, f.store.Warehouse, f.store.Schema))
		report := f.run(m, runner.Options{Now: at("12:00"), DryRun: true})
		if report.JudgeCalls != 1 || report.CacheHits != 3 {
			t.Errorf("%d calls and %d cache hits, want 1 and 3", report.JudgeCalls, report.CacheHits)
		}
		f.expect("select max(version) from @.migrations", "4")
		f.expectNoTable("@.outbox")
	})
}

func TestARoleThatMayOnlyReadSeesStatusAndAlertsOfAnyFormat(t *testing.T) {
	t.Parallel()
	options := testutil.Postgres.New(t)
	f := fixtureAt(t, testutil.Postgres, options)
	f.insert(reply("a", "10:10", "one"))
	f.runAt(f.monitor("m", wordsCheck+"\n[[alert]]\nop = '<'\nthreshold = 100"), "12:00")
	readOnly := withParameter(t, options, "role", "pg_read_all_data")

	for _, format := range []int{store.Format(), 4} {
		f.exec(fmt.Sprintf("delete from @.migrations where version > %d", format))
		f.Session = f.service.NewSession(f.Project, openUnchanged(t, reopen(t, testutil.Postgres, readOnly).Warehouse, options.Schema))
		_, err := f.Status(f.ctx, at("12:00"))
		f.must(err)
		open, err := f.ActiveAlertCounts(f.ctx)
		if err != nil || open["m"] != 1 {
			t.Errorf("format %d has the open alerts %v: %v", format, open, err)
		}
		f.exec("drop table if exists @.outbox")
	}
}

func TestAnUnchangedStoreRefusesToWrite(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		s := openUnchanged(t, f.store.Warehouse, f.store.Schema)
		if s.AddRun(f.ctx, results.Run{RunID: "r"}) == nil || s.TryWrites(f.ctx) == nil {
			t.Error("a write was accepted")
		}
		f.expect("select count(*) from @.runs", "0")
	})
}

func TestCreateNothingLeavesNoDuckDBFile(t *testing.T) {
	t.Parallel()
	options := testutil.DuckDB.New(t)
	options.CreateNothing = true
	warehouse, err := testutil.DuckDB.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	defer warehouse.Close()
	runs, err := openUnchanged(t, warehouse, options.Schema).BrowseRuns(t.Context(), results.RunFilter{})
	if err != nil || len(runs) != 0 {
		t.Errorf("%d runs: %v", len(runs), err)
	}
	_, err = os.Stat(filepath.Join(options.Dir, "warehouse.duckdb"))
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("looking for the file: %v, want none", err)
	}
}

func TestADryRunLeavesADuckDBFileAsItWas(t *testing.T) {
	t.Parallel()
	options := testutil.DuckDB.New(t)
	f := fixtureAt(t, testutil.DuckDB, options)
	m := f.monitor("m", judgedAndParsed)
	f.insert(reply("a", "09:10", "one"))
	f.runAt(m, "11:00")
	f.insert(reply("b", "10:10", "two"))
	f.must(f.store.Close())
	file := filepath.Join(options.Dir, "warehouse.duckdb")
	before, err := os.ReadFile(file)
	f.must(err)

	options.CreateNothing = true
	warehouse := reopen(t, testutil.DuckDB, options).Warehouse
	f.Session = f.service.NewSession(f.Project, openUnchanged(t, warehouse, options.Schema))
	report := f.run(m, runner.Options{Now: at("12:00"), DryRun: true})
	f.must(warehouse.Close())
	after, err := os.ReadFile(file)
	f.must(err)
	if report.JudgeCalls != 1 || !bytes.Equal(before, after) {
		t.Errorf("%d calls; the file is the same: %t", report.JudgeCalls, bytes.Equal(before, after))
	}
}
func TestADryRunOnANewSchemaAnswersAndCreatesNothing(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		f.insert(replies("a", "10:10", "answer", 3)...)
		f.Project.Settings.Warehouse.Schema = "untouched"
		f.Session = f.service.NewSession(f.Project, openUnchanged(t, f.store.Warehouse, "untouched"))
		dry := runner.Options{Now: at("12:00"), DryRun: true}

		report := f.run(f.monitor("in-place", judgedAndParsed), dry)
		if report.Matched != 3 || report.JudgeCalls != 3 {
			t.Errorf("%d units and %d calls, want 3 of each", report.Matched, report.JudgeCalls)
		}
		report = f.run(f.monitor("loaded", "agent = 'never-loaded'\n"+judgedAndParsed), dry)
		if report.Buckets != 0 {
			t.Errorf("an agent with no spans has %d buckets due", report.Buckets)
		}
		f.expectCalls(0)
		f.expectNoTable("untouched.migrations")
		if f.store.Warehouse.Name() != "snowflake" { // whose stand-in has no information schema
			f.expect("select schema_name from information_schema.schemata where schema_name = 'untouched'")
		}
	})
}
