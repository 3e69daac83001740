package ingest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/duckdb"
	"github.com/assay/assay/internal/ingest/rows"
)

func TestParquetKeepsItsValuesWhateverItsName(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "day=1 [a].parquet")
	db, err := duckdb.Open(t.Context(), dialects.Options{URL: "duckdb::memory:"})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.DB().Exec(`copy (select 18446744073709551615::ubigint as id, 'nan'::double as share, timestamp_ns '2026-03-02 10:00:00.123456789' as "At",
		{'a': [1]} as nested, '\xFF\x01'::blob as raw) to ` + db.String(path)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for row, err := range rows.ReadFile(t.Context(), path, rows.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, row.Place(), row.JSON())
	}
	if want := `row 1 {"id":18446744073709551615,"At":"2026-03-02 10:00:00.123456789","nested":{"a":[1]},"raw":"ff01"}`; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
