package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
)

const inMemory = ":memory:"

// Driver is DuckDB, as a source and as a warehouse.
var Driver = dialects.Driver{
	Dialect:       func(schema string) dialects.Dialect { return Dialect{Schema: schema} },
	OpenSource:    OpenSource,
	OpenWarehouse: Open,
}

// Open opens or creates the file, and takes turns with other processes that use it.
// Parameters of the URL, such as memory_limit, are DuckDB's own settings.
func Open(ctx context.Context, options dialects.Options) (dialects.Warehouse, error) {
	file, settings, err := parseURL(options)
	if err != nil {
		return nil, err
	}
	if catalog, _, _ := strings.Cut(filepath.Base(file), "."); strings.EqualFold(catalog, options.Schema) {
		return nil, fmt.Errorf("DuckDB cannot tell the file %s from the schema %s; rename the file, as in warehouse.duckdb", filepath.Base(file), options.Schema)
	}
	if options.CreateNothing && isAbsent(file) {
		file = inMemory
	} else if options.CreateNothing {
		settings.Set("access_mode", "read_only") // or closing would fold the log into the file
	}
	return open(ctx, file, settings, options)
}

// OpenSource opens a file that exists, only for reading.
func OpenSource(ctx context.Context, options dialects.Options) (dialects.Source, error) {
	file, settings, err := parseURL(options)
	if err != nil {
		return nil, err
	}
	if file == inMemory {
		return open(ctx, file, settings, options)
	}
	if isAbsent(file) {
		return nil, fmt.Errorf("there is no file %s", file)
	}
	settings.Set("access_mode", "read_only")
	opened, err := open(ctx, file, settings, options)
	if err != nil && strings.Contains(err.Error(), "different configuration") {
		return nil, fmt.Errorf("%s is already open as the warehouse or another source; an agent with no source reads the warehouse", file)
	}
	return opened, err
}

func parseURL(options dialects.Options) (file string, settings url.Values, err error) {
	file, query, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(options.URL, "duckdb:"), "//"), "?")
	settings, err = url.ParseQuery(query)
	if err != nil {
		return "", nil, fmt.Errorf("the URL: %w", err)
	}
	for _, off := range []string{"autoinstall_known_extensions", "autoload_known_extensions"} {
		if !settings.Has(off) {
			settings.Set(off, "false")
		}
	}
	if file != inMemory && !filepath.IsAbs(file) {
		file = filepath.Join(options.Dir, file)
	}
	return file, settings, nil
}

func open(ctx context.Context, file string, settings url.Values, options dialects.Options) (dialects.Warehouse, error) {
	opening, cancel := context.WithTimeout(ctx, options.StatementTimeout())
	defer cancel()
	session := "set TimeZone = 'UTC'; set file_search_path = " + Dialect{}.String(options.Dir)
	shared, err := share(opening, file, func() (*duckdb.Connector, error) {
		return duckdb.NewConnector(file+"?"+settings.Encode(), func(conn driver.ExecerContext) error {
			_, err := conn.ExecContext(context.WithoutCancel(ctx), session, nil)
			return err
		})
	}, options.Waiting)
	if err != nil {
		return nil, err
	}
	return &warehouse{Dialect{options.Schema}, sqlx.NewDb(sql.OpenDB(shared), "duckdb"), options.StatementTimeout()}, nil
}

func isAbsent(file string) bool {
	_, err := os.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}
