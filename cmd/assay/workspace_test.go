package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/dialects"
)

// workspace is a project's folder, on a warehouse.
type workspace struct {
	*testing.T
	dialects.Options
}

func newWorkspace(t *testing.T, options dialects.Options, files map[string]string) workspace {
	options.Dir = t.TempDir()
	w := workspace{t, options}
	for name, text := range files {
		w.write(name, text)
	}
	return w
}

func (w workspace) write(name, text string) {
	file := filepath.Join(w.Dir, name)
	_ = os.MkdirAll(filepath.Dir(file), 0o700)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		w.Fatal(err)
	}
}

func (w workspace) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), "assay", args...)
	cmd.Dir = w.Dir
	cmd.Env = append(os.Environ(), "ASSAY_WAREHOUSE="+w.URL, "ASSAY_SCHEMA="+w.Schema)
	return cmd
}

func (w workspace) try(args ...string) (stdout, stderr string, err error) {
	var out, log strings.Builder
	cmd := w.command(args...)
	cmd.Stdout = &out
	cmd.Stderr = &log
	err = cmd.Run()
	return out.String(), log.String(), err
}

func (w workspace) assay(args ...string) string {
	w.Helper()
	stdout, stderr, err := w.try(args...)
	if err != nil {
		w.Fatalf("assay %.200s: %v\n%s%s", strings.Join(args, " "), err, stdout, stderr)
	}
	return stdout
}

// rows runs a query in which $ stands for Assay's schema.
func (w workspace) rows(query string) (rows []map[string]any) {
	w.Helper()
	if err := json.Unmarshal([]byte(w.assay("query", "--format=json", strings.ReplaceAll(query, "$", w.Schema))), &rows); err != nil {
		w.Fatal(err)
	}
	return rows
}
