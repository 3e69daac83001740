package compile

import (
	"context"
	"fmt"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/trace"
)

// Unreadable describes each mapping whose text, in some ranges, is not the number or the JSON
// that its field needs. Such text is NULL with no failure, so no run comes to know of it.
func (s *Source) Unreadable(ctx context.Context, conn Connection, ranges []bucket.Range) ([]string, error) {
	needs := map[dialects.Type]string{dialects.Integer: "a number", dialects.Float: "a number", dialects.JSON: "JSON"}
	query := sourceSelect{From: s.from, Conditions: s.conditions(ranges)}
	var fields []string
	for _, field := range trace.SpanFields {
		found, ok := s.raw(field)
		if !ok || needs[fieldType(field)] == "" || !s.canFail(field) {
			continue
		}
		fields = append(fields, field)
		query.Columns = append(query.Columns, fmt.Sprintf("count(case when %s <> '' and (%s) is null then 1 end)", s.text(found), s.convert(field, found)))
	}
	if len(fields) == 0 {
		return nil, nil
	}
	counts := make([]int64, len(fields))
	var targets scanTargets
	for i := range counts {
		targets = append(targets, &counts[i])
	}
	if err := ScanRow(ctx, conn, s.render("source", query), targets...); err != nil {
		return nil, err
	}
	var described []string
	for i, field := range fields {
		if counts[i] > 0 {
			described = append(described, fmt.Sprintf("%s is not %s in %s, and is read as NULL there", s.Mapping(field), needs[fieldType(field)], prose.Count(counts[i], "row")))
		}
	}
	return described, nil
}
