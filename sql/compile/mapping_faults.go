package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

// A source is read with no guard until a statement fails. The values that a mapping fails on are then
// found as those of a monitor's SQL are, and the source's later statements read them as NULL.

// Faults lists the mappings that have been found to fail on some rows.
func (s *Source) Faults() []*Fault {
	var faults []*Fault
	for _, field := range slices.Sorted(maps.Keys(s.faults)) {
		faults = append(faults, s.faults[field])
	}
	return faults
}

// AroundBadRows calls send, which writes and sends statements over the batch. If a mapping fails
// on some rows, it calls send again with that mapping kept from them.
func (b *Batch) AroundBadRows(ctx context.Context, conn Connection, send func() error) error {
	q := b.query
	// No statement reads further than a retriever before the earliest turn of a conversation.
	margin := q.Margin() + 2*monitors.LongestTrace + longestCall
	return q.source.aroundBadRows(ctx, conn, q.readFields(), widened(b.Buckets, margin, margin), send)
}

// readFields are all the fields of a span that the query's statements read.
func (q *Query) readFields() []string {
	return distinct([]string{"start_time", "span_id"}, q.spanFields(distinct(q.watchedFields(), q.shownFields())))
}

// aroundBadRows is for statements that read some fields of the spans in some ranges, or of all time if there are none.
func (s *Source) aroundBadRows(ctx context.Context, conn Connection, fields []string, ranges []bucket.Range, send func() error) error {
	searches := [][]bucket.Range{ranges}
	if len(ranges) > 0 {
		// A planner may compute a field that it joins or filters by before it looks at the row's time.
		searches = append(searches, nil)
	}
	err := send()
	for _, within := range searches {
		if !errors.Is(err, dialects.ErrBadValue) {
			return err
		}
		before := s.Select(fields, nil)
		mappingErr := s.avoidFaults(ctx, conn, fields, within)
		if s.Select(fields, nil) != before {
			err = send()
		}
		if err != nil && mappingErr != nil {
			return mappingErr
		}
	}
	return err
}

// avoidFaults guards each mapping that the fields come from. It returns the first failure of one that cannot be guarded.
func (s *Source) avoidFaults(ctx context.Context, conn Connection, fields []string, ranges []bucket.Range) error {
	// Every row is chosen by these two, so nothing else can be tried until they work.
	identity := []string{"start_time", "span_id"}
	for _, field := range identity {
		if err := s.avoidFault(ctx, conn, field, ranges); err != nil {
			return err
		}
	}
	read := s.Select(fields, nil)
	var first error
	for _, field := range trace.SpanFields {
		found, ok := s.unguarded(field)
		if ok && !slices.Contains(identity, field) && strings.Contains(read, found.SQL) {
			first = cmp.Or(first, s.avoidFault(ctx, conn, field, ranges))
		}
	}
	return first
}

func (s *Source) avoidFault(ctx context.Context, conn Connection, field string, ranges []bucket.Range) error {
	if !s.canFail(field) {
		return nil
	}
	search := &mappingSearch{source: s, conn: conn, field: field, ranges: ranges}
	cause := search.try(ctx, nil)
	if !errors.Is(cause, dialects.ErrBadValue) {
		return cause
	}
	known := s.faults[field] != nil
	if !known {
		s.faults[field] = s.newFault(field, cause)
	}
	err := search.run(ctx)
	if err != nil && !known {
		delete(s.faults, field)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errNoValueWorks):
		return fmt.Errorf("%s: %w", s.Mapping(field), cause)
	case errors.Is(err, errTooManyValues):
		return fmt.Errorf("%s fails on %w; have it give NULL for them: %s", s.Mapping(field), err, reasonOf(cause))
	}
	return fmt.Errorf("%s: %w", s.Mapping(field), err)
}

// canFail is false for a field that is a plain column of the right type. Trying
// a start time reads the whole source, which the statements on such a column never do.
func (s *Source) canFail(field string) bool {
	found, ok := s.unguarded(field)
	if !ok || s.columns == nil {
		return false
	}
	isColumn := len(monitors.Tokenize(strings.Trim(found.SQL, "()"), s.dialect.Name())) == 1
	isCount := monitors.IsTimeField(field) && found.Type == dialects.Integer
	return !isColumn || found.Type != fieldType(field) && !isCount
}

