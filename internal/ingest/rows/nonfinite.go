package rows

import (
	"bytes"

	"golang.org/x/text/transform"
)

// nonFiniteWords are what Python's json module writes for the floats that JSON lacks.
var nonFiniteWords = [][]byte{[]byte("NaN"), []byte("Infinity"), []byte("-Infinity")}

// nonFiniteAsNull is a transformer of JSON, which replaces those words outside strings with null.
type nonFiniteAsNull struct{ inString, escaped bool }

func (t *nonFiniteAsNull) Reset() { *t = nonFiniteAsNull{} }

func (t *nonFiniteAsNull) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		plain := t.scan(src[read:min(len(src), read+len(dst)-written)])
		written += copy(dst[written:], src[read:read+plain])
		read += plain
		if read == len(src) {
			break
		}
		if len(dst)-written < len("null") {
			return written, read, transform.ErrShortDst
		}
		length, cutOff := nonFiniteAt(src[read:])
		switch {
		case length > 0:
			written += copy(dst[written:], "null")
			read += length
		case cutOff && !atEOF:
			return written, read, transform.ErrShortSrc
		default:
			dst[written] = src[read]
			written++
			read++
		}
	}
	return written, read, nil
}

// scan follows the strings of some text, and returns how many bytes come before one that may start a word.
func (t *nonFiniteAsNull) scan(text []byte) int {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case t.escaped:
			t.escaped = false
		case c == '"':
			t.inString = !t.inString
		case t.inString && c == '\\':
			t.escaped = true
		case t.inString:
			i += plainLength(text[i:]) - 1
		case c == 'N' || c == 'I' || c == '-':
			return i
		}
	}
	return len(text)
}

// plainLength is how many bytes of a string's content come before a quote or a backslash.
func plainLength(text []byte) int {
	for _, mark := range []byte{'"', '\\'} {
		if end := bytes.IndexByte(text, mark); end >= 0 {
			text = text[:end]
		}
	}
	return len(text)
}

// nonFiniteAt gives the length of the word that text starts with, or tells whether it ends within what may be one.
func nonFiniteAt(text []byte) (length int, cutOff bool) {
	for _, word := range nonFiniteWords {
		if bytes.HasPrefix(text, word) {
			return len(word), false
		}
		cutOff = cutOff || bytes.HasPrefix(word, text)
	}
	return 0, cutOff
}
