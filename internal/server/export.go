package server

import (
	"cmp"
	"mime"
	"net/http"
	"strconv"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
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
		s.Monitor, s.Evaluator, stamp(s.BucketStart), id(s.UnitID), s.Version, masker.Mask(s.Segment), stamp(s.UnitTime),
		id(string(s.TraceID)), id(string(s.SpanID)), id(string(s.ConversationID)), s.Status, cell(s.Value, exact), cell(s.Score, exact),
		cell(s.Passed, strconv.FormatBool), string(s.Label), exact(s.Weight), masker.Mask(string(s.Reasoning)),
		cell(s.Input, masker.Mask), cell(s.Output, masker.Mask), string(s.Model), cell(s.CostUSD, exact),
	}
}

func cell[Value any](value *Value, format func(Value) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}

func (s *server) exportScores(r *request) error {
	q := r.query()
	m, err := r.requiredMonitor(q)
	if err != nil {
		return err
	}
	search := q.scoreSearch(m)
	if err := q.err(); err != nil {
		return err
	}
	// The headers wait for the first row, so that a query that fails is still an error and not an empty file.
	var rows *spreadsheet.Writer
	begin := func() error {
		r.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": m.Name + "-scores.csv"}))
		_ = r.send(http.StatusOK, "text/csv; charset=utf-8", []byte(spreadsheet.ByteOrderMark))
		rows = spreadsheet.NewWriter(r.w)
		return rows.Write(exportHeader)
	}
	err = s.Scheduler.With(r.Context(), func(session *service.Session) error {
		if err := search.settle(r.Context(), session); err != nil {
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
