package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/monitors"
)

// Blame finds the expression that made one of the batch's statements fail, by
// trying each alone. It returns cause as it is if all of them work.
func (b *Batch) Blame(ctx context.Context, conn Connection, cause error) error {
	if !canBlame(ctx, conn, cause) {
		return cause
	}
	return cmp.Or(b.blameMapping(ctx, conn), b.blameMonitor(ctx, conn, cause), cause)
}

// blameMappingOr returns cause unless a mapping of the source fails.
func (b *Batch) blameMappingOr(ctx context.Context, conn Connection, cause error) error {
	if !canBlame(ctx, conn, cause) {
		return cause
	}
	return cmp.Or(b.blameMapping(ctx, conn), cause)
}

// canBlame is false if every try would fail, so that the first expression would get the blame,
// or if a search has already named the expression.
func canBlame(ctx context.Context, conn Connection, cause error) bool {
	return !errors.Is(cause, dialects.ErrStalled) && !errors.Is(cause, errTooManyValues) && try(ctx, conn, "select 1") == nil
}

func try(ctx context.Context, conn Connection, query string) error {
	return conn.Each(ctx, query, func(*sqlx.Rows) error { return nil })
}

func (b *Batch) blameMapping(ctx context.Context, conn Connection) error {
	q := b.query
	for _, field := range q.readFields() {
		query := fmt.Sprintf("select count(%s) from (%s) s", Column(field), q.source.Select([]string{field}, b.Buckets))
		if err := try(ctx, conn, query); err != nil {
			return fmt.Errorf("%s: %w", q.source.Mapping(field), err)
		}
	}
	return nil
}

func (b *Batch) blameMonitor(ctx context.Context, conn Connection, cause error) error {
	q := b.query
	for _, suspect := range q.suspects() {
		alone, err := New(q.source, &suspect.monitor, nil)
		if err != nil {
			return err
		}
		for _, c := range alone.Checks {
			c.Numeric = suspect.numeric
		}
		err = try(ctx, conn, q.source.render("try units", alone.Batch(b.Buckets).unitsView()))
		// A bad value elsewhere must not take the blame for, say, a misspelt column.
		if err != nil && errors.Is(err, dialects.ErrBadValue) == errors.Is(cause, dialects.ErrBadValue) {
			return fmt.Errorf("%s: %w", suspect.description, err)
		}
	}
	return nil
}

// suspect is a monitor cut down to one expression, and the filters that guard it.
type suspect struct {
	description string
	monitor     monitors.Monitor
	numeric     bool
}

func (q *Query) suspects() []suspect {
	m := q.monitor
	bare := *m
	bare.Segments = nil
	bare.Checks = nil
	var suspects []suspect
	for i := range m.Filters {
		s := suspect{description: q.describeFilter(i), monitor: bare}
		s.monitor.Filters = m.Filters[:i+1]
		suspects = append(suspects, s)
	}
	for i := range m.Segments {
		s := suspect{description: q.describeSegment(i), monitor: bare}
		s.monitor.Segments = m.Segments[i : i+1]
		suspects = append(suspects, s)
	}
	for _, c := range q.Checks {
		s := suspect{q.describeCheck(c), bare, c.Numeric}
		s.monitor.Checks = []monitors.Check{*c.Check}
		s.monitor.Checks[0].On = "all"
		suspects = append(suspects, s)
	}
	return suspects
}

func (q *Query) describeFilter(index int) string {
	filter := q.monitor.Filters[index]
	return fmt.Sprintf("filters[%d] (%s%s)", index, filter.Field, filter.SQL.For(q.source.dialect.Name()))
}

func (q *Query) describeSegment(index int) string {
	segment := q.monitor.Segments[index]
	return fmt.Sprintf("segments[%d] (%s%s)", index, segment.Field, segment.SQL.For(q.source.dialect.Name()))
}

func (q *Query) describeCheck(c *Check) string {
	index := slices.IndexFunc(q.monitor.Checks, func(other monitors.Check) bool { return other.Name == c.Name })
	return fmt.Sprintf("check[%d] %q (%s%s)", index, c.Name, c.Field, c.Check.SQL.For(q.source.dialect.Name()))
}
