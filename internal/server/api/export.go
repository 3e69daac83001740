package api

import (
	"cmp"
	"mime"
	"net/http"
	"strconv"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/spreadsheet"
)

var exportHeader = []string{
	"monitor", "evaluator", "bucket_start", "unit_id", "version", "segment", "unit_time", "trace_id", "span_id", "conversation_id",
	"status", "value", "score", "passed", "label", "weight", "reasoning", "input", "output", "model", "cost_usd",
}

// exportRow masks again, since a score may be older than what its monitor now redacts.
func exportRow(s *results.Score, masker *judge.Masker) []string {
	id := masker.MaskID
	return []string{
		s.Monitor, s.Evaluator, web.Stamp(s.BucketStart), id(s.UnitID), s.Version, masker.Mask(s.Segment), web.Stamp(s.UnitTime),
		id(string(s.TraceID)), id(string(s.SpanID)), id(string(s.ConversationID)), s.Status, cell(s.Value, web.Exact), cell(s.Score, web.Exact),
		cell(s.Passed, strconv.FormatBool), string(s.Label), web.Exact(s.Weight), masker.Mask(string(s.Reasoning)),
		cell(s.Input, masker.Mask), cell(s.Output, masker.Mask), string(s.Model), cell(s.CostUSD, web.Exact),
	}
}

func cell[Value any](value *Value, format func(Value) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}

func exportScores(r *web.Request) error {
	q := r.Query()
	m, err := r.RequiredMonitor(q)
	if err != nil {
		return err
	}
	search := q.ScoreSearch(m)
	if err := q.Err(); err != nil {
		return err
	}
	// The headers wait for the first row, so that a query that fails is still an error and not an empty file.
	var rows *spreadsheet.Writer
	begin := func() error {
		r.Writer.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": m.Name + "-scores.csv"}))
		_ = r.Send(http.StatusOK, "text/csv; charset=utf-8", []byte(spreadsheet.ByteOrderMark))
		rows = spreadsheet.NewWriter(r.Writer)
		return rows.Write(exportHeader)
	}
	err = r.Scheduler.With(r.Context(), func(session *service.Session) error {
		if err := search.Settle(r.Context(), session); err != nil {
			return err
		}
		return session.EachScore(r.Context(), search.Filter, func(score *results.Score) error {
			if rows == nil {
				_ = begin() // the next write fails too
			}
			return rows.Write(exportRow(score, m.Masker))
		})
	})
	if rows == nil {
		if err != nil {
			return err
		}
		err = begin()
	}
	if cmp.Or(err, rows.Flush()) != nil {
		panic(http.ErrAbortHandler) // a broken connection is the only way left to say that the file is not whole
	}
	return nil
}
