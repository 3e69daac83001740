// Package rows reads the rows of a CSV, JSON, JSONL or Parquet file, as people
// and programs save them. A file is known by its content, not its name.
package rows

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxRecord is the most bytes in one row, or in one JSON value that holds many spans.
const MaxRecord = 256 << 20

// MaxEntries is the most in one object or list within a record. Tiny entries take tens of times their size.
const MaxEntries = 1_000_000

// maxSeparators is the same for a line of CSV. It counts those in quoted text too.
const maxSeparators = 4_000_000

const (
	bufferSize = 256 << 10
	// headSize is how much of a file tells its format and its header.
	headSize = 64 << 10
)

// Options say what a file is expected to hold.
type Options struct {
	// Columns are names that the header may have. They find it under a title.
	Columns []string
	// Envelopes are keys that make a JSON object, if they come first in it and
	// hold an array, stand for that array's rows.
	Envelopes []string
	// Dates is DayFirst, MonthFirst or YearFirst, for dates such as 03/02/2026 and 26-03-02.
	Dates string
}

// ReadFile reads a file, or stdin for "-". An error names the line but not the file.
func ReadFile(ctx context.Context, path string, options Options) iter.Seq2[*Row, error] {
	if path == "-" {
		return Read(ctx, os.Stdin, options)
	}
	return func(yield func(*Row, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		Read(ctx, file, options)(yield)
	}
}

var errStopped = errors.New("stopped")

// Read is ReadFile for any stream.
func Read(ctx context.Context, source io.Reader, options Options) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		stream, err := Open(source)
		if err == nil {
			defer stream.Close()
			err = stream.Each(ctx, options, func(row *Row) error {
				if !yield(row, nil) {
					return errStopped
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// Stream is a file's content, decompressed.
type Stream struct {
	*bufio.Reader
	file  *os.File // if the content is that of a file on disk
	close func()
}

// Open undoes gzip or zstd.
func Open(source io.Reader) (*Stream, error) {
	s := &Stream{Reader: bufio.NewReaderSize(source, headSize), close: func() {}}
	switch {
	case s.Starts("\x1f\x8b"):
		unzipped, err := gzip.NewReader(s.Reader)
		if err != nil {
			return nil, fmt.Errorf("broken gzip: %w", err)
		}
		s.Reader = bufio.NewReaderSize(unzipped, headSize)
	case s.Starts(ZstdMagic):
		unzipped, err := zstd.NewReader(s.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxRecord/2))
		if err != nil {
			return nil, err
		}
		s.Reader = bufio.NewReaderSize(unzipped, headSize)
		s.close = unzipped.Close
	default:
		s.file, _ = source.(*os.File)
	}
	return s, nil
}

// ZstdMagic starts a zstd frame.
const ZstdMagic = "\x28\xb5\x2f\xfd"

// Close leaves the source open.
func (s *Stream) Close() { s.close() }

// Starts tells whether the unread content starts with a prefix.
func (s *Stream) Starts(prefix string) bool {
	head, _ := s.Peek(len(prefix))
	return string(head) == prefix
}

// Each calls emit with each row, which it may keep, and returns its first error.
func (s *Stream) Each(ctx context.Context, options Options, emit func(*Row) error) error {
	live := func(row *Row) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return emit(row)
	}
	switch {
	case s.Starts("PAR1"):
		return s.eachParquet(ctx, options, live)
	case s.Starts("PK\x03\x04"), s.Starts("\xd0\xcf\x11\xe0"):
		return errors.New("this is a workbook or a zip archive; save the sheet as CSV UTF-8, or unpack the archive")
	}
	text := bufio.NewReaderSize(transform.NewReader(s.Reader, unicode.BOMOverride(transform.Nop)), headSize)
	head, err := text.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("line %d: %w", bytes.Count(head, []byte("\n"))+1, ReadError(err))
	}
	if isJSON(head) {
		return eachJSON(transform.NewReader(text, new(nonFiniteAsNull)), &format{dates: options.Dates, unit: "line"}, options.Envelopes, live)
	}
	return eachCSV(text, options, live)
}

// isJSON also knows it under a stray line, which is then named as broken. In CSV its quotes would be doubled.
func isJSON(head []byte) bool {
	if inside := bytes.TrimLeft(head, "[ \t\r\n"); len(inside) == 0 || inside[0] == '{' || inside[0] == ']' {
		return true
	}
	_, second, _ := bytes.Cut(head, []byte("\n"))
	second = bytes.TrimLeft(second, "[ \t\r\n")
	key, isObject := bytes.CutPrefix(second, []byte("{"))
	key = bytes.TrimSpace(key)
	return isObject && len(key) > 1 && key[0] == '"' && key[1] != '"'
}

var (
	errCutOff = errors.New("the file is cut off")
	// ErrTooLong is the error for a record over MaxRecord.
	ErrTooLong = fmt.Errorf("this record is over the limit of %d MiB; write one span or one batch a line", MaxRecord>>20)
	// ErrTooWide is the error for a record past MaxEntries.
	ErrTooWide = fmt.Errorf("an object or a list here is over the limit of %d entries", MaxEntries)
	errNotUTF8 = errors.New("the text is not UTF-8; save the file as UTF-8 (in a spreadsheet, as CSV UTF-8)")
)

// ReadError says in plain words that a file ended too soon.
func ReadError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutOff
	}
	return err
}

// bounded fails once more than MaxRecord bytes were read since the last row.
type bounded struct {
	io.Reader
	sinceRow int
}

func (b *bounded) Read(p []byte) (int, error) {
	if b.sinceRow > MaxRecord {
		return 0, ErrTooLong
	}
	n, err := b.Reader.Read(p[:min(len(p), bufferSize)])
	b.sinceRow += n
	return n, err
}

// Normalize spells a column's name as Assay does: "Span ID " is span_id.
func Normalize(name string) string {
	for i := range len(name) {
		if c := name[i]; (c < 'a' || c > 'z') && c != '_' {
			return strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(name), "-", " ")), "_")
		}
	}
	return name
}
