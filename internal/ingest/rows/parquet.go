package rows

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
)

// eachParquet has DuckDB write the rows as JSON to a scratch file, since a query's result would be held in memory.
func (s *Stream) eachParquet(ctx context.Context, options Options, emit func(*Row) error) error {
	dir, err := os.MkdirTemp("", "assay-parquet-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	source := filepath.Join(dir, "rows.parquet")
	converted := filepath.Join(dir, "rows.jsonl")
	if err := s.placeAt(source); err != nil {
		return err
	}
	if err := parquetToJSON(ctx, source, converted); err != nil {
		reason, _, _ := strings.Cut(strings.ReplaceAll(err.Error(), source, "it"), "\n")
		return fmt.Errorf("broken or cut-off Parquet: %s", reason)
	}
	file, err := os.Open(converted)
	if err != nil {
		return err
	}
	defer file.Close()
	return eachJSON(file, &format{unit: "row", dates: options.Dates}, nil, emit)
}

// placeAt gives the content a plain name, in which DuckDB finds no wildcard or partition.
func (s *Stream) placeAt(path string) error {
	if s.file != nil && s.file != os.Stdin {
		name, _ := filepath.Abs(s.file.Name())
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && os.Symlink(name, path) == nil {
			return nil
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, s.Reader); err != nil {
		return ReadError(err)
	}
	return file.Close()
}

func parquetToJSON(ctx context.Context, source, target string) error {
	// The program links the driver. One thread keeps the rows in order without buffering them.
	db, err := sqlx.Open("duckdb", "?threads=1&autoinstall_known_extensions=false&autoload_known_extensions=false")
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(ctx, "set TimeZone = 'UTC'"); err != nil {
		return err
	}
	from := " from read_parquet(" + dialects.Quote(source, "'") + ")"
	var columns []struct{ Name, Type string }
	if err := db.SelectContext(ctx, &columns, "select column_name as name, column_type as type from (describe"+from+")"); err != nil {
		return err
	}
	values := make([]string, len(columns))
	for i, column := range columns {
		value := "%[1]s"
		switch column.Type {
		case "FLOAT", "DOUBLE":
			value = "case when isfinite(%[1]s) then %[1]s end"
		case "BLOB": // text from an older writer, or an id
			value = "coalesce(try(decode(%[1]s)), lower(hex(%[1]s)))"
		}
		values[i] = fmt.Sprintf(value+" as %[1]s", dialects.Quote(column.Name, `"`))
	}
	_, err = db.ExecContext(ctx, "copy (select "+strings.Join(values, ", ")+from+") to "+dialects.Quote(target, "'")+" (format json)")
	return err
}
