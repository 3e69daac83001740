package compile

import (
	"context"
	"fmt"
	"regexp/syntax"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/trace"
)

// status is trace.StatusOf in SQL. It is NULL for a value that is neither ok nor error.
func (s *Source) status(found value) string {
	d := s.dialect
	word := "lower(" + s.statusCode(found) + ")"
	// The words are tried first, since most rows have one and a pattern costs more.
	var byWord, byPattern strings.Builder
	for _, spelling := range trace.StatusSpellings {
		status := d.String(spelling.Status)
		fmt.Fprintf(&byWord, " when %s in ('%s') then %s", word, strings.Join(spelling.Words, "', '"), status)
		fmt.Fprintf(&byPattern, " when %s then %s", d.Matches(word, mustParsePattern(spelling.Pattern())), status)
	}
	return "case" + byWord.String() + byPattern.String() + " end"
}

// statusCode is a status as text, or the code of one that is an object.
func (s *Source) statusCode(found value) string {
	text := s.text(found)
	if found.Type == dialects.Integer || found.Type == dialects.Float || found.Type == dialects.Boolean {
		return text
	}
	var codes []string
	for _, key := range trace.StatusCodeKeys {
		codes = append(codes, s.dialect.JSONText(s.json(found), []string{key}))
	}
	return fmt.Sprintf("case when left(%[1]s, 1) = '{' then coalesce(%[2]s, '%[3]s') else %[1]s end", text, strings.Join(codes, ", "), trace.StatusOK)
}

// mustParsePattern is for the patterns that are part of Assay.
func mustParsePattern(pattern string) *syntax.Regexp {
	parsed, err := dialects.ParsePattern(pattern)
	if err != nil {
		panic(err)
	}
	return parsed
}

// UnknownStatuses lists the commonest values in some ranges that are neither ok nor error.
func (s *Source) UnknownStatuses(ctx context.Context, conn Connection, ranges []bucket.Range) ([]string, error) {
	found, ok := s.raw("status")
	if !ok || s.Agent.Loaded() && s.Agent.Columns["status"] == nil {
		return nil, nil
	}
	spans := sourceSelect{
		From:       s.from,
		Columns:    []string{as(s.statusCode(found), "spelled"), as(s.status(found), "status")},
		Conditions: s.conditions(ranges),
	}
	var unknown []string
	err := conn.Each(ctx, s.render("unknown statuses", spans), func(rows *sqlx.Rows) error {
		unknown = append(unknown, "")
		return rows.Scan(&unknown[len(unknown)-1])
	})
	return unknown, err
}
