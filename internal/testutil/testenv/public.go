package testenv

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// PublicData finds a file of the public data that is kept outside the project,
// under ASSAY_TEST_DATA or ../shared/data, and skips the test if it is absent.
func PublicData(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("ASSAY_TEST_DATA")
	if dir == "" {
		dir = filepath.Join(Root(t), "..", "shared", "data")
	}
	if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
		t.Skipf("skipped: the public data set %s is absent", name)
	}
	return filepath.Join(dir, name)
}

// PublicJSON decodes a JSON file of PublicData, which may be gzipped.
func PublicJSON[T any](t testing.TB, name string) (decoded T) {
	t.Helper()
	file, err := os.Open(PublicData(t, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var text io.Reader = file
	if strings.HasSuffix(name, ".gz") {
		text, err = gzip.NewReader(file)
	}
	if err == nil {
		err = json.NewDecoder(text).Decode(&decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}
