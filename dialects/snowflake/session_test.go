package snowflake_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil/snowflaketest"
)

func TestASessionThatExpiresOrEndsIsReplaced(t *testing.T) {
	t.Parallel()
	account, s := newAccount(t)
	account.ExpireSessions()
	run(t, s, "select 1")
	if got := account.TakeHistory().Requests; !slices.Contains(got, "/session/token-request") {
		t.Errorf("the token was not renewed: %q", got)
	}
	account.EndSessions()
	run(t, s, "create table t (n bigint)")

	err := s.Database().Transact(t.Context(), "begin", func(tx *database.Tx) error {
		if err := tx.Exec(t.Context(), "insert into t values (1)"); err != nil {
			t.Fatal(err)
		}
		account.EndSessions()
		return tx.Exec(t.Context(), "insert into t values (2)")
	})
	wantError(t, err, "Session no longer exists")
	if n := value[int](t, s, "select count(*) from t"); n != 0 {
		t.Errorf("%d rows of a lost transaction were kept", n)
	}
}

func TestALockWaitEnds(t *testing.T) {
	t.Parallel()
	account, s := newAccount(t)
	run(t, s, "create table t (n bigint)", "insert into t values (1), (2)")
	impatient := open(t, account.URL()+"&lock_timeout=1")
	err := s.Database().Transact(t.Context(), "begin", func(tx *database.Tx) error {
		if err := tx.Exec(t.Context(), "update t set n = 3 where n = 1"); err != nil {
			t.Fatal(err)
		}
		return impatient.Database().Exec(t.Context(), "delete from t where n = 2")
	})
	wantError(t, err, "another transaction holds the table")
	if s.Warehouse.Conflicted(err) {
		t.Error("the wait would be repeated")
	}
}

func TestMissingGrantsAreNamed(t *testing.T) {
	t.Parallel()
	account, s := newAccount(t)
	run(t, s, "create schema assay")
	account.Denied = []string{"create"}
	account.Save()
	_, err := store.Open(t.Context(), s.Warehouse, "assay", nil)
	wantError(t, err, "default role needs USAGE, CREATE TABLE and CREATE VIEW on the schema assay")
	wantError(t, s.Database().Exec(t.Context(), "select * from traces.calls"), "lacks a grant")

	account.Denied = []string{"create schema"}
	account.Save()
	if _, err := store.Open(t.Context(), s.Warehouse, "assay", nil); err != nil {
		t.Errorf("with the schema already made: %v", err)
	}

	_, err = store.Open(t.Context(), open(t, strings.Replace(account.URL(), "&warehouse=SMALL", "", 1)).Warehouse, "assay", nil)
	wantError(t, err, "add warehouse=NAME to the URL")
}

func TestATemporaryTableNeedsNoSchemaInTheURL(t *testing.T) {
	t.Parallel()
	account, s := newAccount(t)
	run(t, s, "create schema assay")
	account.NoPublicSchema = true
	account.Save()
	run(t, open(t, account.URL()), "create temporary table assay_units as select 1 as n")
}

func TestEveryStatementIsTagged(t *testing.T) {
	t.Parallel()
	account, s := newAccount(t)
	run(t, s, "select 1")
	if err := s.Database().Exec(dialects.WithTag(t.Context(), dialects.Tag{Monitor: `a "b"`, RunID: "r1"}), "select 2"); err != nil {
		t.Fatal(err)
	}
	sent := account.TakeHistory().Statements
	if len(sent) != 2 || sent[0].Tag != `{"app":"assay"}` || sent[1].Tag != `{"app":"assay","monitor":"a \"b\"","run":"r1"}` {
		t.Errorf("got %+v", sent)
	}
}

