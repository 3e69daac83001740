// Package config loads a folder's settings and monitors, and finds every mistake in them.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
)

// MonitorsDir is the folder that holds a project's monitors.
const MonitorsDir = "monitors"

// Options say which project to load, and override its settings.
type Options struct {
	Dir, Environment, WarehouseURL string
}

// Project is assay.toml and the monitors beside it.
type Project struct {
	Options
	Settings *monitors.Settings
	// Monitors are those with no mistake, by name.
	Monitors []*Monitor
	// Broken holds the mistakes of each other monitor, by its name.
	Broken map[string]monitors.Problems
	// SettingsProblems are the mistakes in assay.toml; with any, nothing can run.
	SettingsProblems monitors.Problems

	// masker hides what assay.toml or any monitor, even a broken one, redacts.
	masker *judge.Masker
}

// Load reads a project, with no connection. Its error is for files that cannot
// be read; mistakes in them are in the project.
func Load(options Options) (*Project, error) {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, monitors.Problems{{File: options.Dir, Message: "is not a folder that can be read"}}
	}
	options.Dir = dir
	p := &Project{Options: options, Broken: map[string]monitors.Problems{}}
	text, err := monitors.ReadStart(os.DirFS(dir), monitors.SettingsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	p.Settings = monitors.ParseSettings(text, options.Environment, os.LookupEnv, &p.SettingsProblems)
	p.Settings.AddSecret(options.WarehouseURL)
	p.masker = judge.NewMasker(p.Settings.Redact)
	if _, _, err := p.Warehouse(); err != nil && p.Settings.Unset("warehouse") == nil {
		p.SettingsProblems.In(monitors.SettingsFile).Key("warehouse.url").Errorf("%s", monitors.URLAdvice)
	}
	return p, p.loadMonitors()
}

// Warehouse returns the URL to connect to, and the name of its dialect.
func (p *Project) Warehouse() (url, dialect string, err error) {
	url = p.WarehouseURL
	if url == "" {
		url = p.Settings.Warehouse.URL
		err = p.Settings.Unset("warehouse")
	}
	dialect, known := monitors.DialectOf(url)
	if err == nil && !known {
		err = monitors.Problems{{File: monitors.SettingsFile, Place: "warehouse.url", Message: monitors.URLAdvice}}
	}
	return url, dialect, err
}

func (p *Project) loadMonitors() error {
	files := os.DirFS(p.Dir)
	var paths []string
	err := fs.WalkDir(files, MonitorsDir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir // Kubernetes mounts a second copy of each file in ..data
		case !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() && strings.EqualFold(path.Ext(file), ".toml"):
			paths = append(paths, file)
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	fileOf := map[string]string{}
	for _, file := range paths {
		text, err := monitors.ReadStart(files, file)
		if err != nil {
			return err
		}
		p.add(file, text, fileOf)
	}
	// Two files with one name would publish over each other, so neither runs.
	p.Monitors = slices.DeleteFunc(p.Monitors, func(m *Monitor) bool { return p.Broken[m.Name] != nil })
	slices.SortFunc(p.Monitors, func(a, b *Monitor) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (p *Project) add(file string, text []byte, fileOf map[string]string) {
	var problems monitors.Problems
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	m := p.Parse(file, text, &problems)
	if m != nil {
		name = m.Name
		p.masker.Add(m.Redact)
	}
	if other, taken := fileOf[name]; taken {
		problems.In(file).Key("name").Errorf("%q is also the name of %s; rename one", name, other)
	}
	fileOf[name] = file
	if len(problems) > 0 {
		p.Broken[name] = append(p.Broken[name], problems...)
	} else {
		p.Monitors = append(p.Monitors, m)
	}
}

// Problems lists every mistake in the project.
func (p *Project) Problems() monitors.Problems {
	var problems monitors.Problems
	for _, broken := range p.Broken {
		problems = append(problems, broken...)
	}
	slices.SortStableFunc(problems, func(a, b monitors.Problem) int { return strings.Compare(a.File, b.File) })
	return slices.Concat(p.SettingsProblems, problems)
}

// Monitor finds a monitor by its name or its file. Its error is Problems.
func (p *Project) Monitor(name string) (*Monitor, error) {
	var names []string
	for _, m := range p.Monitors {
		if m.Name == name || m.File == filepath.ToSlash(filepath.Clean(name)) {
			return m, nil
		}
		names = append(names, m.Name)
	}
	if problems := p.Broken[name]; problems != nil {
		return nil, problems
	}
	return nil, monitors.Problems{{File: MonitorsDir, Message: fmt.Sprintf("unknown monitor %q; %s", name, monitors.Suggest(name, names))}}
}

// MonitorNames lists the monitors, whether or not their files load.
func (p *Project) MonitorNames() []string {
	names := slices.Collect(maps.Keys(p.Broken))
	for _, m := range p.Monitors {
		names = append(names, m.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// OnWarehouse is the project with another warehouse's URL.
func (p *Project) OnWarehouse(url string) *Project {
	other := *p
	other.WarehouseURL = url
	return &other
}
