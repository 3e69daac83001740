package compile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/monitors"
)

// Not every warehouse can catch an error in one row. So once a scan has failed, the values that an
// expression fails on are found by halving: first the buckets, and then a bucket's distinct values.

// A bucket is given up when the search would pass one of these.
const (
	// maxBadValues is how many bad values are found in one bucket, besides those already known.
	maxBadValues = 10
	// maxValueTries is how many statements try one expression on values, in all of a batch.
	maxValueTries = 500
	// maxValues is how many distinct values of a bucket are listed.
	maxValues = 2_000_000
)

// AvoidFaults finds the values on which the monitor's own SQL fails, and changes the batch so that its
// statements compute each expression only where it works. It fails for an expression that no value is to blame for.
func (b *Batch) AvoidFaults(ctx context.Context, conn Connection) ([]*Fault, error) {
	q := b.query
	// Each expression is tried on the rows that the filters before it let through, so those are added first.
	mended := *q
	mended.spanFilters = builtIn(q.spanFilters)
	mended.unitFilters = builtIn(q.unitFilters)
	finder := &faultFinder{batch: b, query: &mended, conn: conn}

	for _, t := range written(q.spanFilters) {
		filter, err := finder.mendFilter(ctx, t, true)
		if err != nil {
			return nil, err
		}
		mended.spanFilters = append(mended.spanFilters, filter)
	}
	for _, t := range written(q.unitFilters) {
		filter, err := finder.mendFilter(ctx, t, false)
		if err != nil {
			return nil, err
		}
		mended.unitFilters = append(mended.unitFilters, filter)
	}
	mended.segments = slices.Clone(q.segments)
	for i := range mended.segments {
		if err := finder.mendSegment(ctx, &mended.segments[i]); err != nil {
			return nil, err
		}
	}
	mended.Checks = nil
	for _, c := range q.Checks {
		check := *c
		if err := finder.mendCheck(ctx, &check); err != nil {
			return nil, err
		}
		mended.Checks = append(mended.Checks, &check)
	}
	b.query = &mended
	return finder.faults, nil
}

type faultFinder struct {
	batch  *Batch
	query  *Query
	conn   Connection
	faults []*Fault
}

func (f *faultFinder) mendFilter(ctx context.Context, t term, onSpans bool) (term, error) {
	t.SQL = "case when " + t.SQL + " then true else false end"
	fault, err := f.find(ctx, t, FilterRole, onSpans)
	if fault != nil {
		t.SQL = fault.guard(t.SQL, "false")
	}
	return t, err
}

func (f *faultFinder) mendSegment(ctx context.Context, s *segment) error {
	fault, err := f.find(ctx, s.term, SegmentRole, false)
	if fault != nil {
		s.SQL = fault.guard(s.SQL, fault.dialect.String(ErrorValue))
	}
	return err
}

func (f *faultFinder) mendCheck(ctx context.Context, c *Check) error {
	value := c.term
	value.SQL = c.SQL()
	fault, err := f.find(ctx, value, CheckRole, false)
	if fault != nil {
		fault.Check = c.Name
		c.fault = fault
		c.term.SQL = fault.guard(c.term.SQL, "null")
	}
	return err
}

// find returns nil for a term that works on every row, as one that Assay wrote does.
func (f *faultFinder) find(ctx context.Context, t term, role Role, onSpans bool) (*Fault, error) {
	if !isWritten(t) {
		return nil, nil
	}
	d := f.query.source.dialect
	fault := &Fault{Expression: t.description, Role: role, Everywhere: true, dialect: d, key: valueKey(d, t.fields)}
	search := &valueSearch{faultFinder: f, fault: fault, term: t, onSpans: onSpans}
	if err := search.run(ctx); err != nil {
		return nil, f.batch.blameMappingOr(ctx, f.conn, fmt.Errorf("%s: %w", t.description, err))
	}
	if fault.Reason == "" {
		return nil, nil
	}
	f.faults = append(f.faults, fault)
	return fault, nil
}

func valueKey(d dialects.Dialect, fields []string) string {
	var columns []string
	for _, field := range fields {
		columns = append(columns, Column(field))
	}
	return keyOf(d, columns)
}