func TestEveryTimestampTypeIsTheSameInstant(t *testing.T) {
	t.Parallel()
	account := snowflaketest.NewAccount(t)
	s := open(t, account.URL()+"&timezone=Asia/Tokyo")
	want := time.Date(2026, 3, 8, 10, 30, 0, 123456000, time.UTC)
	for _, source := range []string{
		"cast('2026-03-08 10:30:00.123456' as timestamp_ntz)", "cast('2026-03-08 03:30:00.123456-07:00' as timestamp_ltz)",
		"cast('2026-03-08 16:00:00.123456+05:30' as timestamp_tz)", "'2026-03-08T16:00:00.123456+05:30'", "'2026-03-08 10:30:00.123456'",
		`get(parse_json('{"at": "2026-03-08T10:30:00.123456Z"}'), 'at')`,
	} {
		columns := must(s.Database().Describe(t.Context(), "select "+source+" as moment"))
		if got := value[time.Time](t, s, "select "+s.Warehouse.ToTime(source, columns[0].Type)); !got.Equal(want) {
			t.Errorf("%s is %v", source, got)
		}
	}
}

func TestValuesComeBackTyped(t *testing.T) {
	t.Parallel()
	_, s := newAccount(t)
	got := must(s.Warehouse.DB().QueryRowxContext(t.Context(), "select 7, 1.5, cast(2 as double), true, '7', 20000000000000000000").SliceScan())
	if want := []any{int64(7), 1.5, 2.0, true, "7", "20000000000000000000"}; !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestALargeAppendStaysInItsTransaction(t *testing.T) {
	t.Parallel()
	account, s := newAccount(t)
	run(t, s, "create table t (body varchar, amount double)")
	table := dialects.Table{Name: "t", Columns: []dialects.Column{{Name: "body", Type: dialects.Text}, {Name: "amount", Type: dialects.Float}}}
	amounts := []float64{3.469446951953614e-18, 115898.73, -math.MaxFloat64, math.Inf(1)}
	undo := errors.New("undo")
	for _, outcome := range []error{undo, nil} {
		account.TakeHistory()
		conn := must(s.Warehouse.DB().Conn(t.Context()))
		must(conn.ExecContext(t.Context(), "begin"))
		err := s.Warehouse.Append(t.Context(), conn, table, func(yield func([]driver.Value, error) bool) {
			for i := 0; i < 2000 && yield([]driver.Value{strings.Repeat(`é\'`, 300), amounts[i%4]}, nil); i++ {
			}
			if outcome != nil {
				yield(nil, outcome)
			}
		})
		if !errors.Is(err, outcome) {
			t.Fatal(err)
		}
		must(conn.ExecContext(t.Context(), map[error]string{undo: "rollback", nil: "commit"}[outcome]))
		conn.Close()
	}
	sent := account.TakeHistory().Statements
	for _, statement := range sent {
		if statement.Bytes > 1_000_000 || strings.Contains(statement.SQL, "é") {
			t.Errorf("%d bytes: %.80s", statement.Bytes, statement.SQL)
		}
	}
	if n := value[int](t, s, "select count(*) from t where length(body) = 900"); n != 2000 || len(sent) != 6 {
		t.Errorf("%d rows in %d statements", n, len(sent))
	}
	var got []float64
	if err := s.Warehouse.DB().SelectContext(t.Context(), &got, "select distinct amount from t order by 1"); err != nil || !slices.Equal(got, slices.Sorted(slices.Values(amounts))) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestReadOnlySendsNoWrite(t *testing.T) {
	t.Parallel()
	account, s := newAccount(t)
	read := func(statement string) error {
		return s.Warehouse.ReadOnly(t.Context(), statement, func(*sql.Rows) error { return nil })
	}
	for _, statement := range []string{
		"delete from t", "/* select */ DROP TABLE t", "-- select\ncall tidy()", "select 1; delete from t", `select '\'' ; delete from t --'`,
		"select 1 ->> delete from t", "with p as procedure () returns int language sql as $$ 1 $$ call p()", "select system$abort_session(1)",
	} {
		if err := read(statement); !errors.Is(err, dialects.ErrWrites) {
			t.Errorf("%s: %v", statement, err)
		}
	}
	if sent := account.TakeHistory().Statements; len(sent) > 0 {
		t.Errorf("sent %v", sent)
	}
	for _, statement := range []string{"SELECT 1;", "(select 'a;delete')", "// delete\nwith a as (select 1 as \"; drop\") select * from a", "select $$; delete$$"} {
		if err := read(statement); err != nil {
			t.Errorf("%s: %v", statement, err)
		}
	}
}
