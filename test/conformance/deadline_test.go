package conformance

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner"
)

// reopen returns another store on the warehouse of some options, which it does not migrate.
func reopen(t *testing.T, backend testutil.Backend, options dialects.Options) *store.Store {
	t.Helper()
	warehouse, err := backend.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { warehouse.Close() })
	return store.Attach(warehouse, options.Schema, database.Options{})
}

// fixtureAt is a fixture on a warehouse that the test can also reach by other means.
func fixtureAt(t *testing.T, backend testutil.Backend, options dialects.Options) *fixture {
	backend.New = func(testing.TB) dialects.Options { return options }
	return newFixture(t, backend)
}

// withParameter adds a parameter to the warehouse's URL.
func withParameter(t *testing.T, options dialects.Options, name, value string) dialects.Options {
	t.Helper()
	address, err := url.Parse(options.URL)
	if err != nil {
		t.Fatal(err)
	}
	query := address.Query()
	query.Set(name, value)
	address.RawQuery = query.Encode()
	options.URL = address.String()
	return options
}

func TestEveryKindOfStatementHasADeadline(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		options := backend.New(t)
		f := fixtureAt(t, backend, options)
		f.insert(replies("a", "10:10", "answer", 300)...)
		options.Timeout = 300 * time.Millisecond
		s := reopen(t, backend, options)
		endless := f.sql(`select max(md5(a.output || b.output || c.output || d.output))
			from @.calls a cross join @.calls b cross join @.calls c cross join @.calls d`)

		ctx := context.WithoutCancel(t.Context())
		_, describeErr := s.Database().Describe(ctx, endless)
		for name, err := range map[string]error{
			"Describe": describeErr,
			"Exec":     s.Database().Exec(ctx, endless),
			"Each":     s.Database().Each(ctx, endless, func(*sqlx.Rows) error { return nil }),
			"Transact": s.Database().Transact(ctx, "begin", func(tx *database.Tx) error { return tx.Exec(ctx, endless) }),
		} {
			if !errors.Is(err, dialects.ErrStalled) || !strings.Contains(err.Error(), "warehouse.statement_timeout") {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestTheDeadlineSparesASlowLoadAndASlowReader(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		options := backend.New(t)
		backend.StoreAt(t, options)
		options.Timeout = 2 * time.Second
		s := reopen(t, backend, options)
		dawdle := func() { time.Sleep(options.Timeout + 200*time.Millisecond) }

		saved, err := s.SaveSpans(t.Context(), func(yield func(*trace.Span, error) bool) {
			yield(new(reply("a", "10:10", "one")), nil)
			dawdle()
			yield(new(reply("b", "10:10", "two")), nil)
		})
		if err != nil || saved.Stored != 2 {
			t.Fatalf("stored %d: %v", saved.Stored, err)
		}
		read := 0
		err = s.Database().Each(t.Context(), "select trace_id from "+s.Schema+".spans", func(*sqlx.Rows) error {
			read++
			if read == 1 {
				dawdle()
			}
			return nil
		})
		if err != nil || read != 2 {
			t.Errorf("read %d: %v", read, err)
		}
	})
}

func TestALockedSourceFailsTheRun(t *testing.T) {
	t.Parallel()
	options := testutil.Postgres.New(t)
	f := fixtureAt(t, testutil.Postgres, options)
	f.expect("select current_setting('lock_timeout')", "20s")
	f.insert(reply("a", "10:10", "one"))
	f.Session = f.service.NewSession(f.Project, reopen(t, testutil.Postgres, withParameter(t, options, "lock_timeout", "200")))

	for table, agent := range map[string]string{"calls": "support", "spans": "loaded"} {
		m := f.monitor(agent, "agent = '"+agent+"'"+wordsCheck)
		f.must(f.store.Database().Transact(f.ctx, "begin", func(other *database.Tx) error {
			f.must(other.Exec(f.ctx, f.sql("lock table @."+table)))
			for _, from := range []time.Time{{}, at("10:00")} {
				_, err := f.Run(f.ctx, m, runner.Options{From: from, Now: at("12:00")})
				if err == nil || !strings.Contains(err.Error(), "another client has locked a table") || strings.Contains(err.Error(), "columns.") {
					t.Errorf("with %s locked: %v", table, err)
				}
			}
			return nil
		}))
	}
	f.expect("select status, count(*) from @.runs group by status", "failed|4")
}

func TestAWriteWaitsItsTurnPastTheLockTimeoutOfReads(t *testing.T) {
	t.Parallel()
	s := testutil.Postgres.Store(t)
	var timeout string
	err := s.Database().Transact(t.Context(), s.Warehouse.StoreTraits().Begin, func(tx *database.Tx) error {
		return tx.Each(t.Context(), "show lock_timeout", func(rows *sqlx.Rows) error { return rows.Scan(&timeout) })
	})
	if err != nil || timeout != "0" {
		t.Errorf("lock_timeout is %q: %v", timeout, err)
	}
}
