//go:build bench

package bench

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// scaled multiplies a size by the SCALE variable, so that a quick run can be small.
func scaled(size int) int {
	scale, err := strconv.ParseFloat(os.Getenv("SCALE"), 64)
	if err != nil {
		return size
	}
	return max(1, int(float64(size)*scale))
}

// workspace is a project folder with a new warehouse.
type workspace struct {
	b *testing.B
	dialects.Options
}

func newWorkspace(b *testing.B, backend testutil.Backend) workspace {
	return workspace{b, backend.New(b)}
}

func eachWarehouse(b *testing.B, measure func(*testing.B, testutil.Backend)) {
	for _, backend := range []testutil.Backend{testutil.DuckDB, testutil.Postgres} {
		b.Run(backend.Name, func(b *testing.B) { measure(b, backend) })
	}
}

func (w workspace) write(name, text string) {
	path := filepath.Join(w.Dir, name)
	w.check(os.MkdirAll(filepath.Dir(path), 0o755))
	w.check(os.WriteFile(path, []byte(text), 0o600))
}

func (w workspace) check(err error) {
	w.b.Helper()
	if err != nil {
		w.b.Fatal(err)
	}
}

// command is bin/assay, in the project.
func (w workspace) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.b.Context(), filepath.Join(testenv.Root(w.b), "bin", "assay"), args...)
	cmd.Dir = w.Dir
	cmd.Env = append(os.Environ(), "ASSAY_WAREHOUSE="+w.URL)
	return cmd
}

// usage is what one command took, and printed.
type usage struct {
	wall, cpu time.Duration
	peakMB    float64
	stdout    string
}

// assay runs a command that must succeed.
func (w workspace) assay(args ...string) usage {
	w.b.Helper()
	var stdout, stderr bytes.Buffer
	cmd := w.command(args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	var peak atomic.Int64
	wall := timed(func() {
		w.check(cmd.Start())
		go watchPeak(cmd.Process.Pid, &peak)
		if err := cmd.Wait(); err != nil {
			w.b.Fatalf("assay %v: %v\n%s%s", args, err, &stdout, &stderr)
		}
	})
	state := cmd.ProcessState
	return usage{wall, state.UserTime() + state.SystemTime(), float64(peak.Load()) / 1024, stdout.String()}
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

var peakKB = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// watchPeak follows a process's peak memory on Linux until it ends. The figure
// that wait returns starts from the peak of the benchmark itself, which holds a DuckDB.
func watchPeak(pid int, kilobytes *atomic.Int64) {
	for {
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		found := peakKB.FindSubmatch(status)
		if found == nil {
			return
		}
		peak, _ := strconv.ParseInt(string(found[1]), 10, 64)
		kilobytes.Store(peak)
		time.Sleep(20 * time.Millisecond)
	}
}
