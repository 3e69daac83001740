package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/dialects"
)

// deadline ends a statement for which the warehouse keeps Assay waiting too long. It starts
// afresh at each row, so that a long load or export is not cut off while rows are moving.
type deadline struct {
	timer  *time.Timer
	length time.Duration
}

// pause stops the clock while Assay itself produces or reads a row.
func (d deadline) pause() { d.timer.Stop() }

func (d deadline) restart() { d.timer.Reset(d.length) }

var errPastDeadline = errors.New("past the deadline")

// withDeadline sends one statement, and marks its error with its kind.
func (s *Store) withDeadline(ctx context.Context, send func(context.Context, deadline) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	length := s.StatementTimeout()
	timer := time.AfterFunc(length, func() { cancel(errPastDeadline) })
	defer timer.Stop()

	err := send(ctx, deadline{timer, length})
	switch {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), errPastDeadline):
		late := fmt.Errorf("the warehouse did not answer a statement within %s; if it needs longer, raise warehouse.statement_timeout in assay.toml", length)
		return dialects.OfKind(dialects.ErrStalled, late)
	}
	return s.Classify(err)
}
