package compile

import (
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
	if errors.Is(cause, dialects.ErrStalled) {
		return cause // each try would wait as long, and the first expression would get the blame
	}
	q := b.query
	try := func(query string) error { return conn.Each(ctx, query, func(*sqlx.Rows) error { return nil }) }
	if reachable := try("select 1") == nil; !reachable {
		return cause
	}
	for _, field := range distinct([]string{"start_time", "span_id"}, q.spanFields(distinct(q.watchedFields(), q.shownFields()))) {
		if err := try(fmt.Sprintf("select count(%s) from (%s) s", Column(field), q.source.Select([]string{field}, b.Buckets))); err != nil {
			return fmt.Errorf("%s: %w", q.source.Mapping(field), err)
		}
	}
	for _, suspect := range q.suspects() {
		alone, err := New(q.source, &suspect.monitor, nil)
		if err != nil {
			return err
		}
		for _, c := range alone.Checks {
			c.Numeric = suspect.numeric
		}
		if err := try(q.source.render("try units", alone.Batch(b.Buckets).unitsView())); err != nil {
			return fmt.Errorf("%s: %w", suspect.description, err)
		}
	}
	return cause
}

// suspect is a monitor cut down to one expression, and the filters that guard it.
type suspect struct {
	description string
	monitor     monitors.Monitor
	numeric     bool
}

func (q *Query) suspects() []suspect {
	m, dialect := q.monitor, q.source.dialect.Name()
	bare := *m
	bare.Segments, bare.Checks = nil, nil
	var suspects []suspect
	for i, filter := range m.Filters {
		s := suspect{description: fmt.Sprintf("filters[%d] (%s%s)", i, filter.Field, filter.SQL.For(dialect)), monitor: bare}
		s.monitor.Filters = m.Filters[:i+1]
		suspects = append(suspects, s)
	}
	for i, segment := range m.Segments {
		s := suspect{description: fmt.Sprintf("segments[%d] (%s%s)", i, segment.Field, segment.SQL.For(dialect)), monitor: bare}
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

func (q *Query) describeCheck(c *Check) string {
	index := slices.IndexFunc(q.monitor.Checks, func(other monitors.Check) bool { return other.Name == c.Name })
	return fmt.Sprintf("check[%d] %q (%s%s)", index, c.Name, c.Field, c.Check.SQL.For(q.source.dialect.Name()))
}
