package testutil

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
)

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
