package compile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

// surveyedSpans is about how many of the newest spans a survey reads in full.
const surveyedSpans = 5000

// Survey is what an agent's source holds.
type Survey struct {
	Spans int64      `json:"spans"`
	First *time.Time `json:"first"`
	Last  *time.Time `json:"last"`
	// Surveyed is how many of the newest spans, from Since on, the rest describes.
	Surveyed      int64     `json:"surveyed"`
	Since         time.Time `json:"-"`
	Traces        int64     `json:"-"`
	Conversations int64     `json:"-"`
	ModelCalls    int64     `json:"-"`
	// Filled is the share of spans that have each field.
	Filled map[string]float64 `json:"filled"`
}

// Fields lists those that some span has.
func (s *Survey) Fields() []string {
	return slices.DeleteFunc(slices.Clone(trace.SpanFields), func(field string) bool { return s.Filled[field] == 0 })
}

// Scopes lists those in which a monitor would find units.
func (s *Survey) Scopes() []string {
	needs := map[string]string{monitors.ScopeTask: "task", monitors.ScopeWorkflow: "workflow", monitors.ScopeConversation: "conversation_id"}
	return slices.DeleteFunc(slices.Clone(monitors.Scopes), func(scope string) bool {
		return s.Spans == 0 || needs[scope] != "" && s.Filled[needs[scope]] == 0
	})
}

// Survey counts a bound source's spans, and how often the newest have each of a span's fields and the further ones.
func (s *Source) Survey(ctx context.Context, conn Connection, further ...string) (*Survey, error) {
	survey := &Survey{Filled: map[string]float64{}}
	err := s.aroundBadRows(ctx, conn, []string{"start_time"}, nil, func() error {
		query := s.render("survey extent", s.Select([]string{"start_time"}, nil))
		if err := ScanRow(ctx, conn, query, &survey.Spans, &survey.First, &survey.Last); err != nil {
			return fmt.Errorf("%s: %w", s.Mapping("start_time"), err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if survey.Spans == 0 {
		return survey, nil
	}
	*survey.First = survey.First.UTC()
	*survey.Last = survey.Last.UTC()
	survey.Since = *survey.First
	if survey.Spans > surveyedSpans {
		if err := ScanRow(ctx, conn, s.render("survey start", struct {
			Spans string
			Limit int
		}{s.Select([]string{"start_time"}, nil), surveyedSpans}), &survey.Since); err != nil {
			return nil, err
		}
	}
	fields := trace.SpanFields
	if s.HasAttributePaths() {
		fields = distinct(fields, further)
	}
	counts := make([]int64, len(fields))
	values := []any{&survey.Surveyed, &survey.Traces, &survey.Conversations, &survey.ModelCalls}
	query := struct {
		Spans  string
		Fields []string
	}{}
	for i, field := range fields {
		values = append(values, &counts[i])
		query.Fields = append(query.Fields, Column(field))
	}
	err = s.aroundBadRows(ctx, conn, fields, widened(survey.Range(), longestCall, longestCall), func() error {
		query.Spans = s.Select(fields, survey.Range())
		return ScanRow(ctx, conn, s.render("survey fields", query), values...)
	})
	if errors.Is(err, errTooManyValues) {
		return nil, err
	}
	if err != nil {
		return nil, s.blameField(ctx, conn, survey.Range(), err)
	}
	for i, field := range fields {
		survey.Filled[field] = float64(counts[i]) / float64(max(1, survey.Surveyed))
	}
	return survey, nil
}

// Range holds the spans that were surveyed.
func (s *Survey) Range() []bucket.Range {
	return []bucket.Range{{Start: s.Since, End: s.Last.Add(time.Second)}}
}

func (s *Source) blameField(ctx context.Context, conn Connection, ranges []bucket.Range, cause error) error {
	for _, field := range slices.Sorted(maps.Keys(s.Agent.Columns)) {
		if err := ScanRow(ctx, conn, fmt.Sprintf("select count(%s) from (%s) s", field, s.Select([]string{field}, ranges)), new(int64)); err != nil {
			return fmt.Errorf("%s: %w", s.Mapping(field), err)
		}
	}
	return cause
}

// Place is the source as a FROM clause names it.
func (s *Source) Place() string { return s.from }

// TimeKey is the SQL that every statement limits the source's times by, and
// whether a warehouse can look that up in an index or skip blocks by it.
func (s *Source) TimeKey() (key string, seekable bool) {
	start, _ := s.unguarded("start_time")
	return start.SQL, start.Type == dialects.Timestamp || start.Type == dialects.Integer
}

// Glimpse returns the source's columns and a few of its rows, as text, whether or not it can be bound.
func (s *Source) Glimpse(ctx context.Context, conn Connection) ([]dialects.Column, [][]*string, error) {
	columns, err := conn.Describe(ctx, s.render("describe source", sourceSelect{From: s.from}))
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read %s: %w", s.from, err)
	}
	query := sourceSelect{From: s.from}
	for _, column := range columns {
		found := value{s.dialect.Ident(column.Name), column.Type}
		if column.Type == dialects.Other { // a struct or a map reads as JSON
			found = value{s.json(found), dialects.JSON}
		}
		query.Columns = append(query.Columns, s.text(found))
	}
	var glimpsed [][]*string
	err = conn.Each(ctx, s.render("survey rows", query), func(rows *sqlx.Rows) error {
		row := make([]*string, len(columns))
		values := make([]any, len(columns))
		for i := range row {
			values[i] = &row[i]
		}
		glimpsed = append(glimpsed, row)
		return rows.Scan(values...)
	})
	return columns, glimpsed, err
}
