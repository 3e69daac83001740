package dialects

import "errors"

// The kinds of failure that callers tell apart with errors.Is, whatever the warehouse.
var (
	// ErrBadValue is an expression that cannot be computed from some value, as in a failed cast.
	ErrBadValue = errors.New("a value cannot be computed")
	// ErrNoTable is a table or a schema that does not exist.
	ErrNoTable = errors.New("no such table")
	// ErrStalled is a statement that ran out of time, or waited too long for a lock.
	ErrStalled = errors.New("the statement did not finish in time")
)

// OfKind makes an error match one of the kinds, and keeps its text.
func OfKind(kind, err error) error { return kindError{err, kind} }

type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }
