package spool

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestValuesComeBackInOrderAndLeaveNoFile(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var s Spool[string]
	defer s.Close()
	const values = 3 * inMemory / 1000
	value := func(i int) string { return strconv.Itoa(i) + strings.Repeat("x", 1000) }
	for i := range values {
		if err := s.Add(new(value(i))); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		read := 0
		for got, err := range s.All() {
			if err != nil || *got != value(read) {
				t.Fatalf("value %d: %v", read, err)
			}
			read++
		}
		if read != values {
			t.Errorf("read %d of %d", read, values)
		}
	}
	if files, _ := os.ReadDir(os.TempDir()); len(files) > 0 || s.written == 0 {
		t.Errorf("%d bytes spilled, leaving %v", s.written, files)
	}
}
