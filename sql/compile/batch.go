package compile

import (
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/monitors"
)

const (
	// ExcerptSource is how many characters are read of text that is only shown.
	// It is well above an excerpt's length, so that a credential at the cut is still recognised.
	ExcerptSource = 2000
	// exampleSegments is how many of a bucket's largest segments each give a failure of each check.
	exampleSegments = 50
)

// Batch is a query over some buckets. Its statements are the same in number
// however many buckets and segments there are.
type Batch struct {
	// Buckets are sorted, oldest first, and may have gaps.
	Buckets []bucket.Range
	// Table names the temporary table of units.
	Table  string
	Sample monitors.Sample
	// Examples is how many segments return a failure of each check, besides the sample.
	Examples int
	// Uniform draws the sample with no regard to segments.
	Uniform bool
	// Earliest, if known, is when the first span of any of the units starts.
	Earliest time.Time
	// Limit, if not 0, keeps only so many picks, newest bucket first.
	Limit int
	// IDs, if any, are the only units looked for.
	IDs []string

	query *Query
}

// Batch returns the monitor's own batch over some buckets.
func (q *Query) Batch(buckets []bucket.Range) *Batch {
	return &Batch{
		Buckets: slices.SortedFunc(slices.Values(buckets), bucket.ByStart), Table: "assay_units",
		Sample: q.monitor.Sample, Examples: exampleSegments, query: q,
	}
}

// Source is what the batch reads.
func (b *Batch) Source() *Source { return b.query.source }

func (b *Batch) unitsView() view {
	return view{Batch: b, unitFields: b.query.evaluatedFields(), extraSpanFields: fieldsOf(b.query.spanFilters)}
}

// shownFields are the fields of every sampled unit that scores show.
func (q *Query) shownFields() []string {
	fields := []string{"trace_id", "conversation_id", "input", "output"}
	if q.monitor.Scope == monitors.ScopeSpan {
		fields = append(fields, "span_id")
	}
	return fields
}

func (q *Query) returnedFields() []string { return distinct(q.shownFields(), q.wholeFields()) }

func (b *Batch) sampleView() view {
	q := b.query
	v := view{Batch: b, Picked: true, unitFields: distinct(q.returnedFields(), q.checkFields(true))}
	if v.WithSpans() {
		v.unitFields = distinct(q.shownFields(), q.wantedFields(), q.checkFields(true))
		v.extraSpanFields = transcriptFields
	}
	return v
}

// CreateUnits fills the temporary table that Statistics and Picks read.
func (b *Batch) CreateUnits() []string {
	statements := []string{b.query.source.render("create units", b.unitsView())}
	if analyze := b.query.source.dialect.Traits().Analyze; analyze != "" {
		columns := "bucket_start, matched, trace_id"
		if len(b.query.segments) > 0 {
			columns += ", segment"
		}
		statements = append(statements, analyze+" "+b.Table+" ("+columns+")")
	}
	return statements
}

// DropUnits removes that table. Where no rollback would, the next batch replaces it instead.
func (b *Batch) DropUnits() []string {
	if !b.query.source.dialect.Traits().TransactionalDDL {
		return nil
	}
	return []string{b.query.source.render("drop units", b.unitsView())}
}

// Statistics is the query that ReadStatistics sends.
func (b *Batch) Statistics() string { return b.query.source.render("statistics", b.unitsView()) }

// Picks is the query that ReadPicks sends.
func (b *Batch) Picks() string { return b.query.source.render("sample", b.sampleView()) }
