// Package demo makes a project with made-up traffic that holds one regression.
package demo

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/monitors"
)

//go:embed project
var files embed.FS

const heading = "# Made by `assay demo`. The traffic in this project's warehouse is made up.\n"

const settings = heading + `
[warehouse]
url = "duckdb:warehouse.duckdb"

[budget]
calls_per_run = 20000

[models.default]
`

const localRule = `# A small local rule that reads the text. It is not a language model.
# For a real one, write provider = "openai" and model = "gpt-4o-mini".
provider = "rule"
`

// Model is the judge of a demo. The zero Model is the local rule.
type Model struct{ Provider, Name, BaseURL string }

// Settings is the demo's assay.toml.
func (m Model) Settings() string {
	if m.Provider == "" {
		return settings + localRule
	}
	text := settings + fmt.Sprintf("provider = %q\nmodel = %q\n", m.Provider, m.Name)
	if m.BaseURL != "" {
		text += fmt.Sprintf("base_url = %q\n", m.BaseURL)
	}
	return text
}

// ErrExists says that a folder holds an earlier demo.
var ErrExists = errors.New("holds a demo already")

// Create writes the project's files into a folder that is new or empty.
func Create(dir string, model Model) error {
	settingsFile := filepath.Join(dir, monitors.SettingsFile)
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		if text, _ := os.ReadFile(settingsFile); strings.HasPrefix(string(text), heading) {
			return fmt.Errorf("%s %w", dir, ErrExists)
		}
		return fmt.Errorf("%s is not empty; name a new folder, as in `assay demo my-demo`", dir)
	}
	project, err := fs.Sub(files, "project")
	if err == nil {
		err = os.CopyFS(dir, project)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(settingsFile, []byte(model.Settings()), 0o644)
}
