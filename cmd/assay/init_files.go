package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/scaffold"
	"github.com/assay/assay/monitors"
)

// createSettings writes assay.toml if there is none, and loads the project again.
func (a *app) createSettings() (*config.Project, error) {
	url := cmp.Or(a.options.WarehouseURL, "duckdb:"+defaultWarehouseFile)
	secret := scaffold.HasSecret(url)
	if secret {
		url = "${ASSAY_WAREHOUSE}"
	}
	if err := a.createFile(monitors.SettingsFile, scaffold.Settings(url)); err != nil {
		return nil, err
	}
	p, err := a.project()
	if secret {
		a.printf("The warehouse's URL has a secret, so keep it in ASSAY_WAREHOUSE; it is written nowhere.\n")
	} else if err == nil && p.WarehouseURL != "" && p.WarehouseURL != p.Settings.Warehouse.URL {
		a.printf("It names another warehouse, so later commands need this --warehouse or ASSAY_WAREHOUSE too.\n")
	}
	return p, err
}

// createFile leaves a file that exists as it is.
func (a *app) createFile(name, text string) error {
	path := filepath.Join(a.options.Dir, name)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		a.printf("Kept %s.\n", path)
		return err
	}
	a.printf("Wrote %s.\n", path)
	return os.WriteFile(path, []byte(text), 0o644)
}

func (a *app) addAgent(p *config.Project, name, definition string) error {
	path := filepath.Join(p.Dir, monitors.SettingsFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text = append(text, "\n"+definition...)
	var problems monitors.Problems
	if monitors.ParseSettings(text, p.Environment, os.LookupEnv, &problems).Agents[name] == nil || problems != nil {
		return fmt.Errorf("%s is laid out so that this cannot be added at its end; add it yourself:\n\n%s", monitors.SettingsFile, definition)
	}
	a.printf("Added to %s:\n\n%s\n", monitors.SettingsFile, indent(definition))
	return replaceFile(path, string(text))
}

func (a *app) writeMonitor(m *scaffold.Monitor) (name string, err error) {
	name = scaffold.Name(m.Agent) + "-quality"
	return name, a.createFile(filepath.Join(config.MonitorsDir, name+".toml"), m.TOML())
}
