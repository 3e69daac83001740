// Package spreadsheet writes CSV that is safe to open in a spreadsheet, and reads its cells back.
package spreadsheet

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// ByteOrderMark, at the start of a file, tells Excel that the file is UTF-8.
const ByteOrderMark = "\uFEFF"

const guard = "'"

// Writer writes CSV in which no cell is a formula.
type Writer struct{ csv *csv.Writer }

// NewWriter returns a writer that must be flushed.
func NewWriter(w io.Writer) *Writer { return &Writer{csv.NewWriter(w)} }

// Write writes one row.
func (w *Writer) Write(cells []string) error {
	guarded := make([]string, len(cells))
	for i, cell := range cells {
		guarded[i] = cell
		if needsGuard(cell) {
			guarded[i] = guard + cell
		}
	}
	return w.csv.Write(guarded)
}

// Flush writes what is buffered, and returns the first error of any write.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// Restore returns the text that Write was given for a cell.
func Restore(cell string) string {
	if text, guarded := strings.CutPrefix(cell, guard); guarded && needsGuard(text) {
		return text
	}
	return cell
}

// needsGuard looks past any guards, so that text which starts with one is restored too.
func needsGuard(cell string) bool {
	cell = strings.TrimLeft(cell, guard)
	return isFormula(cell) || losesDigits(cell)
}

func isFormula(cell string) bool {
	if strings.IndexAny(cell, "\t\r") == 0 {
		return true
	}
	if strings.IndexAny(strings.TrimLeftFunc(cell, unicode.IsSpace), "=+-@＝＋－＠") != 0 {
		return false
	}
	_, err := strconv.ParseFloat(cell, 64)
	return err != nil || cell[0] != '-' || strings.Trim(cell, "0123456789.eE+-") != ""
}

// losesDigits finds the ids that a spreadsheet would save as another number: 007, 12e45, or a long one.
func losesDigits(cell string) bool {
	digits := func(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
	if mantissa, exponent, found := strings.Cut(cell, "e"); found {
		return digits(mantissa) && digits(exponent)
	}
	return digits(cell) && (len(cell) > 11 || len(cell) > 1 && cell[0] == '0')
}
