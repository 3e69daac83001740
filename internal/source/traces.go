package source

import (
	"context"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

// longestList of ids keeps a statement well within what every engine takes.
const longestList = 10_000

// ConversationTraces gives the ids of the turns of some conversations, by conversation.
func (s *Spans) ConversationTraces(ctx context.Context, ids []string, within []bucket.Range) (map[string][]string, error) {
	traces := map[string][]string{}
	err := s.Conn.Each(ctx, s.Source.ConversationTraces(ids, within), func(rows *sqlx.Rows) error {
		var conversationID, traceID string
		err := rows.Scan(&conversationID, &traceID)
		traces[conversationID] = append(traces[conversationID], traceID)
		return err
	})
	return traces, err
}

// SpanSummary is the short fields of a span.
type SpanSummary struct {
	TraceID  string       `db:"trace_id"`
	SpanID   results.Text `db:"span_id"`
	Kind     results.Text `db:"kind"`
	Name     results.Text `db:"name"`
	Status   results.Text `db:"status"`
	Model    results.Text `db:"model"`
	Workflow results.Text `db:"workflow"`
	Task     results.Text `db:"task"`
	// SystemPrompt is the start of the prompt's MD5.
	SystemPrompt results.Text `db:"system_prompt"`
	Attributes   results.Text `db:"attributes"`
}

// EachSummary streams the spans of some traces, in no order.
func (s *Spans) EachSummary(ctx context.Context, traceIDs []string, within []bucket.Range, use func(*SpanSummary)) error {
	var span SpanSummary
	for ids := range slices.Chunk(traceIDs, longestList) {
		err := s.Conn.Each(ctx, s.SpanSummaries(ids, within), func(rows *sqlx.Rows) error {
			err := rows.StructScan(&span)
			if err == nil {
				use(&span)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