// valueSearch looks for the bad values of one term.
type valueSearch struct {
	*faultFinder
	fault *Fault
	term  term
	// onSpans is true for a filter on the spans of a group.
	onSpans    bool
	valueTries int
}

func (s *valueSearch) run(ctx context.Context) error {
	buckets := s.batch.Buckets
	err := s.try(ctx, buckets, nil)
	if !errors.Is(err, dialects.ErrBadValue) {
		return err
	}
	s.fault.Reason = reasonOf(err)
	// What fails even when it is tried on no row is not the fault of any value.
	if err := s.try(ctx, buckets, []string{"no key"}); err != nil {
		return err
	}
	return s.searchBuckets(ctx, buckets)
}

// searchBuckets takes buckets in which the term fails, newest first.
func (s *valueSearch) searchBuckets(ctx context.Context, buckets []bucket.Range) error {
	if len(buckets) == 1 {
		err := s.searchBucket(ctx, buckets)
		if errors.Is(err, errTooManyValues) {
			s.fault.givenUp = append(s.fault.givenUp, buckets[0])
			return nil
		}
		return err
	}
	middle := len(buckets) / 2
	for _, half := range [][]bucket.Range{buckets[middle:], buckets[:middle]} {
		err := s.try(ctx, half, nil)
		if errors.Is(err, dialects.ErrBadValue) {
			err = s.searchBuckets(ctx, half)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *valueSearch) searchBucket(ctx context.Context, one []bucket.Range) error {
	if s.valueTries >= maxValueTries {
		return errTooManyValues
	}
	keys, err := listKeys(ctx, s.conn, s.query.source.render("list values", s.trial(one, nil)))
	if err != nil {
		return err
	}
	if len(keys) > maxValues {
		return errTooManyValues
	}
	limit := len(s.fault.values) + maxBadValues
	return halve(keys, func(keys []string) error {
		if s.valueTries >= maxValueTries {
			return errTooManyValues
		}
		s.valueTries++
		return s.try(ctx, one, keys)
	}, func(bad badValue) error {
		if len(s.fault.values) == limit {
			return errTooManyValues
		}
		s.fault.values = append(s.fault.values, bad)
		return nil
	})
}

// try computes the term on the rows of some buckets that have one of some sorted keys, or any if there are none.
// It leaves out the values that are known to be bad.
func (s *valueSearch) try(ctx context.Context, buckets []bucket.Range, keys []string) error {
	var reached, tried, notNull int64
	err := ScanRow(ctx, s.conn, s.query.source.render("try values", s.trial(buckets, keys)), &reached, &tried, &notNull)
	if err != nil {
		return err
	}
	s.fault.Rows = max(s.fault.Rows, reached)
	if tried > 0 {
		s.fault.Everywhere = false
	}
	return nil
}

// trial is what the templates of sql/monitor/faults.sql see.
type trial struct {
	View view
	// Rows names the CTE whose rows the term reads, and Reached tests that filters let one through.
	Rows, Reached string
	Key, Chosen   string
	SQL           string
	Limit         int
}

func (s *valueSearch) trial(buckets []bucket.Range, keys []string) trial {
	q := s.query
	batch := *s.batch
	batch.Buckets = buckets
	batch.query = q
	t := trial{
		View: view{Batch: &batch, unitFields: fieldsOf(q.unitFilters), extraSpanFields: fieldsOf(q.spanFilters)},
		Rows: "unit_fields", Key: s.fault.key, SQL: s.term.SQL, Limit: maxValues + 1,
		Chosen: s.fault.chosen("value_key", keys),
	}
	if s.onSpans {
		t.View.extraSpanFields = distinct(t.View.extraSpanFields, s.term.fields)
		t.Rows = "unit_spans"
		t.Reached = inTurn(q.spanFilters, "true")
		return t
	}
	t.View.unitFields = distinct(t.View.unitFields, s.term.fields)
	t.Reached = t.View.UnitFilter()
	if q.monitor.Scope == monitors.ScopeSpan {
		t.Rows = "span_copies"
	}
	return t
}
