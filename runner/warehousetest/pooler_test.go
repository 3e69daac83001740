package warehousetest

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/runner/store"
)

const poolSize = 3

// With server_round_robin, each transaction of a client lands on another connection than its last.
const poolerSettings = `[databases]
pooled = host=%s port=%d dbname=%s user=%s %s
[pgbouncer]
unix_socket_dir = %s
auth_type = any
pool_mode = transaction
default_pool_size = %d
server_round_robin = 1
`

// behindPgBouncer starts a PgBouncer in transaction mode, on a unix socket, in front of a new database.
func behindPgBouncer(t *testing.T) dialects.Options {
	t.Helper()
	program, _ := exec.LookPath("pgbouncer")
	program, err := exec.LookPath(cmp.Or(program, "/usr/sbin/pgbouncer"))
	if err != nil {
		Missing(t, "PgBouncer")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	options := Postgres.New(t)
	server, err := pgconn.ParseConfig(options.URL)
	must(err)
	dir, err := os.MkdirTemp("", "assay-pooler") // a test's own folder is closed to other users
	must(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	place := PostgresServer{dir: dir}
	must(place.leaveRoot())

	password := ""
	if server.Password != "" {
		password = "password=" + server.Password
	}
	settings := fmt.Sprintf(poolerSettings, server.Host, server.Port, server.Database, server.User, password, dir, poolSize)
	file := filepath.Join(dir, "pgbouncer.ini")
	must(os.WriteFile(file, []byte(settings), 0o644))
	pooler := exec.CommandContext(t.Context(), program, "--quiet", file)
	pooler.SysProcAttr = &syscall.SysProcAttr{Credential: place.owner}
	must(pooler.Start())
	t.Cleanup(func() { _ = pooler.Wait() })

	options.URL = "postgres://assay@/pooled?port=6432&host=" + url.QueryEscape(dir)
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		_, err := os.Stat(filepath.Join(dir, ".s.PGSQL.6432"))
		if err == nil || time.Since(start) > 30*time.Second {
			must(err)
			return options
		}
	}
}

// onEachServerConnection holds all of the pool's connections at once, and returns a query's value on each.
func onEachServerConnection(f *fixture, query string) []string {
	values := make([]string, poolSize)
	for i := range values {
		tx, err := f.store.DB().BeginTxx(f.ctx, nil)
		f.must(err)
		defer func() { f.must(tx.Rollback()) }()
		f.must(tx.GetContext(f.ctx, &values[i], query))
	}
	return values
}

func TestBehindATransactionPoolerAllWorksAndNothingLeaks(t *testing.T) {
	t.Parallel()
	f := fixtureAt(t, Postgres, behindPgBouncer(t))
	onEachServerConnection(f, "select 'opened'")

	for i := range 5 {
		label := store.Label{Monitor: "m", Evaluator: "j", UnitID: strconv.Itoa(i), Labeler: "ann", LabeledAt: at("10:00")}
		f.must(f.store.SaveLabels(f.ctx, []store.Label{label}))
		f.must(f.store.TryWrites(f.ctx))
	}
	f.insert(replies("a", "10:10", "answer", 3)...)
	f.runAt(f.monitor("m", judgedAndParsed), "12:00")
	f.expect("select (select count(*) from @.labels), (select count(*) from @.scores)", "5|6")
	f.expect("select current_setting('jit')", "off")

	const leftovers = `select coalesce(string_agg(name, ', '), '') from (
		select name from pg_settings where source = 'session' and name not in ('application_name', 'TimeZone', 'DateStyle')
		union all select relname from pg_class where relpersistence = 't') found`
	for _, left := range onEachServerConnection(f, leftovers) {
		if left != "" {
			t.Errorf("other clients of the pool are left with %s", left)
		}
	}
}

func TestARunOutlastsIdleSessionTimeout(t *testing.T) {
	t.Parallel()
	f := fixtureAt(t, Postgres, withParameter(t, Postgres.New(t), "idle_session_timeout", "1200"))
	f.judge.Script(func(judgetest.Call) judgetest.Response {
		time.Sleep(2 * time.Second)
		return judgetest.Response{}
	})
	f.insert(replies("a", "10:10", "answer", 3)...)
	f.runAt(f.monitor("m", judgedAndParsed), "12:00")
	f.expect("select (select count(*) from @.verdicts), (select count(*) from @.scores)", "3|6")
	f.expectCalls(3)
}
