// Package snowflaketest runs a local server that speaks Snowflake's protocol.
//
// It runs only the SQL listed in server/allowed.toml, by translating it for
// DuckDB, and keeps the behaviour that most often breaks code written elsewhere:
// keys that are not enforced, DDL that commits, locks on whole tables, upper-case
// names, rounded division and an account that is not in UTC.
package snowflaketest

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed server/*.py server/*.toml server/*.sql
var source embed.FS

// ErrNotInstalled says that there is no Python with sqlglot and DuckDB.
var ErrNotInstalled = errors.New("no bin/python3 under ASSAY_TOOLS")

// Server holds any number of accounts.
type Server struct {
	// Address is the server's host and port.
	Address string
	process *exec.Cmd
	input   io.Closer // the server ends when this closes, as it does if the tests are killed
	dir     string
}

// Start starts a server with the Python under ASSAY_TOOLS, or ~/.cache/assay/tools.
func Start() (*Server, error) {
	tools := os.Getenv("ASSAY_TOOLS")
	if home, _ := os.UserHomeDir(); tools == "" {
		tools = filepath.Join(home, ".cache", "assay", "tools")
	}
	python, err := exec.LookPath(filepath.Join(tools, "bin", "python3"))
	if err != nil {
		return nil, ErrNotInstalled
	}
	dir, err := os.MkdirTemp("", "assay-snowflake")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, process: exec.CommandContext(context.Background(), python, "-Es", filepath.Join(dir, "server", "main.py"))}
	if err := s.start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

func (s *Server) start() error {
	var complaints bytes.Buffer
	s.process.Stderr = &complaints
	input, inputErr := s.process.StdinPipe()
	output, outputErr := s.process.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, os.CopyFS(s.dir, source)); err != nil {
		return err
	}
	if err := s.process.Start(); err != nil {
		return err
	}
	port, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return fmt.Errorf("the Snowflake test server: %w\n%s", s.process.Wait(), &complaints)
	}
	s.Address = "127.0.0.1:" + strings.TrimSpace(port)
	s.input = input
	return nil
}

// Stop ends the server and deletes its files.
func (s *Server) Stop() {
	_ = errors.Join(s.input.Close(), s.process.Wait(), os.RemoveAll(s.dir))
}
