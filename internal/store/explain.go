package store

import (
	"context"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

// Comparison chooses the scored units of an alert's buckets, and of a baseline that starts at Since.
type Comparison struct {
	Alert  results.Alert
	Since  time.Time
	During bucket.Range
	// Limit is the most units from each of the two periods.
	Limit int
}

// ComparedUnit is a scored unit, and its part in the alert's metric.
type ComparedUnit struct {
	InAlert bool         `db:"in_alert"`
	UnitID  string       `db:"unit_id"`
	TraceID results.Text `db:"trace_id"`
	Segment string       `db:"segment"`
	Weight  float64      `db:"weight"`
	Outcome float64      `db:"outcome"`
}

// ComparedUnits lists the same units, in the same order, on every warehouse.
func (s *Store) ComparedUnits(ctx context.Context, c Comparison) ([]ComparedUnit, error) {
	return selectAll[ComparedUnit](ctx, s, "compared units", c)
}

// idsInSource looks ids up in SQL over an agent's source.
type idsInSource struct {
	Source string
	IDs    []string
}

// ConversationTrace is a turn of a conversation.
type ConversationTrace struct {
	ConversationID string `db:"conversation_id"`
	TraceID        string `db:"trace_id"`
}

// ConversationTraces finds conversations' turns in a source that selects those two fields.
func (s *Store) ConversationTraces(ctx context.Context, source string, ids []string) ([]ConversationTrace, error) {
	return selectAll[ConversationTrace](ctx, s, "conversation traces", idsInSource{source, ids})
}

// ComparedFields are the fields that the source of EachComparedSpan must select.
var ComparedFields = []string{"trace_id", "span_id", "kind", "name", "status", "model", "workflow", "task", "system_prompt", "attributes"}

// ComparedSpan is a span in the trace of a ComparedUnit.
type ComparedSpan struct {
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

// longestList of ids keeps a statement well within what every warehouse takes.
const longestList = 10_000

// EachComparedSpan streams the spans of some traces, in no order.
func (s *Store) EachComparedSpan(ctx context.Context, source string, traceIDs []string, read func(*ComparedSpan)) error {
	var span ComparedSpan
	for ids := range slices.Chunk(traceIDs, longestList) {
		statement, err := s.templates.Render("compared spans", idsInSource{source, ids})
		if err != nil {
			return err
		}
		err = s.Each(ctx, statement, func(rows *sqlx.Rows) error {
			err := rows.StructScan(&span)
			if err == nil {
				read(&span)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
