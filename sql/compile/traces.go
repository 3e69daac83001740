package compile

import "github.com/assay/assay/internal/bucket"

// traceRequest is a query for the spans of some traces or conversations.
type traceRequest struct {
	Source string
	IDs    []string
}

// ConversationTraces is a query for the conversation_id and trace_id of the turns of some conversations.
func (s *Source) ConversationTraces(ids []string, ranges []bucket.Range) string {
	return s.render("conversation traces", traceRequest{s.Select([]string{"trace_id", "conversation_id"}, ranges), ids})
}

// SpanSummaries is a query for the short fields of every span of some traces.
func (s *Source) SpanSummaries(traceIDs []string, ranges []bucket.Range) string {
	fields := []string{"trace_id", "span_id", "kind", "name", "status", "model", "workflow", "task", "system_prompt", "attributes"}
	return s.render("span summaries", traceRequest{s.Select(fields, ranges), traceIDs})
}
