package compile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

// Some sources cannot tell whether text is JSON without failing on the text that is not. What
// would need that is computed on the sample, or refused, and never left to give a wrong number.

// Computes tells whether a check is part of the SQL. Any other is computed in Go, on the sample.
func Computes(d dialects.Dialect, check *monitors.Check) bool {
	if check.ReadsJSON() && d.Traits().CannotTestJSON {
		return false
	}
	return check.InWarehouse()
}

const noJSONTest = "a source on Postgres before 16 cannot tell whether text is JSON"

// staysText tells whether a value is text that cannot be parsed safely.
func (s *Source) staysText(found value) bool {
	return found.Type == dialects.Text && s.dialect.Traits().CannotTestJSON
}

// HasAttributePaths tells whether fields such as attributes.region can be read.
func (s *Source) HasAttributePaths() bool {
	attributes, found := s.unguarded("attributes")
	isFromJSON := len(references(s.Agent.Columns["attributes"], s.dialect)) > 0
	return !found || isFromJSON || !s.staysText(attributes)
}

// checkJSONIsReadable refuses an agent whose mapping or format parses text.
func (s *Source) checkJSONIsReadable() error {
	if s.recorded() && s.dialect.Traits().CannotTestJSON {
		return fmt.Errorf("agents.%s: format = %q parses messages that are text, and %s; upgrade that server, or map the fields under [agents.%[1]s.columns] and remove format",
			s.Agent.Name, s.Agent.Format, noJSONTest)
	}
	for _, field := range slices.Sorted(maps.Keys(s.Agent.Columns)) {
		for _, path := range references(s.Agent.Columns[field], s.dialect) {
			name, key := splitColumn(path)
			column, _ := s.column(name)
			if s.staysText(column) {
				return fmt.Errorf("%s: %s is a text column, and %s; upgrade that server, make the column jsonb, or write cast(%[2]s as jsonb) #>> '{%[4]s}' in place of {{%s}}",
					s.Mapping(field), name, noJSONTest, strings.NewReplacer(".", ",", "[", ",", "]", "").Replace(key), path)
			}
		}
	}
	return nil
}

// checkPaths refuses a field that is a path into attributes that are text.
func (s *Source) checkPaths(fields []string) error {
	i := slices.IndexFunc(fields, func(field string) bool { return strings.HasPrefix(field, trace.AttributePrefix) })
	if i < 0 || s.HasAttributePaths() {
		return nil
	}
	attributes, _ := s.unguarded("attributes")
	return fmt.Errorf("%s is a path into a text column, and %s; upgrade that server, make the column jsonb, or set attributes = %q under [agents.%s.columns]",
		fields[i], noJSONTest, "cast("+attributes.SQL+" as jsonb)", s.Agent.Name)
}
