package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/assay/assay/dialects"
)

// Error codes, from the manual's appendix A.
const (
	cardinalityViolation = "21000"
	dataExceptionClass   = "22"
	readOnlyTransaction  = "25006"
	serializationFailure = "40001"
	deadlockDetected     = "40P01"
	undefinedTable       = "42P01"
	lockNotAvailable     = "55P03"
	queryCanceled        = "57014"
	raiseException       = "P0001"
)

func code(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func (*warehouse) Conflicted(err error) bool {
	return code(err) == serializationFailure || code(err) == deadlockDetected
}

func (*warehouse) Classify(err error) error {
	switch code := code(err); {
	case strings.HasPrefix(code, dataExceptionClass), code == cardinalityViolation, code == raiseException:
		return dialects.OfKind(dialects.ErrBadValue, err)
	case code == undefinedTable:
		return dialects.OfKind(dialects.ErrNoTable, err)
	case code == lockNotAvailable:
		return dialects.OfKind(dialects.ErrStalled, fmt.Errorf("another client has locked a table that Assay needs, and pg_locks shows which: %w", err))
	case code == serializationFailure && strings.Contains(err.Error(), "recovery"):
		return fmt.Errorf("the standby keeps cancelling the query; set hot_standby_feedback = on there, or raise max_standby_streaming_delay: %w", err)
	case code == queryCanceled:
		return dialects.OfKind(dialects.ErrStalled, err)
	}
	return err
}