func (s *Source) newFault(field string, cause error) *Fault {
	role := FieldRole
	if field == "start_time" || field == "span_id" {
		role = IdentityRole
	}
	return &Fault{Expression: s.Mapping(field), Role: role, Reason: reasonOf(cause), dialect: s.dialect, key: s.mappingKey(field)}
}

// mappingKey is SQL for a hash of the source's columns that a field is read from.
func (s *Source) mappingKey(field string) string {
	found, _ := s.unguarded(field)
	var columns []string
	for _, token := range monitors.Tokenize(found.SQL, s.dialect.Name()) {
		column, ok := s.column(token.Name)
		if ok && token.Kind == monitors.Word {
			columns = append(columns, cast(s.dialect, column.SQL, dialects.Text)) // Postgres cannot hash every type
		}
	}
	return keyOf(s.dialect, columns)
}

// mappingSearch looks for the bad values of one field's mapping.
type mappingSearch struct {
	source *Source
	conn   Connection
	field  string
	ranges []bucket.Range
	tries  int
	// works is true once the mapping has given a value.
	works bool
}

var errNoValueWorks = errors.New("no value works")

func (m *mappingSearch) run(ctx context.Context) error {
	// Text that is no clear time is NULL once the field has a fault, which may leave nothing to search for.
	err := m.try(ctx, nil)
	if errors.Is(err, dialects.ErrBadValue) {
		err = m.search(ctx)
	}
	if err != nil || m.works {
		return err
	}
	return m.tryOtherTimes(ctx)
}

func (m *mappingSearch) search(ctx context.Context) error {
	keys, err := m.keys(ctx, maxValues+1)
	if err != nil {
		return err
	}
	if len(keys) > maxValues {
		return errTooManyValues
	}
	fault := m.source.faults[m.field]
	return halve(keys, func(keys []string) error {
		if m.tries == maxValueTries {
			return errTooManyValues
		}
		m.tries++
		return m.try(ctx, keys)
	}, func(bad badValue) error {
		fault.values = append(fault.values, bad)
		if !m.works && len(fault.values) > maxBadValues {
			return errNoValueWorks
		}
		return nil
	})
}

// tryOtherTimes tells a bad row that is alone in its hours from a mapping that is wrong for every row.
func (m *mappingSearch) tryOtherTimes(ctx context.Context) error {
	m.ranges = nil
	keys, err := m.keys(ctx, maxBadValues)
	if err != nil {
		return err
	}
	for _, key := range keys {
		err := m.try(ctx, []string{key})
		if m.works || err != nil && !errors.Is(err, dialects.ErrBadValue) {
			return err
		}
	}
	return errNoValueWorks
}

// keys lists some values that are not known to be bad.
func (m *mappingSearch) keys(ctx context.Context, limit int) ([]string, error) {
	fault := m.source.faults[m.field]
	return listKeys(ctx, m.conn, m.source.render("list mapped values", struct {
		Rows   sourceSelect
		Chosen string
		Limit  int
	}{m.rows(as(fault.key, "value_key")), fault.chosen("value_key", nil), limit}))
}

// try reads the field from the rows that have one of some sorted keys, or from all if there are none.
func (m *mappingSearch) try(ctx context.Context, keys []string) error {
	s := m.source
	found, _ := s.raw(m.field)
	read := s.convert(m.field, found)
	if len(keys) > 0 {
		fault := s.faults[m.field]
		read = fmt.Sprintf("case when %s then %s end", fault.chosen(fault.key, keys), read)
	}
	var notNull int64
	err := ScanRow(ctx, m.conn, s.render("source", m.rows("count("+read+")")), &notNull)
	if notNull > 0 {
		m.works = true
	}
	return err
}

// rows selects from those that the field is read from.
func (m *mappingSearch) rows(column string) sourceSelect {
	s := m.source
	query := sourceSelect{From: s.from, Columns: []string{column}}
	switch m.field {
	case "start_time":
		query.Conditions = []string{"true"}
	case "span_id":
		query.Conditions = s.timeConditions(m.ranges)
	default:
		query.Conditions = s.conditions(m.ranges)
	}
	return query
}
