package results

import (
	"encoding/json"
	"fmt"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace"
)

// Text is a text column that may be NULL, which reads and writes as "".
type Text string

// Scan reads NULL as "".
func (t *Text) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*t = ""
	case string:
		*t = Text(value)
	case []byte:
		*t = Text(value)
	default:
		return fmt.Errorf("%T is not text", value)
	}
	return nil
}

// Unit makes a unit of what FieldsJSON wrote.
func (j JSON) Unit(id string) (*trace.Unit, error) {
	unit := &trace.Unit{ID: id}
	return unit, json.Unmarshal([]byte(j), &unit.Fields)
}

// JSON is a JSON column; "" is NULL.
type JSON string

// Scan reads a column that was selected as text.
func (j *JSON) Scan(value any) error { return (*Text)(j).Scan(value) }

// MarshalJSON embeds the value as it is.
func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		return []byte("null"), nil
	}
	return json.RawMessage(j).MarshalJSON()
}

// FieldsJSON writes a unit's text for a column that keeps it.
func FieldsJSON(fields map[string]string) JSON {
	clean := make(map[string]string, len(fields))
	for name, text := range fields {
		clean[name] = dialects.CleanText(text)
	}
	encoded, _ := json.Marshal(clean) // a map of strings cannot fail
	return JSON(encoded)
}
