// Package spool holds a list that may be too long for memory.
package spool

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"iter"
	"os"
)

// inMemory is how many bytes are kept before the rest goes to a file.
const inMemory = 1 << 20

// Spool is a list of values that gob can encode. Gob reads a pointer to a zero
// value back as nil, so values should hold no pointers. Close it after use.
type Spool[T any] struct {
	encoder *gob.Encoder
	recent  bytes.Buffer
	file    *os.File
	written int64
	length  int
}

// Len counts the values.
func (s *Spool[T]) Len() int { return s.length }

// Add appends a value.
func (s *Spool[T]) Add(value *T) error {
	if s.encoder == nil {
		s.encoder = gob.NewEncoder(&s.recent)
	}
	if err := s.encoder.Encode(value); err != nil {
		return err
	}
	s.length++
	if s.recent.Len() < inMemory {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("keep a large batch in the temporary folder (TMPDIR): %w", err)
	}
	return nil
}

// Scratch makes a file in TMPDIR that has no name, so no other program can open it and no crash can leave it behind.
func Scratch() (*os.File, error) {
	file, err := os.CreateTemp("", "assay")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func (s *Spool[T]) spill() (err error) {
	if s.file == nil {
		s.file, err = Scratch()
		if err != nil {
			return err
		}
	}
	n, err := s.recent.WriteTo(s.file)
	s.written += n
	return err
}

// All reads the values in order, as often as needed.
func (s *Spool[T]) All() iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		stream := io.MultiReader(io.NewSectionReader(s.file, 0, s.written), bytes.NewReader(s.recent.Bytes()))
		decoder := gob.NewDecoder(bufio.NewReaderSize(stream, 1<<16))
		for range s.length {
			value := new(T)
			if err := decoder.Decode(value); !yield(value, err) || err != nil {
				return
			}
		}
	}
}

// Close frees the file, if there is one.
func (s *Spool[T]) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
