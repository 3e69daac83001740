package results

import "errors"

// Page is a part of a long list. The zero Page is all of it.
type Page struct{ Limit, Offset int }

// ErrNotFound is returned for an id or key that has no row.
var ErrNotFound = errors.New("not found")
