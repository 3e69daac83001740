// Package logs makes the one logger of a process. It hides secrets in every message and value as
// it writes them, so code that logs an error need not think about what the error quotes.
package logs

import (
	"io"
	"log"
	"log/slog"
)

// Options say what is written, and how.
type Options struct {
	Level slog.Level
	// JSON writes an object a line, in place of text for people.
	JSON bool
	// Timed starts each line of text with its time, as a server's log should.
	Timed bool
	// Mask hides what must not be logged.
	Mask func(string) string
}

// New returns a logger that writes to w.
func New(w io.Writer, options Options) *slog.Logger {
	if !options.JSON {
		return slog.New(&textHandler{out: log.New(w, "", 0), options: options})
	}
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{
		Level:       options.Level,
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr { return options.clean(attr) },
	}))
}

// clean masks a value that may hold text, puts a time in UTC, and a duration in seconds.
func (o Options) clean(attr slog.Attr) slog.Attr {
	switch attr.Value.Kind() {
	case slog.KindString, slog.KindAny:
		return slog.String(attr.Key, o.Mask(attr.Value.String()))
	case slog.KindTime:
		return slog.Time(attr.Key, attr.Value.Time().UTC())
	case slog.KindDuration:
		return slog.Float64(attr.Key, attr.Value.Duration().Seconds())
	default:
		return attr
	}
}
