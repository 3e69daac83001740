package align

import (
	"bufio"
	"io"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/spreadsheet"
	"github.com/assay/assay/internal/trace/rawjson"
)

// largestCell is under the 32,767 characters past which Excel spills a cell into the next row.
const largestCell = 32_000

// WriteCSV writes the dataset for a spreadsheet. It returns how many texts it had to shorten.
func (d *Dataset) WriteCSV(w io.Writer) (shortened int, err error) {
	sheet := spreadsheet.NewWriter(w)
	err = sheet.Write(d.Columns)
	cells := make([]string, len(d.Columns))
	for n := 0; err == nil && n < len(d.Rows); n++ {
		for i, column := range d.Columns {
			cells[i] = judge.Shorten(d.Rows[n][column], largestCell)
			shortened += one[int](len(d.Rows[n][column]) > largestCell)
		}
		err = sheet.Write(cells)
	}
	if err != nil {
		return 0, err
	}
	return shortened, sheet.Flush()
}

// WriteJSON writes an object a line, and with array, one JSON array of them.
func (d *Dataset) WriteJSON(w io.Writer, array bool) error {
	out := bufio.NewWriter(w) // which keeps its first error for Flush
	if array {
		_, _ = out.WriteString("[\n")
	}
	for n, row := range d.Rows {
		var members []string
		for _, column := range d.Columns {
			switch text, has := row[column]; {
			case column == generatedColumn:
				members = append(members, `"generated":`+text)
			case has:
				members = append(members, string(rawjson.Quote(column)+":"+rawjson.Quote(text)))
			case column == "value":
				members = append(members, `"value":null`)
			}
		}
		end := "}\n"
		if array && n < len(d.Rows)-1 {
			end = "},\n"
		}
		_, _ = out.WriteString("{" + strings.Join(members, ",") + end)
	}
	if array {
		_, _ = out.WriteString("]\n")
	}
	return out.Flush()
}
