package compile

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/sql"
)

// ErrorValue stands, in a segment's label, for a value that the warehouse could not compute.
const ErrorValue = "(error)"

// Role is what a user's expression is for. It reads as what becomes of a unit on which the expression fails.
type Role string

// The roles.
const (
	FilterRole  Role = "are left out"
	SegmentRole Role = "have the value " + ErrorValue
	CheckRole   Role = "are errors of that check"
	// These two are of a mapping, and read as what becomes of a row of the source.
	FieldRole    Role = "have NULL there"
	IdentityRole Role = "are not spans"
)

// Fault is a user's expression that the warehouse cannot compute on some of a batch's units.
type Fault struct {
	// Expression names it and gives its SQL, for a message.
	Expression string
	Role       Role
	// Check is the check's name, if it is one.
	Check string
	// Reason is the warehouse's first complaint. It may quote a unit.
	Reason string
	// Everywhere is true if no unit was found on which the expression works.
	Everywhere bool
	// Rows counts the spans or units that the expression reads, good and bad.
	Rows int64

	dialect dialects.Dialect
	// key is SQL for a hash of the fields that the expression reads. Units with the same key fail alike.
	key    string
	values []badValue
	// givenUp are the buckets with too many bad values to find, whose units are all taken to fail.
	givenUp []bucket.Range
}

type badValue struct{ key, reason string }

// String says what failed, and what became of the units. It may quote one.
func (f *Fault) String() string {
	if f.Role == FieldRole || f.Role == IdentityRole {
		return fmt.Sprintf("%s cannot be read from some rows, which %s: %s", f.Expression, f.Role, f.Reason)
	}
	text := fmt.Sprintf("%s cannot be computed on some units, which %s", f.Expression, f.Role)
	switch {
	case len(f.givenUp) == 0:
	case f.Role == FilterRole:
		text += fmt.Sprintf(" (and %s cannot be published, where too many values fail to find each)", prose.Count(len(f.givenUp), "bucket"))
	default:
		text += fmt.Sprintf(" (as are all the units of %s, where too many values fail to find each)", prose.Count(len(f.givenUp), "bucket"))
	}
	return text + ": " + f.Reason
}

// Err is the failure of a run in which the expression works on no unit.
func (f *Fault) Err() error { return fmt.Errorf("%s: %s", f.Expression, f.Reason) }

// GivenUp lists the buckets in which it is not known on which units the expression works.
func (f *Fault) GivenUp() []bucket.Range { return f.givenUp }

// isBadValue tests a key against those found so far.
func (f *Fault) isBadValue(key string) string {
	if len(f.values) == 0 {
		return "false"
	}
	keys := make([]string, len(f.values))
	for i, value := range f.values {
		keys[i] = f.dialect.String(value.key)
	}
	return key + " in (" + strings.Join(keys, ", ") + ")"
}

// chosen tests that a key is not known to be bad, and is among some sorted keys if there are any.
func (f *Fault) chosen(key string, keys []string) string {
	test := "not (" + f.isBadValue(key) + ")"
	if len(keys) > 0 {
		test += fmt.Sprintf(" and %s between %s and %s", key, f.dialect.String(keys[0]), f.dialect.String(keys[len(keys)-1]))
	}
	return test
}

func (f *Fault) inGivenUpBucket() string {
	if len(f.givenUp) == 0 {
		return "false"
	}
	return sql.Within(f.dialect, "unit_time", f.givenUp)
}

// guard computes an expression only where it works, and is instead elsewhere.
func (f *Fault) guard(expression, instead string) string {
	return fmt.Sprintf("(case when %s or %s then %s else %s end)", f.inGivenUpBucket(), f.isBadValue(f.key), instead, expression)
}

// reasonNumber is SQL for the argument of reason. It is NULL where the expression works.
func (f *Fault) reasonNumber() string {
	var cases strings.Builder
	if len(f.values) > 0 {
		fmt.Fprintf(&cases, "when %s then case %s", f.isBadValue(f.key), f.key)
		for i, value := range f.values {
			fmt.Fprintf(&cases, " when %s then %d", f.dialect.String(value.key), i)
		}
		cases.WriteString(" end ")
	}
	return fmt.Sprintf("case %swhen %s then %d end", cases.String(), f.inGivenUpBucket(), len(f.values))
}

func (f *Fault) reason(number int) string {
	if number < len(f.values) {
		return f.values[number].reason
	}
	return "the SQL fails on too many values in this bucket to find each, so no unit of it was checked"
}

// reasonLength is about how many bytes are kept of an error, which may quote a whole text.
const reasonLength = 500

// reasonOf shortens an error. It cuts between words, so that a credential is still recognised or else gone.
func reasonOf(err error) string {
	text, _, _ := strings.Cut(err.Error(), "\n\nLINE ") // after which DuckDB shows the statement
	text = prose.OneLine(dialects.CleanText(text))
	if len(text) <= reasonLength {
		return text
	}
	end := strings.LastIndexFunc(text[:reasonLength], unicode.IsSpace)
	return text[:end+1] + "…"
}
