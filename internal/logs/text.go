package logs

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/prose"
)

// textHandler writes a message as a sentence, and then its values as key=value.
type textHandler struct {
	out     *log.Logger
	options Options
	attrs   []slog.Attr
}

func (h *textHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.options.Level
}

func (h *textHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &textHandler{h.out, h.options, slices.Concat(h.attrs, attrs)}
}

// WithGroup changes nothing, since Assay's logs have no groups.
func (h *textHandler) WithGroup(string) slog.Handler { return h }

func (h *textHandler) Handle(_ context.Context, record slog.Record) error {
	var line strings.Builder
	switch {
	case h.options.Timed:
		line.WriteString(record.Time.UTC().Format(time.RFC3339) + " ")
	case record.Level >= slog.LevelError:
		line.WriteString("assay: ")
	}
	message := h.options.Mask(record.Message)
	if h.options.Timed { // so that a line of an error's text cannot pass for a record of its own
		message = strings.ReplaceAll(message, "\n", "\n\t")
	}
	line.WriteString(message)

	attrs := slices.AppendSeq(slices.Clone(h.attrs), record.Attrs)
	for _, attr := range attrs {
		// These are there to filter JSON by, and a sentence for people has already said them.
		isInMessage := record.Level > slog.LevelDebug && (attr.Key == "monitor" || attr.Key == "status")
		if !isInMessage {
			fmt.Fprintf(&line, " %s=%s", attr.Key, quoted(h.options.Mask(attr.Value.String())))
		}
	}
	return h.out.Output(0, prose.Printable(line.String()))
}

func quoted(value string) string {
	if strings.ContainsAny(value, " \t\n\"=") {
		return strconv.Quote(value)
	}
	return value
}
