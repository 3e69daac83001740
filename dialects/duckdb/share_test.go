package duckdb

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/testutil/testenv"
)

// TestMain makes this binary the other process: it opens a file, says who it waits for, and inserts a row.
func TestMain(m *testing.M) {
	url := os.Getenv("OTHER_PROCESS_URL")
	if url == "" {
		os.Exit(m.Run())
	}
	otherProgramWait = 100 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	w, err := Open(ctx, dialects.Options{URL: url, Waiting: func(reason string) { fmt.Println(reason) }})
	cancel()
	if err == nil {
		_, err = w.DB().Exec("insert into log values ('other')")
		w.Close()
	}
	fmt.Println("done:", err)
}

type holder struct {
	*testing.T
	dialects.Warehouse
	file string
}

func hold(t *testing.T) holder {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "w.duckdb")
	w, err := Open(t.Context(), dialects.Options{URL: "duckdb:" + file})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	w.DB().MustExec("create table log (who text)")
	return holder{t, w, file}
}

// other starts the other process, and returns a reader of its lines.
func (h holder) other() func() string {
	cmd := exec.CommandContext(h.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "OTHER_PROCESS_URL=duckdb:"+h.file)
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		h.Fatal(err)
	}
	h.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(output)
	return func() string {
		if !lines.Scan() {
			return "done: " + io.EOF.Error()
		}
		return lines.Text()
	}
}

func (h holder) finishes(next func() string) {
	h.Helper()
	line := next()
	for !strings.HasPrefix(line, "done:") {
		line = next()
	}
	if line != "done: <nil>" {
		h.Fatalf("the other process said %q", line)
	}
}

func (h holder) expectRows(who string, want int64) {
	h.Helper()
	var got int64
	if err := h.DB().Get(&got, "select count(*) from log where who = ?", who); err != nil || got != want {
		h.Fatalf("%d rows from %s (%v), want %d", got, who, err, want)
	}
}

func TestAPinnedConnectionOutlastsAnotherProcess(t *testing.T) {
	h := hold(t)
	pinned, _ := h.DB().Connx(t.Context())
	defer pinned.Close()
	if _, err := pinned.ExecContext(t.Context(), "create temp table units (n int); drop table units"); err != nil {
		t.Fatal(err)
	}
	h.finishes(h.other())
	var seen string
	if err := pinned.GetContext(t.Context(), &seen, "select who || ' ' || current_setting('TimeZone') from log"); err != nil || seen != "other UTC" {
		t.Fatalf("got %q, %v", seen, err)
	}
	if _, err := os.Stat(h.file + ".waiting"); err == nil {
		t.Error("the marker was left behind")
	}
}

func TestTheFileIsKeptWhileClosingWouldLoseSomething(t *testing.T) {
	for name, statements := range map[string][2]string{
		"a transaction":     {"begin; insert into log values ('holder')", "commit"},
		"a temporary table": {"create temp table units as select 'holder'", "insert into log from units; drop table units"},
	} {
		t.Run(name, func(t *testing.T) {
			h := hold(t)
			pinned, _ := h.DB().Connx(t.Context())
			defer pinned.Close()
			if _, err := pinned.ExecContext(t.Context(), statements[0]); err != nil {
				t.Fatal(err)
			}
			next := h.other()
			if line := next(); !strings.Contains(line, fmt.Sprintf("(PID %d)", os.Getpid())) {
				t.Fatalf("the other process should say who it waits for, and said %q", line)
			}
			if _, err := pinned.ExecContext(t.Context(), statements[1]); err != nil {
				t.Fatal(err)
			}
			h.finishes(next)
			h.expectRows("holder", 1)
		})
	}
}

func TestSteadyTrafficLocksNobodyOutAndLosesNothing(t *testing.T) {
	testenv.SkipIfShort(t, "waits in real time")
	h := hold(t)
	var written atomic.Int64
	var stop atomic.Bool
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop.Store(true)
	for range 4 {
		writers.Go(func() {
			for !stop.Load() {
				tx := h.DB().MustBegin()
				tx.MustExec("insert into log values ('holder')")
				time.Sleep(20 * time.Millisecond) // so that one transaction or another is always open
				if err := tx.Commit(); err != nil {
					t.Error(err)
				}
				written.Add(1)
			}
		})
	}
	for _, next := range []func() string{h.other(), h.other(), h.other()} {
		h.finishes(next)
	}
	stop.Store(true)
	writers.Wait()
	h.expectRows("other", 3)
	h.expectRows("holder", written.Load())
}

func TestAnotherProgramIsNotWaitedForLong(t *testing.T) {
	h := hold(t)
	h.DB().MustBegin() // which keeps the file
	program := filepath.Join(t.TempDir(), "another")
	if err := exec.CommandContext(t.Context(), "cp", os.Args[0], program).Run(); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), program)
	cmd.Env = append(os.Environ(), "OTHER_PROCESS_URL=duckdb:"+h.file)
	said, err := cmd.Output()
	if err != nil || !strings.Contains(string(said), "has held it for 100ms") {
		t.Errorf("the other program said %q: %v", said, err)
	}
}
