package compile

import (
	"context"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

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

// Batch is a query over some buckets. It is one statement,
// however many buckets and segments there are.
type Batch struct {
	// Buckets are sorted, oldest first, and may have gaps.
	Buckets []bucket.Range
	Sample  monitors.Sample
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
		Buckets: slices.SortedFunc(slices.Values(buckets), bucket.ByStart),
		Sample:  q.monitor.Sample, Examples: exampleSegments, query: q,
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

// Rows takes what a batch reads.
type Rows struct {
	// Statistics gets a row for each bucket that has units, and for each of its segments. If it is nil, none is computed.
	Statistics func(*Statistics) error
	// Pick gets the picked units, newest bucket first and then by draw.
	Pick func(*Pick) error
}

// SQL is the query that Read sends.
func (b *Batch) SQL(withStatistics bool) string {
	data := struct {
		Units, Sample                 view
		PickColumns, StatisticColumns int
	}{Units: b.unitsView(), Sample: b.sampleView(), PickColumns: b.newPickReader(nil).width()}
	if withStatistics {
		data.StatisticColumns = b.statisticsWidth()
	}
	return b.query.source.render("scan", data)
}

// Read sends the batch's query, and passes its rows on.
func (b *Batch) Read(ctx context.Context, conn Connection, to Rows) error {
	picks := b.newPickReader(to.Pick)
	var isPick int
	row := unionRow{targets: scanTargets{&isPick}}
	pickColumns := row.addColumns(picks.width())
	var statisticColumns int
	if to.Statistics != nil {
		statisticColumns = row.addColumns(b.statisticsWidth())
	}
	err := conn.Each(ctx, b.SQL(to.Statistics != nil), func(rows *sqlx.Rows) error {
		if err := rows.Scan(row.targets...); err != nil {
			return err
		}
		if isPick == 1 {
			return picks.read(row.scanner(rows, pickColumns))
		}
		return b.readStatistics(row.scanner(rows, statisticColumns), to.Statistics)
	})
	if err != nil {
		return err
	}
	return picks.flush()
}
