package store

import (
	"encoding/json"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace"
)

// FieldsJSON writes a unit's text for a column that keeps it.
func FieldsJSON(fields map[string]string) JSON {
	clean := make(map[string]string, len(fields))
	for name, text := range fields {
		clean[name] = dialects.CleanText(text)
	}
	encoded, _ := json.Marshal(clean) // a map of strings cannot fail
	return JSON(encoded)
}

// Unit makes a unit of what FieldsJSON wrote.
func (j JSON) Unit(id string) (*trace.Unit, error) {
	unit := &trace.Unit{ID: id}
	return unit, json.Unmarshal([]byte(j), &unit.Fields)
}
