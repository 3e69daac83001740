package spreadsheet

import (
	"encoding/csv"
	"strings"
	"testing"
)

func written(t *testing.T, cell string) string {
	var file strings.Builder
	w := NewWriter(&file)
	if err := w.Write([]string{cell, "x"}); err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	row, err := csv.NewReader(strings.NewReader(file.String())).Read()
	if err != nil {
		t.Fatal(err)
	}
	return row[0]
}

func TestFormulasAndFragileIDsStayText(t *testing.T) {
	t.Parallel()
	for _, cell := range []string{"=1+1", " =A1", "+1", "-1+2", "- a list", "@SUM(A1)", "\tx", "＝1", "-Inf", "007", "12e45", "1753680176729768885", "'=1"} {
		if got := written(t, cell); got != "'"+cell {
			t.Errorf("%q was written as %q", cell, got)
		}
	}
	for _, cell := range []string{"", "plain", "-1.5", "-2e-07", "0", "0.3333333333333333", "42", "'tis", "a=b"} {
		if got := written(t, cell); got != cell {
			t.Errorf("%q was written as %q", cell, got)
		}
	}
}

func FuzzRestore(f *testing.F) {
	for _, cell := range []string{"=1", "'=1", "''-x", "'", "'007", "a\n\"b\""} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		cell = strings.ReplaceAll(cell, "\r", "") // CSV readers fold line ends
		if got := Restore(written(t, cell)); got != cell {
			t.Errorf("%q came back as %q", cell, got)
		}
	})
}
