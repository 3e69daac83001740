package testutil

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/postgres"
	"github.com/assay/assay/internal/testutil/testenv"
)

// The versions of Postgres on each side of 16, which a source is read differently from.
const (
	OldPostgres = 14
	NewPostgres = 17
)

// Replicated is a Postgres server, and a hot standby that streams from it.
type Replicated struct {
	// Primary is for writing traces.
	Primary                dialects.Warehouse
	PrimaryServer, Standby *PostgresServer
	// ReaderURL reaches the standby as a role that may read the tables of the schema app, and do nothing else.
	ReaderURL string

	t testing.TB
}

// StartReplicated starts both servers, from the programs that .ci/tools installs. A commit
// returns only once the standby shows it. The settings are the standby's.
func StartReplicated(t testing.TB, version int, settings ...string) *Replicated {
	t.Helper()
	testenv.SkipIfShort(t, "starts Postgres servers")
	r := &Replicated{t: t}
	primary, err := startPostgres(programsOf(t, version), []string{"fsync=off"})
	r.check(err)
	t.Cleanup(primary.Remove)
	r.PrimaryServer = primary
	r.Primary, err = postgres.Open(t.Context(), dialects.Options{URL: primary.URL, Schema: "app"})
	r.check(err)
	t.Cleanup(func() { r.Primary.Close() })

	r.Standby, err = startServer(primary.bin, append(settings, "fsync=off", "timezone=Asia/Kolkata"), func(s *PostgresServer) error {
		return s.command("pg_basebackup", "--host="+primary.dir, "--username=assay", "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	})
	r.check(err)
	t.Cleanup(r.Standby.Remove)
	r.ReaderURL = strings.Replace(r.Standby.URL, "assay@", "reader@", 1)

	r.WaitForStandby(true)
	r.Exec("create role reader login", "revoke temporary on database postgres from public", "revoke create on schema public from public",
		"create schema app", "grant usage on schema app to reader", "alter default privileges in schema app grant select on tables to reader")
	return r
}

func programsOf(t testing.TB, version int) string {
	t.Helper()
	home, _ := os.UserHomeDir()
	for _, dir := range []string{"/opt/assay", os.Getenv("ASSAY_TOOLS"), filepath.Join(home, ".cache", "assay", "tools")} {
		bin := filepath.Join(dir, fmt.Sprint("postgres-", version), "bin")
		if _, err := os.Stat(bin); err == nil {
			return bin
		}
	}
	testenv.Missing(t, fmt.Sprint("Postgres ", version))
	return ""
}

// Exec sends statements to the primary.
func (r *Replicated) Exec(statements ...string) {
	r.t.Helper()
	for _, statement := range statements {
		_, err := r.Primary.DB().ExecContext(r.t.Context(), statement)
		r.check(err)
	}
}

// WaitForStandby says whether a commit returns only once the standby shows it.
func (r *Replicated) WaitForStandby(wait bool) {
	r.t.Helper()
	names := ""
	state := "async"
	if wait {
		names = "*"
		state = "sync"
	}
	r.Exec("alter system set synchronous_commit = remote_apply", "alter system set synchronous_standby_names = '"+names+"'", "select pg_reload_conf()")
	for reached := false; !reached; time.Sleep(20 * time.Millisecond) {
		r.check(r.Primary.DB().GetContext(r.t.Context(), &reached, "select count(*) = 1 from pg_stat_replication where sync_state = $1", state))
	}
}

func (r *Replicated) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
