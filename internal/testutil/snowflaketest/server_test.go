package snowflaketest_test

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	_ "github.com/snowflakedb/gosnowflake/v2"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/snowflake"
	"github.com/assay/assay/internal/testutil/snowflaketest"
	"github.com/assay/assay/internal/testutil/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// sessions are the driver's own, with none of Assay's session parameters.
func sessions(t *testing.T) (first, second *sql.Conn) {
	account := snowflaketest.NewAccount(t)
	// Opening it Assay's way first switches off the driver's probing.
	w, err := snowflake.Open(t.Context(), dialects.Options{URL: account.URL()})
	if err != nil {
		t.Fatal(err)
	}
	w.Close()
	db, _ := sql.Open("snowflake", strings.TrimPrefix(account.URL(), "snowflake://")+"&CLIENT_TELEMETRY_ENABLED=false")
	t.Cleanup(func() { db.Close() })
	open := func() *sql.Conn {
		conn, err := db.Conn(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	return open(), open()
}

// last sends statements, and describes the last one's first column and value, or the first error.
func last(t *testing.T, conn *sql.Conn, statements string) (outcome string) {
	for statement := range strings.SplitSeq(statements, "; ") {
		rows, err := conn.QueryContext(t.Context(), statement)
		if err != nil {
			return err.Error()
		}
		names, _ := rows.Columns()
		var value any
		if rows.Next() {
			_ = rows.Scan(&value)
		}
		outcome = fmt.Sprintf("%s=%v.", names[0], value)
		rows.Close()
	}
	return outcome
}

func TestItBehavesAsSnowflakeDoes(t *testing.T) {
	t.Parallel()
	conn, _ := sessions(t)
	for statements, want := range map[string]string{
		"create table k (id int primary key, u int unique); insert into k values (1, 1), (1, 1); select count(*) as n from k":              "N=2.",
		"create table d (n int); begin; insert into d values (1); create temporary table e (n int); rollback; select count(*) as n from d": "N=1.",
		"create table r (n int); begin; insert into r values (1); rollback; select count(*) as n from r":                                   "N=0.",
		"create table nn (n int not null); insert into nn values (null)":                                                                   "NOT NULL",
		`select "id" from (select 1 as id)`:   "invalid identifier 'id'",
		`select id from (select 1 as "id")`:   "invalid identifier 'ID'",
		`select "id" from (select 1 as "id")`: "id=1.",
		"select cast(cast(cast('2026-01-01 00:00:00+00:00' as timestamp_ltz) as timestamp_ntz) as varchar) as v": "V=2025-12-31 16:00:00.000.",
		"create table c (a int, b int); alter table c alter a comment 'it''s, b', z comment 'no'":                "invalid identifier 'Z'",
		`select '\d\x41\101\u00e9''' as v`: "V=dAAé'.",
		"create view public.w as select 1 as n; comment on view public.w is 'x'; comment on view public.z is 'x'": "'Z' does not exist",
		`select length('\\') as v`:                                           "V=1.",
		"select 2 / 7 as v":                                                  "V=0.285714.",
		"select cast(2 as double) / 7 as v":                                  "V=0.2857142857142857.",
		"select 1 / 0":                                                       "Division by zero",
		"select greatest(1, null) as v":                                      "V=<nil>.",
		"select regexp_like('abc', 'b') as v":                                "V=0.",
		`select parse_json('{"a": "x"}'):a as v`:                             `V="x".`,
		`select parse_json('{"a": {"b.c": ["x"]}}'):a:"b.c"[0]::string as v`: "V=x.",
		`select get(parse_json('{"a": null}'), 'a') is null as v`:            "V=0.",
		`select try_parse_json('{a: \'x\',}') is null as v`:                  "V=0.",
		"select listagg(s, ',') within group (order by s) as v from (select 'a' as s) where false": "V=.",
	} {
		if got := last(t, conn, statements); !strings.Contains(got, want) {
			t.Errorf("%s\ngave %s, want %s", statements, got, want)
		}
	}
}

func TestItRefusesWhatIsNotListed(t *testing.T) {
	t.Parallel()
	conn, _ := sessions(t)
	last(t, conn, "create table t (n int, v variant)")
	for _, statement := range []string{
		"select count(*) filter (where n > 1) from t", "select distinct on (n) n from t", "insert into t (n) values (1) on conflict do nothing",
		"delete from t returning n", "select bool_or(n > 1) from t", "select string_agg('a', ',') from t", "select n as rows from t",
		"select n > 1 is true from t", "select cast('{}' as jsonb)", "select v ->> 'a' from t", "create index i on t (n)",
		"insert into t values (1, parse_json('1'))", "with a as (select 1) insert into t (n) select * from a",
		"with a as not materialized (select 1) select * from a", "select sum(n) over w from t window w as (order by n)",
		"select row_number() over () from t", "select 1;select 2",
		"select sum(n) as n from t order by sum(n)", "select n from t offset 1", "select max(n order by n) from t",
		"alter view t alter n comment 'x'", "select n in (select n from t) from t", "select n from t where n in (select n from t limit 1)",
		"select n from t limit 1 + 1", "update t set t.n = 1",
	} {
		if got := last(t, conn, statement); !strings.Contains(got, "SQL compilation error") && !strings.Contains(got, "statement count") {
			t.Errorf("%s gave %s", statement, got)
		}
	}
}

func TestATransactionReadsWhatIsCommittedAndOutlivesAnError(t *testing.T) {
	t.Parallel()
	first, second := sessions(t)
	last(t, first, "create table t (n int); begin; insert into t values (1); select cast('x' as int)")
	if got := last(t, second, "insert into t values (10); select sum(n) as n from t"); got != "N=10." {
		t.Errorf("beside the transaction, %s", got)
	}
	if got := last(t, first, "select sum(n) as n from t"); got != "N=11." {
		t.Errorf("in the transaction, %s", got)
	}
}
