package monitors

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay/assay/internal/trace"
)

// The formats of a source.
const (
	FormatColumns         = "columns"
	FormatOTel            = "otel"
	FormatSnowflakeEvents = "snowflake-events"
)

// Agent says where an agent's spans are. With no table, query or files, they
// are the rows of Assay's own spans table that carry its name.
type Agent struct {
	// Source names the table under [sources] that holds them. If it is empty, the warehouse does.
	Source  string         `toml:"source"`
	Table   SQL            `toml:"table"`
	Query   SQL            `toml:"query"`
	Files   string         `toml:"files"`
	Format  string         `toml:"format"`
	Columns map[string]SQL `toml:"columns"`

	Name string
}

// Loaded tells whether the agent's spans are in Assay's own table.
func (a *Agent) Loaded() bool { return a.Table == nil && a.Query == nil && a.Files == "" }

func (a *Agent) validate(sources []string, at Place) {
	switch {
	case a.Source == "":
	case !slices.Contains(sources, a.Source):
		at.Key("source").Unknown("source", a.Source, sources)
	case a.Loaded():
		at.Errorf("has a source, so it needs a table, a query or files to read there")
	}
	if a.Table != nil && a.Query != nil || a.Files != "" && (a.Table != nil || a.Query != nil) {
		at.Errorf("has more than one of table, query and files; keep one")
	}
	for key, source := range map[string]SQL{"table": a.Table, "query": a.Query} {
		if source != nil {
			source.validate(at.Key(key), func(string) { at.Key(key).Errorf("cannot hold {{…}}; paths belong under columns") })
		}
	}
	a.Format = cmp.Or(a.Format, FormatColumns)
	at.Key("format").OneOf(&a.Format, FormatColumns, FormatOTel, FormatSnowflakeEvents)
	for _, field := range slices.Sorted(maps.Keys(a.Columns)) {
		at := at.Key("columns").Key(field)
		if !slices.Contains(trace.SpanFields, field) {
			at.Unknown("field", field, trace.SpanFields)
		}
		a.Columns[field].validate(at, func(path string) { checkPath(path, at) })
	}
}
