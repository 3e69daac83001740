// Package sql holds every statement that Assay sends, as templates that are
// written once for all warehouses.
//
// A template puts a value into SQL only through a function: str, ts, num or strs.
package sql

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
)

//go:embed migrations monitor store
var files embed.FS

// Templates writes statements for one warehouse.
type Templates struct{ set *template.Template }

// ForMonitors parses the templates that read traces. A file is a template under its own name, and may define further ones.
func ForMonitors(d dialects.Dialect) *Templates { return load("monitor", functions(d)) }

// ForStore parses the templates of a folder, "migrations" or "store", over Assay's own schema.
func ForStore(folder string, d dialects.StoreDialect, schema string) *Templates {
	funcs := functions(d)
	funcs["table"] = func(name string) string { return schema + "." + name }
	funcs["indexOn"] = func(table string, columns ...string) string {
		return d.Index(table+"_by_"+strings.Join(columns, "_"), table, columns)
	}
	return load(folder, funcs)
}

func load(folder string, funcs template.FuncMap) *Templates {
	set := template.New(folder).Option("missingkey=error").Funcs(funcs)
	return &Templates{template.Must(set.ParseFS(files, folder+"/*.sql"))}
}

// Migrations names the migration files, oldest first.
func Migrations() []string {
	names, _ := fs.Glob(files, "migrations/*.sql")
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, "migrations/")
	}
	return names
}

// Render writes the named template's SQL.
func (t *Templates) Render(name string, data any) (string, error) {
	var out strings.Builder
	if err := t.set.ExecuteTemplate(&out, name, data); err != nil {
		return "", fmt.Errorf("write SQL: %w", err)
	}
	return strings.TrimSpace(out.String()), nil
}

var statementEnd = regexp.MustCompile(`(?m);[ \t]*$`)

// Split cuts a migration into its statements, at each line that ends in a semicolon.
func Split(script string) []string {
	var statements []string
	for _, statement := range statementEnd.Split(script, -1) {
		statement = strings.TrimSpace(statement)
		if statement != "" {
			statements = append(statements, statement)
		}
	}
	return statements
}

// Number writes a float so that it reads back exactly.
func Number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// Within tests that an instant is in one of some ranges; it is empty for none.
func Within(d dialects.Dialect, instant string, ranges []bucket.Range) string {
	var tests []string
	for _, r := range bucket.Merge(ranges) {
		tests = append(tests, fmt.Sprintf("%[1]s >= %[2]s and %[1]s < %[3]s", instant, d.Time(r.Start), d.Time(r.End)))
	}
	if len(tests) > 1 {
		return "(" + strings.Join(tests, " or ") + ")"
	}
	return strings.Join(tests, "")
}

var typeNames = map[string]dialects.Type{
	"text": dialects.Text, "integer": dialects.Integer, "float": dialects.Float,
	"boolean": dialects.Boolean, "timestamp": dialects.Timestamp, "json": dialects.JSON,
}

func functions(d dialects.Dialect) template.FuncMap {
	return template.FuncMap{
		"dialect": func() dialects.Dialect { return d },

		"type": func(name string) string { return d.Type(typeNames[name]) },
		"str":  d.String,
		"ts":   d.Time,
		"num":  Number,
		// strs writes the list of an IN, which matches nothing when empty.
		"strs": func(texts []string) string {
			if len(texts) == 0 {
				return "null"
			}
			quoted := make([]string, len(texts))
			for i, text := range texts {
				quoted[i] = d.String(text)
			}
			return strings.Join(quoted, ", ")
		},
		// within tests that a time is in one of some ranges, at least one.
		"within": func(instant string, ranges []bucket.Range) string { return Within(d, instant, ranges) },
		"join":   func(separator string, parts []string) string { return strings.Join(parts, separator) },
	}
}
