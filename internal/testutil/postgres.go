package testutil

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/postgres"
	"github.com/assay/assay/internal/testutil/testenv"
)

// Postgres is a database of its own, on the server at ASSAY_TEST_POSTGRES or
// on one that the tests start.
var Postgres = Backend{"postgres", newPostgres, postgres.Open}

// ErrNoPostgres says that the server's programs are not installed.
var ErrNoPostgres = errors.New("no initdb on PATH or in /usr/lib/postgresql")

var sharedPostgres = sync.OnceValues(func() (string, error) {
	if address := os.Getenv("ASSAY_TEST_POSTGRES"); address != "" {
		return address, nil
	}
	// Tests need no durability. The zone is one that nothing may depend on.
	server, err := StartPostgres("fsync=off", "timezone=Asia/Kolkata")
	if err != nil {
		return "", err
	}
	testenv.AtEnd(server.Remove)
	return server.URL, nil
})

func newPostgres(t testing.TB) dialects.Options {
	t.Helper()
	testenv.SkipIfShort(t, "starts a Postgres server")
	server, err := sharedPostgres()
	if errors.Is(err, ErrNoPostgres) {
		testenv.Missing(t, "Postgres")
	}
	address, parseErr := url.Parse(server)
	if err = errors.Join(err, parseErr); err != nil {
		t.Fatal(err)
	}
	administer := func(statement string) {
		admin, err := postgres.Open(context.Background(), dialects.Options{URL: server})
		if err != nil {
			t.Fatal(err)
		}
		defer admin.Close()
		if _, err := admin.DB().ExecContext(context.Background(), statement); err != nil {
			t.Fatal(err)
		}
	}
	database := "assay_test_" + strings.ToLower(rand.Text()[:12])
	administer("create database " + database)
	t.Cleanup(func() { administer("drop database " + database + " with (force)") })
	address.Path = "/" + database
	return dialects.Options{URL: address.String(), Schema: "assay", Dir: t.TempDir()}
}

// PostgresServer is a throwaway server that listens only on a unix socket.
type PostgresServer struct {
	URL      string
	bin, dir string
	settings string
	owner    *syscall.Credential
}

// StartPostgres creates and starts a server, with settings such as "fsync=off".
func StartPostgres(settings ...string) (*PostgresServer, error) {
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
		if len(debian) == 0 {
			return nil, ErrNoPostgres
		}
		initdb = debian[len(debian)-1]
	}
	return startPostgres(filepath.Dir(initdb), settings)
}

// startPostgres uses the programs in the folder bin.
func startPostgres(bin string, settings []string) (*PostgresServer, error) {
	return startServer(bin, settings, func(s *PostgresServer) error {
		return s.command("initdb", "--username=assay", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	})
}

// startServer starts a server on the files that create makes.
func startServer(bin string, settings []string, create func(*PostgresServer) error) (*PostgresServer, error) {
	dir, err := os.MkdirTemp("", "assay-pg")
	if err != nil {
		return nil, err
	}
	s := &PostgresServer{
		URL: "postgres://assay@/postgres?host=" + url.QueryEscape(dir), bin: bin, dir: dir,
		settings: "-c " + strings.Join(append(settings, "listen_addresses=", "unix_socket_directories="+dir), " -c "),
	}
	err = s.leaveRoot()
	if err == nil {
		err = create(s)
	}
	if err == nil {
		err = s.control("start")
	}
	if err != nil {
		s.Remove()
		return nil, err
	}
	return s, nil
}

// leaveRoot hands the server to nobody, since Postgres refuses to run as root.
func (s *PostgresServer) leaveRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

// Stop kills the server with no checkpoint, and Start starts it again.
func (s *PostgresServer) Stop() error  { return s.control("stop") }
func (s *PostgresServer) Start() error { return s.control("start") }

// Crash kills the server with no checkpoint, and starts it again.
func (s *PostgresServer) Crash() error { return s.control("restart") }

// Remove stops the server and deletes its files.
func (s *PostgresServer) Remove() {
	_ = s.control("stop") // it may never have started
	_ = os.RemoveAll(s.dir)
}

func (s *PostgresServer) control(action string) error {
	return s.command("pg_ctl", action, "--wait", "--mode=immediate", "--log="+filepath.Join(s.dir, "log"), "--options="+s.settings)
}

func (s *PostgresServer) command(program string, args ...string) error {
	cmd := exec.CommandContext(context.Background(), filepath.Join(s.bin, program), append(args, "--pgdata="+filepath.Join(s.dir, "data"))...)
	cmd.Dir = s.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
