//go:build fault

package fault

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

var buildDir string

func TestMain(m *testing.M) {
	buildDir, _ = os.MkdirTemp("", "assay-faults")
	defer os.RemoveAll(buildDir)
	testenv.Main(m)
}

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("ASSAY_TEST_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	path := filepath.Join(buildDir, "assay")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "../../cmd/assay").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
})

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachServer runs a test on the warehouses whose real engine is at hand.
func eachServer(t *testing.T, test func(*testing.T, testutil.Backend)) {
	for _, backend := range []testutil.Backend{testutil.DuckDB, testutil.Postgres} {
		t.Run(backend.Name, func(t *testing.T) { test(t, backend) })
	}
}

// patience is how long anything may take, on a slow and busy machine, before it counts as hung.
const patience = 2 * time.Minute

func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// site is a project's folder and its warehouse.
type site struct {
	t       *testing.T
	backend testutil.Backend
	dialects.Options
}

func newSite(t *testing.T, backend testutil.Backend) *site {
	_, err := binary()
	must(t, err)
	return &site{t, backend, backend.New(t)}
}

func (s *site) write(name, text string) {
	path := filepath.Join(s.Dir, name)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(s.t, os.WriteFile(path, []byte(text), 0o600))
}

// query connects only for the statement, so as to hold no file and outlast any crash.
func (s *site) query(ctx context.Context, statement string) ([]string, error) {
	warehouse, err := s.backend.Open(ctx, s.Options)
	if err != nil {
		return nil, err
	}
	defer warehouse.Close()
	rows, err := warehouse.DB().QueryxContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var lines []string
	for rows.Next() {
		values, err := rows.SliceScan()
		if err != nil {
			return nil, err
		}
		var line []byte
		for _, value := range values {
			switch value := value.(type) {
			case float64:
				line = fmt.Appendf(line, "%.9g ", value) // sums depend on their order in the last digits
			case time.Time:
				line = fmt.Appendf(line, "%s ", value.UTC().Format(time.RFC3339))
			case []byte:
				line = fmt.Appendf(line, "%s ", value)
			default:
				line = fmt.Appendf(line, "%v ", value)
			}
		}
		lines = append(lines, string(bytes.TrimSpace(line)))
	}
	return lines, rows.Err()
}

func (s *site) sql(format string, args ...any) []string {
	s.t.Helper()
	lines, err := s.query(s.t.Context(), fmt.Sprintf(format, args...))
	must(s.t, err)
	return lines
}

// process is a running or finished assay.
type process struct {
	t    *testing.T
	cmd  *exec.Cmd
	done chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// launch is what is particular to one process.
type launch struct {
	variables []string
	// fileBlocks, unless 0, limits the size of any file that it writes, in blocks of 512 bytes.
	fileBlocks int
}

// start gives the process none of this machine's credentials, proxies or settings.
func (s *site) start(how launch, args ...string) *process {
	path, _ := binary()
	cmd := exec.CommandContext(s.t.Context(), path, args...)
	if how.fileBlocks > 0 {
		cmd = exec.CommandContext(s.t.Context(), "sh", append([]string{"-c", `trap "" XFSZ && ulimit -f "$0" && exec "$@"`, fmt.Sprint(how.fileBlocks), path}, args...)...)
	}
	p := &process{t: s.t, cmd: cmd, done: make(chan struct{})}
	cmd.Dir = s.Dir
	cmd.Stdout = p
	cmd.Stderr = p
	cmd.Env = append([]string{
		"HOME=" + s.Dir, "TMPDIR=" + s.Dir, "ASSAY_WAREHOUSE=" + s.URL, "ASSAY_SCHEMA=" + s.Schema,
		"AWS_EC2_METADATA_DISABLED=true", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true",
	}, how.variables...)
	must(s.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the status is read from the command
		close(p.done)
	}()
	s.t.Cleanup(func() { <-p.done })
	return p
}

// assay runs a command that must succeed, and returns all that it printed.
func (s *site) assay(args ...string) string {
	s.t.Helper()
	p := s.start(launch{}, args...)
	if status := p.wait(); status != 0 {
		s.t.Fatalf("assay %v: status %d\n%s", args, status, p)
	}
	return p.String()
}

var listening = regexp.MustCompile(`listening on (http://\S+)`)

// serve starts a server on a free port, and returns its address.
func (s *site) serve(how launch) (*process, string) {
	p := s.start(how, "serve", "--listen", "127.0.0.1:0")
	eventually(s.t, "the server listens", func() bool { return p.exited() || listening.MatchString(p.String()) })
	if p.exited() {
		s.t.Fatalf("the server ended:\n%s", p)
	}
	return p, listening.FindStringSubmatch(p.String())[1]
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// signal returns false if the process had already ended.
func (p *process) signal(signal syscall.Signal) bool { return p.cmd.Process.Signal(signal) == nil }

func (p *process) exited() bool { return p.endsWithin(0) }

func (p *process) endsWithin(wait time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(wait + time.Microsecond):
		return false
	}
}

// wait returns the exit status, which is -1 after a fatal signal.
func (p *process) wait() int {
	p.t.Helper()
	if !p.endsWithin(patience) {
		p.signal(syscall.SIGQUIT)
		p.endsWithin(time.Second)
		p.t.Fatalf("%v hangs:\n%s", p.cmd.Args, p)
	}
	return p.cmd.ProcessState.ExitCode()
}
