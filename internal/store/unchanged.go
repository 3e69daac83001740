package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/sql"
)

var errUnchanged = errors.New("this command only reads the warehouse")

// unchangedSchema is a schema that is read as it is, though it may be of an older format, or absent.
type unchangedSchema struct {
	name string

	// standIns has a query for each table that is missing or lacks columns, which gives it as the current format has it.
	standIns  map[string]string
	templates *sql.Templates
}

// OpenUnchanged returns a store that migrates nothing, refuses to write and commits no transaction.
// A table that the schema lacks reads as empty, and a column as NULL. For such a schema,
// withModel is asked to lend a scratch store, which shows what the current format has.
func OpenUnchanged(ctx context.Context, warehouse dialects.Warehouse, schema string, log *slog.Logger, withModel func(use func(*Store) error) error) (*Store, error) {
	options := database.Options{Log: log, NeverCommit: true}
	s := Attach(warehouse, schema, options)
	applied, err := selectAll[int](ctx, s, "applied migrations", nil)
	if err != nil && !errors.Is(err, dialects.ErrNoTable) {
		return nil, fmt.Errorf("read the schema %s: %w", schema, err)
	}
	missing, err := missingMigrations(applied)
	if err != nil {
		return nil, fmt.Errorf("read the schema %s: %w", schema, err)
	}
	unchanged := &unchangedSchema{name: schema, templates: sql.ForStore("store", warehouse, schemaMark)}
	if len(missing) > 0 {
		err := withModel(func(model *Store) (err error) {
			unchanged.standIns, err = s.standIns(ctx, model)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("read the schema %s: %w", schema, err)
		}
	}
	s.unchanged = unchanged
	s.templates = unchanged
	if len(applied) == 0 && warehouse.Traits().BeginRead != "" {
		options.Prelude = warehouse.Prepare() // a query may need the schema's functions, which last until the rollback
	}
	return s.on(database.New(warehouse, options)), nil
}

// StandIn returns the query that stands for a table which the schema lacks in whole or in part, or "".
func (s *Store) StandIn(table string) string {
	if s.unchanged == nil {
		return ""
	}
	return s.unchanged.standIns[table]
}

func (s *Store) standIns(ctx context.Context, model *Store) (map[string]string, error) {
	tables, err := selectAll[string](ctx, model, "tables of the schema", model.Schema)
	if err != nil {
		return nil, err
	}
	standIns := map[string]string{}
	for _, table := range tables {
		wanted, err := model.columnsOf(ctx, table)
		if err != nil {
			return nil, err
		}
		present, err := s.columnsOf(ctx, table)
		if err != nil && !errors.Is(err, dialects.ErrNoTable) {
			return nil, err
		}
		nulls := s.nullsForMissing(wanted, present)
		switch {
		case len(present) == 0:
			standIns[table] = fmt.Sprintf("select %s from (select 1 as one) absent where 1 = 0", nulls)
		case nulls != "":
			standIns[table] = fmt.Sprintf("select *, %s from %s.%s", nulls, s.Schema, table)
		}
	}
	return standIns, nil
}

func (s *Store) columnsOf(ctx context.Context, table string) ([]dialects.Column, error) {
	return s.db.Describe(ctx, fmt.Sprintf("select * from %s.%s limit 0", s.Schema, table))
}

// nullsForMissing selects NULL for each wanted column that is not present.
func (s *Store) nullsForMissing(wanted, present []dialects.Column) string {
	var nulls []string
	for _, column := range wanted {
		sameName := func(other dialects.Column) bool { return strings.EqualFold(other.Name, column.Name) }
		if !slices.ContainsFunc(present, sameName) {
			nulls = append(nulls, fmt.Sprintf("cast(null as %s) as %s", s.Warehouse.Type(column.Type), column.Name))
		}
	}
	return strings.Join(nulls, ", ")
}

// schemaMark takes the place of the schema's name in templates. No literal can hold it.
const schemaMark = "\x00"

var (
	markedTable = regexp.MustCompile(schemaMark + `\.\w+`)
	leadingWith = regexp.MustCompile(`^(?:\s|--.*\n)*with\s`)
)

// Render writes a query of sql/store, with a CTE in the place of each table that has a stand-in.
func (u *unchangedSchema) Render(template string, data any) (string, error) {
	query, err := u.templates.Render(template, data)
	if err != nil {
		return "", err
	}
	var definitions []string
	query = markedTable.ReplaceAllStringFunc(query, func(marked string) string {
		table := strings.TrimPrefix(marked, schemaMark+".")
		if u.standIns[table] == "" {
			return u.name + "." + table
		}
		name := "stand_in_" + table
		definition := fmt.Sprintf("%s as (%s)", name, u.standIns[table])
		if !slices.Contains(definitions, definition) {
			definitions = append(definitions, definition)
		}
		return name
	})
	if len(definitions) == 0 {
		return query, nil
	}
	with := "with " + strings.Join(definitions, ",\n")
	own := leadingWith.FindString(query)
	if own == "" {
		return with + "\n" + query, nil
	}
	return with + ",\n" + strings.TrimPrefix(query, own), nil
}
