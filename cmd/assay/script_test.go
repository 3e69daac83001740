package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
)

// scriptCommands are the commands of testdata/scripts beyond testscript's own.
// A test file adds its own from init.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){"status": exitStatus}

type withServers struct{ *testing.M }

func (m withServers) Run() int { return testenv.Main(m.M) }

// TestMain puts this binary on PATH as assay, so that it is linked only once.
func TestMain(m *testing.M) { testscript.Main(withServers{m}, map[string]func(){"assay": main}) }

// TestScripts runs each script of testdata/scripts on DuckDB, and those named
// *.each.txtar on every warehouse. $SCHEMA is Assay's schema, and $ROOT the project's folder.
func TestScripts(t *testing.T) {
	t.Parallel()
	root := testenv.Root(t)
	scripts, _ := filepath.Glob(filepath.Join(root, "testdata", "scripts", "*.txtar"))
	params := func(script string, variables ...string) testscript.Params {
		return testscript.Params{
			Files: []string{script}, Cmds: scriptCommands, UpdateScripts: os.Getenv("UPDATE") != "",
			Setup: func(env *testscript.Env) error {
				env.Vars = append(append(env.Vars, "ROOT="+root, "SCHEMA=assay"), variables...)
				return nil
			},
		}
	}
	for _, script := range scripts {
		name, each := strings.CutSuffix(strings.TrimSuffix(filepath.Base(script), ".txtar"), ".each")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !slices.Contains(shortScripts, name) {
				testenv.SkipIfShort(t, "runs the program many times")
			}
			if !each {
				testscript.Run(t, params(script))
				return
			}
			testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
				options := backend.New(t)
				testscript.Run(t, params(script, "ASSAY_WAREHOUSE="+options.URL, "SCHEMA="+options.Schema, "ASSAY_SCHEMA="+options.Schema))
			})
		})
	}
}

// shortScripts go through the main commands once, which is all that -short has time for.
var shortScripts = []string{"commands", "validate"}

// exitStatus is `status N PROGRAM ARGS…`: exec, expecting an exit status.
func exitStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("%s, want %s", got, args[0])
	}
}
