package rows

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// headerWithin is how many records a title and its notes may take.
const headerWithin = 20

// layout is how a table may lie in its file.
type layout struct {
	separator  rune
	above      int // records above the header
	known      int // names in the header that were expected
	width      int
	regular    bool // the next record has as many cells
	spaceAfter bool // a space follows each separator
}

// beats prefers a header with several expected names, then the first that a table could follow.
func (l layout) beats(other layout) bool {
	rank := func(l layout) []int {
		table := 0
		named := 0
		if l.width > 1 && (l.regular || l.known > 0) {
			table = 1
		}
		if l.known > 1 {
			named = l.known
		}
		return []int{named, table, (1 - table) * l.known, -l.above, l.width}
	}
	return slices.Compare(rank(l), rank(other)) > 0
}

func findLayout(head []byte, expected []string) layout {
	best := layout{separator: ',', above: headerWithin}
	for _, separator := range ",;\t|" {
		reader := csv.NewReader(bytes.NewReader(head))
		reader.Comma = separator
		reader.FieldsPerRecord = -1
		reader.LazyQuotes = true
		cells, _ := reader.Read()
		for above := 0; above < headerWithin && cells != nil; above++ {
			next, _ := reader.Read()
			found := layout{separator, above, 0, width(cells), next == nil && above == 0 || len(next) == len(cells), len(cells) > 1 && separator != '\t'}
			for i, cell := range cells {
				if name := Normalize(strings.Trim(cell, `" `)); name != "" && slices.ContainsFunc(expected, func(e string) bool { return Normalize(e) == name }) {
					found.known++
				}
				found.spaceAfter = found.spaceAfter && (i == 0 || strings.HasPrefix(cell, " "))
			}
			cells = next
			if found.width > 0 && found.beats(best) {
				best = found
			}
		}
	}
	best.above %= headerWithin // where there is no header, nothing is passed over
	return best
}

// width leaves out the empty cells at the end.
func width(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}

func eachCSV(text *bufio.Reader, options Options, emit func(*Row) error) error {
	head, _ := text.Peek(text.Buffered())
	if bytes.IndexByte(head[:min(len(head), 64)], 0) >= 0 {
		return errors.New("this is not CSV, JSON or Parquet, or is text in UTF-16 with no byte-order mark")
	}
	source := &bounded{Reader: text}
	if end := bytes.IndexAny(head, "\r\n"); end >= 0 && head[end] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(head[end:], "\r"), []byte("\n")) { // as Excel for Mac ends its lines
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
		source.Reader = returnsAsNewlines{text}
	}
	found := findLayout(head, options.Columns)
	separators := &separatorCounter{Reader: source, separator: []byte(string(found.separator))}
	reader := csv.NewReader(separators)
	reader.Comma = found.separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = found.spaceAfter
	reader.ReuseRecord = true
	shared := &format{unit: "line", dates: options.Dates, cells: true, separator: found.separator}
	var header []string
	empty := true
	for record := 0; ; record++ {
		reader.LazyQuotes = record < found.above
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			if empty && found.known == 0 && len(options.Columns) > 0 {
				return errors.New("this is text with no rows in it; expected CSV with a header, JSON or Parquet")
			}
			return nil
		} else if err != nil {
			return explainCSV(err)
		}
		source.sinceRow = 0
		separators.sinceRow = 0
		line, _ := reader.FieldPos(0)
		switch {
		case record < found.above || width(cells) == 0:
		case slices.ContainsFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) }):
			return fmt.Errorf("line %d: %w", line, errNotUTF8)
		case header == nil:
			header, err = readHeader(cells)
			if err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
		case width(cells) > len(header):
			return fmt.Errorf("line %d: has %d cells, and the header %d; put text that holds %q in double quotes", line, width(cells), len(header), found.separator)
		case len(cells) < width(header):
			return fmt.Errorf("line %d: has only %d of the header's %d cells; is the line cut off, or a note that is no row?", line, len(cells), width(header))
		case !slices.EqualFunc(cells[:width(header)], header[:width(header)], func(cell, name string) bool { return strings.TrimSpace(cell) == name }): // joined files repeat it
			empty = false
			row := &Row{Line: line, Fields: make([]Field, 0, len(header)), format: shared}
			for i, name := range header {
				if name != "" {
					row.Fields = append(row.Fields, Field{name, Value{cells[i], shared}})
				}
			}
			if err := emit(row); err != nil {
				return err
			}
		}
	}
}

func readHeader(cells []string) ([]string, error) {
	header := make([]string, len(cells))
	taken := map[string]bool{}
	for i, cell := range cells {
		header[i] = strings.TrimSpace(cell)
		name := Normalize(cell)
		if name != "" && taken[name] {
			return nil, fmt.Errorf("the header has %q twice; rename one", header[i])
		}
		taken[name] = true
	}
	return header, nil
}

func explainCSV(err error) error {
	broken, ok := errors.AsType[*csv.ParseError](err)
	if !ok {
		return ReadError(err)
	}
	return fmt.Errorf(`line %d: broken quotes; a cell that holds " must start and end with one, and have each inner one doubled, or the file is cut off`, broken.StartLine)
}

type separatorCounter struct {
	io.Reader
	separator []byte
	sinceRow  int
}

func (c *separatorCounter) Read(p []byte) (int, error) {
	if c.sinceRow > maxSeparators {
		return 0, fmt.Errorf("a row has more than the limit of %d of %q", maxSeparators, c.separator)
	}
	n, err := c.Reader.Read(p)
	c.sinceRow += bytes.Count(p[:n], c.separator)
	return n, err
}

type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
