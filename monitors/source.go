package monitors

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Source is a table under [sources]: a database that Assay only reads traces from.
type Source struct {
	URL string `toml:"url" secret:"true"`
	// StatementTimeout is how long to wait for one statement; nil is the default.
	StatementTimeout *Duration `toml:"statement_timeout"`
}

// URLAdvice is the message for a URL that DialectOf does not know.
const URLAdvice = "must start with duckdb:, postgres:// or snowflake://, as in duckdb:warehouse.duckdb"

// DialectOf names the dialect of a URL, and tells whether it is one of Dialects with an address after it.
func DialectOf(url string) (dialect string, known bool) {
	dialect, address, _ := strings.Cut(url, ":")
	if dialect == "postgresql" {
		dialect = "postgres"
	}
	return dialect, slices.Contains(Dialects, dialect) && address != ""
}

// Dialect names the source's dialect.
func (s *Source) Dialect() string {
	dialect, _ := DialectOf(s.URL)
	return dialect
}

func (s *Source) validate(at Place) {
	if _, known := DialectOf(s.URL); !known {
		at.Key("url").Errorf("%s", URLAdvice)
	}
	checkStatementTimeout(s.StatementTimeout, at)
}

func checkStatementTimeout(timeout *Duration, at Place) {
	if timeout != nil && timeout.Duration < time.Second {
		at.Key("statement_timeout").Errorf(`must be at least "1s"`)
	}
}

// Source returns a source, ready to use.
func (s *Settings) Source(name string) (*Source, error) { return ready(s, "source", s.Sources, name) }

// SnowflakeSource names the agent's source if that is on Snowflake, or else the first that is, or "".
func (s *Settings) SnowflakeSource(agent string) string {
	names := slices.Sorted(maps.Keys(s.Sources))
	if own := s.Agents[agent]; own != nil && s.Sources[own.Source] != nil {
		names = slices.Insert(names, 0, own.Source)
	}
	for _, name := range names {
		if s.Sources[name].Dialect() == "snowflake" {
			return name
		}
	}
	return ""
}
