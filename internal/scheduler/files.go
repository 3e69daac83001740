package scheduler

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/monitors"
)

// filePoll is how often files are looked at. Polling also works on network
// drives and on Kubernetes' volumes, where notifications do not.
const filePoll = 500 * time.Millisecond

// files keeps the last good version of a project.
type files struct {
	current atomic.Pointer[version]
	loading sync.Mutex
	log     *slog.Logger
}

type version struct {
	project  *config.Project
	problems monitors.Problems
}

func newFiles(p *config.Project, log *slog.Logger) *files {
	f := &files{log: log}
	f.current.Store(&version{p, p.Problems()})
	return f
}

// watch reloads once a change has stood for one poll, so as not to read a file that is half saved.
func (f *files) watch(ctx context.Context) {
	loaded := ""
	previous := f.stamp() // an edit may have come since the project was read
	const brokenPolls = 20
	for polls := 1; ; polls++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(filePoll):
		}
		stamp := f.stamp()
		if stamp == previous && stamp != loaded {
			f.reload()
			if loaded != "" {
				f.log.Info("reloaded the project's files")
			}
			loaded = stamp
		} else if stamp == previous && polls%brokenPolls == 0 && len(f.current.Load().problems) > 0 {
			f.reload() // a broken monitor may wait for a file that no good one names
		}
		previous = stamp
	}
}

// stamp changes when any file that the project is read from does.
func (f *files) stamp() string {
	p := f.current.Load().project
	dir := os.DirFS(p.Dir)
	names := []string{monitors.SettingsFile}
	for _, m := range p.Monitors {
		for _, judge := range m.Judges {
			names = append(names, path.Clean(judge.Template))
		}
		for _, check := range m.Checks {
			names = append(names, path.Clean(string(check.Schema)))
		}
	}
	_ = fs.WalkDir(dir, config.MonitorsDir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, name)
		}
		return nil // what cannot be read is reported by loading it
	})
	var stamp strings.Builder
	for _, name := range names {
		stamp.WriteString(name)
		if info, err := fs.Stat(dir, name); err == nil && !info.IsDir() {
			fmt.Fprintln(&stamp, "", info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
	}
	return stamp.String()
}

func (f *files) reload() {
	f.loading.Lock()
	defer f.loading.Unlock()
	old := f.current.Load()
	fresh := load(old.project)
	f.current.Store(fresh)
	for _, problem := range fresh.problems {
		if !slices.Contains(old.problems, problem) {
			f.log.Warn(problem.String() + " (the last good version, if any, stays in use)")
		}
	}
	if fresh.project.Settings.Server != old.project.Settings.Server {
		f.log.Warn("changes to [server] take effect at the next start")
	}
}

// load reads the files again, and fills in from old whatever is now broken.
func load(old *config.Project) *version {
	p, err := config.Load(old.Options)
	if err == nil {
		_, _, err = p.Warehouse()
	}
	if p == nil || err != nil && len(p.SettingsProblems) == 0 {
		problems, ok := errors.AsType[monitors.Problems](err)
		if !ok {
			problems = monitors.Problems{{File: old.Dir, Message: err.Error()}}
		}
		return &version{old, problems}
	}
	problems := p.Problems()
	for i := range problems {
		problems[i].Message = p.Settings.Scrub(problems[i].Message)
	}
	if len(p.SettingsProblems) > 0 {
		return &version{old, problems}
	}
	for _, m := range old.Monitors {
		broken := p.Broken[m.Name] != nil || slices.ContainsFunc(problems, func(problem monitors.Problem) bool { return problem.File == m.File })
		if broken && !slices.ContainsFunc(p.Monitors, func(other *config.Monitor) bool { return other.Name == m.Name }) {
			p.Monitors = append(p.Monitors, p.Adopt(m))
		}
	}
	slices.SortFunc(p.Monitors, func(a, b *config.Monitor) int { return strings.Compare(a.Name, b.Name) })
	return &version{p, problems}
}
