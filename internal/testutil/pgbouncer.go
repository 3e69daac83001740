package testutil

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/postgres"
	"github.com/assay/assay/internal/testutil/testenv"
)

// PoolSize is how many connections a pooler keeps to its server.
const PoolSize = 3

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

// PooledPostgres is Postgres behind a PgBouncer in transaction mode.
var PooledPostgres = Backend{"postgres", func(t testing.TB) dialects.Options {
	options := Postgres.New(t)
	options.URL = BehindPgBouncer(t, options.URL)
	return options
}, postgres.Open}

// BehindPgBouncer starts a PgBouncer in transaction mode, on a unix socket, in front of a database, and returns its URL.
func BehindPgBouncer(t testing.TB, database string) string {
	t.Helper()
	program, _ := exec.LookPath("pgbouncer")
	program, err := exec.LookPath(cmp.Or(program, "/usr/sbin/pgbouncer"))
	if err != nil {
		testenv.Missing(t, "PgBouncer")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := pgconn.ParseConfig(database)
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
	settings := fmt.Sprintf(poolerSettings, server.Host, server.Port, server.Database, server.User, password, dir, PoolSize)
	file := filepath.Join(dir, "pgbouncer.ini")
	must(os.WriteFile(file, []byte(settings), 0o644))
	pooler := exec.CommandContext(t.Context(), program, "--quiet", file)
	pooler.SysProcAttr = &syscall.SysProcAttr{Credential: place.owner}
	must(pooler.Start())
	t.Cleanup(func() { _ = pooler.Wait() })

	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		_, err := os.Stat(filepath.Join(dir, ".s.PGSQL.6432"))
		if err == nil || time.Since(start) > 30*time.Second {
			must(err)
			return "postgres://assay@/pooled?port=6432&host=" + url.QueryEscape(dir)
		}
	}
}
