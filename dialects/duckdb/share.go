package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/assay/assay/dialects"
)

const (
	// LockPoll is how often a file that another process holds is tried again.
	LockPoll = 25 * time.Millisecond
	// turn is how long a process keeps the file before it hands it to one that waits.
	turn = 500 * time.Millisecond
	// patience bounds each wait that is only a courtesy, and how long a request for the file stands.
	patience = time.Second
)

// sharedFile is a connector that takes turns with other processes, since DuckDB
// admits one to a file. A process that wants the file keeps touching a marker
// beside it. The holder then closes the file as soon as no connection has
// anything to lose, and opens it again, unseen by callers, for their next statement.
type sharedFile struct {
	path    string
	open    func() (*duckdb.Connector, error)
	waiting func(reason string)
	opening chan struct{} // held by the one goroutine that waits for the file
	closed  chan struct{}

	mu       sync.Mutex
	db       *duckdb.Connector // nil while another process has its turn
	since    time.Time         // when db was opened or closed
	conns    map[*conn]bool
	active   int       // statements that are running or whose rows are open
	wanted   bool      // this process's turn is over
	gateOpen time.Time // until then, new work waits so that the work in hand can end
}

func share(ctx context.Context, path string, open func() (*duckdb.Connector, error), waiting func(string)) (*sharedFile, error) {
	f := &sharedFile{path: path, open: open, waiting: waiting, opening: make(chan struct{}, 1), closed: make(chan struct{}), conns: map[*conn]bool{}}
	if err := f.acquire(ctx); err != nil {
		return nil, err
	}
	if path != inMemory {
		go f.watch()
	}
	return f, nil
}

func (f *sharedFile) marker() string { return f.path + ".waiting" }

func (f *sharedFile) requested() bool {
	marker, err := os.Stat(f.marker())
	return err == nil && time.Since(marker.ModTime()).Abs() < patience
}

// lockHolder finds the process, and within that its program, where DuckDB can tell.
var lockHolder = regexp.MustCompile(`Conflicting lock is held in ((.*?) ?\(PID \d+\))?`)

// otherProgramWait bounds the wait for a program that is not Assay. It will not hand
// the file over, whereas Assay does as soon as its work in hand is done.
var otherProgramWait = time.Minute

func isOtherProgram(program string) bool {
	own, _ := os.Executable()
	// A binary that was upgraded while it ran has " (deleted)" after its name.
	return program != "" && !strings.HasPrefix(filepath.Base(program), filepath.Base(own))
}

// acquire opens the file unless it is open, and waits while another process holds it.
func (f *sharedFile) acquire(ctx context.Context) error {
	select {
	case f.opening <- struct{}{}:
		defer func() { <-f.opening }()
	case <-f.closed:
		return sql.ErrConnDone
	case <-ctx.Done():
		return fmt.Errorf("%s is held by another process: %w", f.path, context.Cause(ctx))
	}
	f.mu.Lock()
	held := f.db != nil
	released := f.since
	f.mu.Unlock()
	if held {
		return nil
	}
	for time.Since(released) < patience && f.requested() && pause(ctx, LockPoll/5) {
	}
	db, err := f.queue(ctx)
	if err != nil {
		return fmt.Errorf("open %s: %w", f.path, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.db = db
	f.since = time.Now()
	return nil
}

func (f *sharedFile) queue(ctx context.Context) (*duckdb.Connector, error) {
	asked := false
	told := f.waiting == nil
	defer func() {
		if asked {
			os.Remove(f.marker())
		}
	}()
	for start := time.Now(); ; {
		db, err := f.open()
		if err == nil {
			return db, nil
		}
		holder := lockHolder.FindStringSubmatch(err.Error())
		if holder == nil {
			return nil, err
		}
		if isOtherProgram(holder[2]) && time.Since(start) > otherProgramWait {
			locked := fmt.Errorf("%s has held it for %s; close it there, since DuckDB admits one program to a file", holder[1], otherProgramWait)
			return nil, dialects.OfKind(dialects.ErrStalled, locked)
		}
		// Where the marker cannot be written, this only waits for the holder to finish.
		asked = os.WriteFile(f.marker(), fmt.Appendln(nil, os.Getpid()), 0o666) == nil
		if !told && time.Since(start) > turn+turn/2 {
			told = true
			f.waiting(strings.TrimSpace(fmt.Sprintf("waiting for %s, which is held by another process: %s", f.path, holder[1])))
		}
		if !pause(ctx, LockPoll) {
			return nil, fmt.Errorf("held by another process %s: %w", holder[1], context.Cause(ctx))
		}
	}
}

// pause returns false if ctx ends first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

func (f *sharedFile) watch() {
	for {
		select {
		case <-f.closed:
			return
		case <-time.After(LockPoll):
		}
		requested := f.requested()
		f.mu.Lock()
		f.wanted = requested && f.db != nil && time.Since(f.since) > turn
		// The gate opens again after a time, since the work in hand may be long or need another connection.
		if f.wanted && time.Since(f.gateOpen) > turn {
			f.gateOpen = time.Now().Add(patience)
		}
		f.handOver()
		f.mu.Unlock()
	}
}

// handOver closes the file if it is wanted and nothing would be lost. It needs mu.
func (f *sharedFile) handOver() {
	if !f.wanted || f.active > 0 {
		return
	}
	for c := range f.conns {
		if c.hasState() {
			return
		}
	}
	f.release()
}

// release needs mu.
func (f *sharedFile) release() {
	for c := range f.conns {
		c.disconnect()
	}
	if f.db != nil {
		f.db.Close()
	}
	f.db = nil
	f.since = time.Now()
	f.wanted = false
	f.gateOpen = time.Time{}
}

// passGate is called as a connection is taken for new work.
func (f *sharedFile) passGate(ctx context.Context) {
	shut := func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.wanted && time.Now().Before(f.gateOpen)
	}
	for shut() && pause(ctx, LockPoll/5) {
	}
}

// enter keeps the file open, and c connected to it, until leave.
func (f *sharedFile) enter(ctx context.Context, c *conn) error {
	f.mu.Lock()
	for f.db == nil {
		f.mu.Unlock()
		if err := f.acquire(ctx); err != nil {
			return err
		}
		f.mu.Lock()
	}
	defer f.mu.Unlock()
	if c.raw == nil {
		raw, err := f.db.Connect(ctx)
		if err != nil {
			return err
		}
		c.raw = raw.(*duckdb.Conn)
		f.conns[c] = true
	}
	c.probed = false
	f.active++
	return nil
}

func (f *sharedFile) leave() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.active--
	f.handOver()
}

// Connect returns a connection that joins the file at its first statement.
func (f *sharedFile) Connect(ctx context.Context) (driver.Conn, error) {
	f.passGate(ctx)
	return &conn{file: f}, nil
}

func (*sharedFile) Driver() driver.Driver { return duckdb.Driver{} }

// Close is called by sql.DB, after it has closed the connections that are not in use.
func (f *sharedFile) Close() error {
	f.opening <- struct{}{} // for good, so that nothing opens the file again
	close(f.closed)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.db == nil {
		return nil
	}
	err := f.db.Close()
	f.db = nil
	f.wanted = false
	return err
}
