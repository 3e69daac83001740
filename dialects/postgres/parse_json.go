package postgres

import (
	"fmt"

	"github.com/assay/assay/dialects"
)

func (d Dialect) ToJSON(value string, from dialects.Type) string {
	switch {
	case from == dialects.JSON:
		return value
	case d.Schema != "":
		return fmt.Sprintf("%s.try_json(cast(%s as text))", d.Ident(d.Schema), value)
	case d.before16:
		return fmt.Sprintf(parseIf, value, looksLikeDocument)
	}
	return fmt.Sprintf(parseIf, value, isValidJSON)
}

// parseIf is try_json for a source, where no function can be created. The subqueries name the
// value once, however long its SQL, and keep the planner from casting a constant before it is tested.
const parseIf = `(select cast(document as jsonb) from (select case when strpos(given, E'\\u0000') = 0 then given` +
	` else regexp_replace(given, E'(?<!\\\\)((?:\\\\\\\\)*)\\\\u0000', E'\\1\\\\ufffd', 'g') end as document` +
	` from (select cast(%s as text) collate "C" as given offset 0) raw_text offset 0) storable_text where %s)`

const (
	isValidJSON = `pg_input_is_valid(document, 'jsonb')`
	// looksLikeDocument leaves out prose, and most documents that were cut short.
	looksLikeDocument = `document ~ E'^\\s*(\\[.*\\]|\\{.*\\})\\s*$'`
)
