package store

import (
	"cmp"
	"database/sql/driver"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace"
)

func spanColumns() []dialects.Column {
	types := map[string]dialects.Type{
		"start_time": dialects.Timestamp, "end_time": dialects.Timestamp, "attributes": dialects.JSON, "latency_ms": dialects.Float,
		"prompt_tokens": dialects.Integer, "completion_tokens": dialects.Integer, "total_tokens": dialects.Integer,
		"digest": dialects.Integer, "arrival": dialects.Integer,
	}
	var columns []dialects.Column
	for _, name := range slices.Concat(trace.SpanFields, []string{"digest", "arrival"}) {
		columns = append(columns, dialects.Column{Name: name, Type: cmp.Or(types[name], dialects.Text)})
	}
	return columns
}

// appendSpan adds a span's values in the order of trace.SpanFields.
func appendSpan(values []driver.Value, s *trace.Span) []driver.Value {
	start := s.StartTime.Truncate(time.Microsecond)
	var end driver.Value
	latency := orNull(s.LatencyMS)
	total := orNull(s.TotalTokens)
	if !s.EndTime.IsZero() {
		end = s.EndTime.Truncate(time.Microsecond)
		if latency == nil {
			latency = float64(s.EndTime.UnixMicro()-start.UnixMicro()) / 1000
		}
	}
	if none := new(int64); total == nil && (s.PromptTokens != nil || s.CompletionTokens != nil) {
		total = *cmp.Or(s.PromptTokens, none) + *cmp.Or(s.CompletionTokens, none)
	}
	return append(values,
		cmp.Or(s.TraceID, s.SpanID), s.SpanID, emptyAsNull(s.ParentSpanID), emptyAsNull(s.ConversationID), emptyAsNull(s.Agent),
		emptyAsNull(s.Name), emptyAsNull(s.Kind), emptyAsNull(s.Workflow), emptyAsNull(s.Task), start, end, emptyAsNull(s.Status), emptyAsNull(s.Model),
		orNull(s.Input), orNull(s.Output), orNull(s.SystemPrompt), orNull(s.Context), orNull(s.Expected),
		orNull(s.PromptTokens), orNull(s.CompletionTokens), emptyAsNull(s.Attributes), latency, total)
}

func emptyAsNull(text string) driver.Value {
	if text == "" {
		return nil
	}
	return text
}

func orNull[T string | int64 | float64](value *T) driver.Value {
	if value == nil {
		return nil
	}
	return *value
}

// digest tells a span that is sent again from one that has changed.
func digest(values []driver.Value) int64 {
	var sum uint64
	for _, value := range values {
		var part uint64
		switch value := value.(type) {
		case string:
			part = xxhash.Sum64String(value)
		case int64:
			part = uint64(value) + 1
		case float64:
			part = math.Float64bits(value) + 1
		case time.Time:
			part = uint64(value.UnixMicro())
		}
		sum = (sum^sum>>29)*0x9e3779b97f4a7c15 + part
	}
	return int64(sum >> 1)
}
