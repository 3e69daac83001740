package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/testutil"
)

// A warehouse quotes the value that it could not convert, and may cut it anywhere.
func TestAWarehousesErrorIsMaskedWhereverItCutsTheValue(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "assay.toml"), []byte("redact = true"), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := config.Load(config.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	conversions := map[string][]string{
		"duckdb": {
			"cast(v as integer)", "cast(v as date)", "cast(v as json)", "v ->> 'a'", "strptime(v, '%Y')", "cast(to_json(v) as integer)",
			"cast(to_json(v) as integer[])", "cast(to_json(v) as decimal)", "cast(to_json(v) as uuid)", "cast(json_object('a', v) as struct(b integer))",
		},
		"postgres": {"cast(v as integer)", "cast(v as date)", "cast(v as boolean)", "cast(v as integer[])"},
	}
	private := []string{"private@example.com", "sk-private1234567890abcdef", "4111 1111 1111 1111", "password: private", `{"token": "private12345"}`}
	leak := regexp.MustCompile(`priv|4111`)
	for _, backend := range []testutil.Backend{testutil.DuckDB, testutil.Postgres} {
		t.Run(backend.Name, func(t *testing.T) {
			s := backend.Store(t)
			s.Warehouse.DB().MustExec(fmt.Sprintf("create table %s.texts (n integer, v text)", s.Schema))
			var texts []string
			for _, value := range private {
				texts = append(texts, value, strings.Repeat("é", 12)+" "+value+"\n"+strings.Repeat("a", 50), strings.Repeat("a", 35)+" "+value)
			}
			for n, text := range texts {
				s.Warehouse.DB().MustExec(fmt.Sprintf("insert into %s.texts values ($1, $2)", s.Schema), n, text)
				for _, conversion := range conversions[backend.Name] {
					_, err := s.Warehouse.DB().Exec(fmt.Sprintf("select %s from %s.texts where n = %d", conversion, s.Schema, n))
					if err != nil && leak.MatchString(p.Mask(err.Error())) {
						t.Errorf("%s: %s", conversion, p.Mask(err.Error()))
					}
					if err == nil && conversion == "cast(v as integer)" {
						t.Errorf("%q was read as a number", text)
					}
				}
			}
		})
	}
}
