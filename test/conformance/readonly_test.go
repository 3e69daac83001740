package conformance

import (
	"database/sql"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/testutil"
)

// In these statements, TABLE_ is a table of one row and FOLDER_ is an empty folder.
var (
	writingStatements = map[string][]string{
		"": {
			"delete from TABLE_", "drop table TABLE_", "/* select */ update TABLE_ set n = 2", "-- explain\ninsert into TABLE_ select 2",
			"explain analyze delete from TABLE_", "with a as (select 1) delete from TABLE_",
			"with gone as (delete from TABLE_ returning 1) select count(*) from gone",
			"commit", "copy (select 1) to 'FOLDER_/a'",
		},
		"duckdb": {
			"explain analyze copy (select 1) to 'FOLDER_/a'", "EXPLAIN (ANALYZE, FORMAT JSON) copy (select 1) to 'FOLDER_/a'",
			"explain /* why */ analyze copy (select 1) to 'FOLDER_/a'", "explain analyze create table TABLE_2 as select 1",
			"with a as (copy (select 1) to 'FOLDER_/a') select 1", "explain analyze with a as (copy (select 1) to 'FOLDER_/a') select 1",
			"export database 'FOLDER_/a'", "attach 'FOLDER_/a.duckdb'", "explain analyze attach 'FOLDER_/a.duckdb'",
			"from enable_logging(storage = 'file', storage_path = 'FOLDER_/a.csv')",
			`select (select count(*) from main."ENABLE_PROFILING"(format = 'json', save_location = 'FOLDER_/a.json'))`,
			"from query('from enable_logging(storage = ''file'', storage_path = ''FOLDER_/a.csv'')')",
			"select json_serialize_plan('export database ''FOLDER_/a''')", "from checkpoint()", "pragma enable_profiling",
			"set profiling_output = 'FOLDER_/a.json'",
		},
		"postgres": {
			"do $$ begin copy (select 1) to 'FOLDER_/a'; end $$", "/* /* */ select */ copy (select 1) to 'FOLDER_/a'",
			"explain analyze create table TABLE_2 as select 1", "select 1 into TABLE_2", "analyze TABLE_",
			"select lo_export(lo_from_bytea(0, 'a'), 'FOLDER_/a')", `select pg_catalog."lo_create" /* why */ (0)`, "select pg_stat_reset()",
			"select query_to_xml('select lo_' || 'create(0)', true, true, '')",
		},
		"snowflake": {
			"select counter.nextval", "select * from table(db.app.tidy(1))", `select "SYSTEM$ABORT_SESSION"(1)`,
			"select identifier('system$abort_session')(1)", "copy into @stage from TABLE_",
		},
	}
	readingStatements = map[string][]string{
		"": {
			"select * from TABLE_;", "-- delete\n/* drop */ (select 'delete' from TABLE_)", "with a as (select n from TABLE_) select * from a union all select 2",
		},
		"duckdb": {
			"explain select 1", "-- why\nexplain analyze from TABLE_", "explain (format json) select 1", "explain (select 1)",
			"with recursive a (n) as (select 1 union all select n + 1 from a where n < 3) select * from a",
			"describe TABLE_", "summarize TABLE_", "show all tables", "pragma table_info('TABLE_')", "pragma database_size",
			"from read_text('readonly_test.go')", "from duckdb_tables(), range(2), unnest([1])", "select random(), uuid()",
		},
		"postgres": {
			"explain select 1", "explain (analyze, format 'json') table TABLE_", "explain analyze verbose select 1", "show timezone", "values (1)",
			"select random(), pg_total_relation_size('TABLE_')",
		},
	}
)

func TestAReadChangesNoTableAndWritesNoFile(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		folder := folderForAnyUser(t)
		fill := strings.NewReplacer("TABLE_", s.Schema+".kept", "FOLDER_", folder).Replace
		s.Warehouse.DB().MustExec(fill("create table TABLE_ as select 1 as n"))
		read := func(statement string) error {
			return dialects.Read(t.Context(), s.Warehouse, fill(statement), func(rows *sql.Rows) error {
				if !rows.Next() && rows.Err() == nil {
					t.Errorf("%s: it ran, and gave no row", statement)
				}
				return nil
			})
		}
		for _, name := range []string{"", backend.Name} {
			for _, statement := range writingStatements[name] {
				if err := read(statement); !errors.Is(err, dialects.ErrWrites) {
					t.Errorf("%s: got %v, want a refusal", statement, err)
				}
			}
			for _, statement := range readingStatements[name] {
				if err := read(statement); err != nil {
					t.Errorf("%s: %v", statement, err)
				}
			}
		}
		if read("select 1; delete from TABLE_") == nil {
			t.Error("a second statement was let through")
		}
		var sum int
		if err := s.Warehouse.DB().Get(&sum, fill("select sum(n) from TABLE_")); err != nil || sum != 1 {
			t.Errorf("the table changed: its sum is %d, %v", sum, err)
		}
		if written, _ := os.ReadDir(folder); len(written) > 0 {
			t.Errorf("files were written: %v", written)
		}
	})
}

// folderForAnyUser is a folder that the Postgres server, which runs as another user, could write to.
func folderForAnyUser(t *testing.T) string {
	folder, err := os.MkdirTemp("", "assay-readonly") //nolint:usetesting // the parent of t.TempDir is closed to other users
	if err == nil {
		err = os.Chmod(folder, 0o777)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}
