package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/prose"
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

// send is the one way in which a statement is sent.
func (s *sender) send(ctx context.Context, statement string, send func(context.Context, deadline) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	length := s.Engine.StatementTimeout()
	timer := time.AfterFunc(length, func() { cancel(errPastDeadline) })
	defer timer.Stop()

	started := time.Now()
	err := send(ctx, deadline{timer, length})
	s.log(ctx, statement, time.Since(started))
	switch {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), errPastDeadline):
		return dialects.OfKind(dialects.ErrStalled, s.errTooSlow(length))
	}
	return s.Engine.Classify(err)
}

func (s *sender) errTooSlow(limit time.Duration) error {
	const message = "%s did not answer a statement within %s; if it needs longer, raise %s.statement_timeout in assay.toml"
	if s.options.Source == "" {
		return fmt.Errorf(message, "the warehouse", limit, "warehouse")
	}
	return fmt.Errorf(message, "it", limit, "sources."+s.options.Source)
}

// log shows a statement only up to its first literal, since a literal may be a trace's text.
func (s *sender) log(ctx context.Context, statement string, took time.Duration) {
	const longest = 120
	if !s.options.Log.Enabled(ctx, slog.LevelDebug) {
		return
	}
	start, _, _ := strings.Cut(statement, "'")
	s.options.Log.DebugContext(ctx, "statement", "to", cmp.Or(s.options.Source, "warehouse"), "took", took, "sql", prose.Brief(start, longest))
}
