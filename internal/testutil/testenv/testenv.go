// Package testenv finds the files that tests share, and skips the tests that cannot run here. It links no driver.
package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Missing skips a test whose tool is not installed, and adds the tool to the file
// at ASSAY_TEST_MISSING, since go test does not show skips. In CI, it is a failure.
func Missing(t testing.TB, tool string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed, and CI requires it", tool)
	}
	if list, err := os.OpenFile(os.Getenv("ASSAY_TEST_MISSING"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(list, tool)
		list.Close()
	}
	t.Skipf("skipped: %s is not installed", tool)
}

// SkipIfShort leaves a test out of `go test -short`, which starts no server and waits for nothing slow.
func SkipIfShort(t testing.TB, because string) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped by -short, since it " + because)
	}
}

// Root is the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	t.Fatalf("no go.mod above the test's folder: %v", err)
	return ""
}
