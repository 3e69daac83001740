package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

const defaultWarehouseFile = "warehouse.duckdb"

// project loads the project. A mistake in assay.toml is an error; one in a
// monitor is an error only to the commands that need that monitor.
func (a *app) project() (*config.Project, error) {
	p, err := config.Load(a.options)
	if err != nil {
		return nil, err
	}
	a.scrub = p.Mask
	// In the wrong folder, a new and empty warehouse would report that all is well.
	if !a.anywhere && p.WarehouseURL == "" && !holdsProject(p.Dir) {
		return nil, usageErrorf("there is no project in %s; --project names another folder, and `assay init` starts one", p.Dir)
	}
	return p, p.SettingsProblems.Err()
}

func holdsProject(dir string) bool {
	return slices.ContainsFunc([]string{monitors.SettingsFile, config.MonitorsDir, defaultWarehouseFile}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// monitor loads the project and finds one monitor in it.
func (a *app) monitor(name string) (*config.Project, *config.Monitor, error) {
	p, err := a.project()
	if err != nil {
		return nil, nil, err
	}
	m, err := p.Monitor(name)
	return p, m, err
}

// opener is Service.With or Service.Reading.
type opener func(context.Context, *config.Project, func(*service.Session) error) error

// withProject loads the project, and opens a session on it.
func (a *app) withProject(ctx context.Context, open opener, use func(*service.Session) error) error {
	p, err := a.project()
	if err != nil {
		return err
	}
	return open(ctx, p, use)
}
