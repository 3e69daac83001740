package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay/assay/internal/trace/rawjson"
)

// jsonReader reads objects that follow one another, or lie in arrays.
type jsonReader struct {
	*jsontext.Decoder
	lines     *lineCounter
	outer     Row // lends its format to each row
	envelopes []string
	emit      func(*Row) error
}

func eachJSON(text io.Reader, format *format, envelopes []string, emit func(*Row) error) error {
	lines := &lineCounter{bounded: bounded{Reader: text}, line: 1}
	r := &jsonReader{jsontext.NewDecoder(lines, rawjson.Lenient...), lines, Row{format: format}, envelopes, emit}
	for {
		var err error
		switch kind := r.PeekKind(); {
		case kind == '[':
			err = r.array()
		case kind == '{' && r.opensEnvelope():
			err = r.envelope()
		default:
			err = r.row()
		}
		if err == io.EOF { //nolint:errorlint // only the decoder's own means the end
			return nil
		} else if err != nil {
			return err
		}
	}
}

// opensEnvelope looks ahead, so that a large export need not be held whole.
func (r *jsonReader) opensEnvelope() bool {
	const enough = 64
	unread := r.UnreadBuffer()
	unread = unread[max(0, bytes.IndexByte(unread, '{')):]
	key, value, found := bytes.Cut(unread[1:min(len(unread), enough)], []byte(":"))
	return found && bytes.HasPrefix(bytes.TrimSpace(value), []byte("[")) &&
		slices.Contains(r.envelopes, string(bytes.Trim(key, "\" \t\r\n")))
}

func (r *jsonReader) envelope() error {
	if err := errors.Join(r.skipToken(), r.skipToken()); err != nil {
		return err
	}
	if err := r.array(); err != nil {
		return err
	}
	for r.PeekKind() != '}' {
		if err := r.SkipValue(); err != nil {
			return r.explain(err)
		}
	}
	return r.skipToken()
}

func (r *jsonReader) array() error {
	err := r.skipToken()
	for err == nil && r.PeekKind() != ']' {
		if r.PeekKind() == '{' && r.opensEnvelope() {
			err = r.envelope()
		} else {
			err = r.row()
		}
	}
	if err != nil {
		return err
	}
	return r.skipToken()
}

func (r *jsonReader) skipToken() error {
	_, err := r.ReadToken()
	return r.explain(err)
}

func (r *jsonReader) row() error {
	text, err := r.ReadValue()
	if err != nil {
		return r.explain(err)
	}
	r.outer.Line = r.lineAt(r.InputOffset()) - bytes.Count(text, newline)
	r.lines.sinceRow = 0
	if text[0] != '{' {
		return fmt.Errorf("%s: expected a JSON object, found %s", r.outer.Place(), ValueOf(rawjson.Value(text)).Quoted())
	}
	if !utf8.Valid(text) {
		return fmt.Errorf("%s: %w", r.outer.Place(), errNotUTF8)
	}
	object := rawjson.Value(text)
	if object.WiderThan(MaxEntries) {
		return fmt.Errorf("%s: %w", r.outer.Place(), ErrTooWide)
	}
	return r.emit(r.outer.Inner(object))
}

// explain names where the record began, since a line that lacks its end seems broken only on the next.
func (r *jsonReader) explain(err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // only the decoder's own means the end
		return err
	}
	unread := r.UnreadBuffer()
	start := r.lineAt(r.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, ", \t\r\n"))))
	place := fmt.Sprintf("%s %d", r.outer.format.unit, start)
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, ErrTooLong):
		return fmt.Errorf("%s: %w", place, ErrTooLong)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: %w at byte %d", place, errCutOff, r.lines.read)
	case !ok:
		return fmt.Errorf("%s: %w", place, err)
	}
	if line := r.lineAt(syntax.ByteOffset); line != start {
		return fmt.Errorf("%s: broken JSON, seen on line %d (byte %d): %w", place, line, syntax.ByteOffset, syntax.Err)
	}
	return fmt.Errorf("%s: broken JSON at byte %d: %w", place, syntax.ByteOffset, syntax.Err)
}

// lineAt numbers the line of a byte that is still in the decoder's buffer, by counting back from the last that was read.
func (r *jsonReader) lineAt(offset int64) int {
	unread := r.UnreadBuffer()
	return r.lines.line - bytes.Count(unread[min(max(offset-r.InputOffset(), 0), int64(len(unread))):], newline)
}

var newline = []byte("\n")

// lineCounter knows the offset and the line of the end of what was read.
type lineCounter struct {
	bounded
	read int64
	line int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.bounded.Read(p)
	c.read += int64(n)
	c.line += bytes.Count(p[:n], newline)
	return n, err
}
