package spreadsheet

import "github.com/assay/assay/internal/ingest/rows"

// TextOf reads a value of a file that Writer may have written.
func TextOf(value rows.Value) string {
	if value.IsCell() {
		return Restore(value.Text())
	}
	return value.Text()
}
