package compile

import (
	"cmp"
	"context"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/bucket"
)

// Census is what a bucket's data looks like. It is zero for a bucket with none.
type Census struct {
	// SourceRows counts the rows that start in the bucket, copies included.
	SourceRows int64
	// Checksum covers every field that decides a result, in every span of the bucket's units.
	Checksum string
	// Earliest is the start of the first of those spans.
	Earliest time.Time
}

// Census is the query that TakeCensus sends.
func (q *Query) Census(counted, watched []bucket.Range) string {
	data := struct{ Counted, Watched *view }{Counted: &view{Batch: q.Batch(counted)}}
	if len(watched) > 0 {
		data.Watched = (&view{Batch: q.Batch(watched), hashed: true})
		if !q.source.recorded() {
			data.Watched.unitFields = q.watchedFields()
		}
	}
	return q.source.render("census", data)
}

// TakeCensus counts the rows of one or more buckets, and checksums those of them that
// are watched. The result is by bucket start.
func (q *Query) TakeCensus(ctx context.Context, conn Connection, counted, watched []bucket.Range) (map[time.Time]Census, error) {
	var found map[time.Time]Census
	err := q.Batch(counted).AroundBadRows(ctx, conn, func() (err error) {
		found, err = q.readCensus(ctx, conn, counted, watched)
		return err
	})
	return found, err
}

func (q *Query) readCensus(ctx context.Context, conn Connection, counted, watched []bucket.Range) (map[time.Time]Census, error) {
	found := map[time.Time]Census{}
	err := conn.Each(ctx, q.Census(counted, watched), func(rows *sqlx.Rows) error {
		var start time.Time
		var part Census
		err := rows.Scan(&start, &part.SourceRows, nullAsZero(&part.Checksum), nullAsZero(&part.Earliest))
		other := found[start.UTC()]
		found[start.UTC()] = Census{other.SourceRows + part.SourceRows, other.Checksum + part.Checksum, cmp.Or(other.Earliest, part.Earliest).UTC()}
		return err
	})
	return found, err
}

// AllTime is a range that holds every span.
var AllTime = bucket.Range{Start: time.Date(1970, 1, 1, 0, 0, 0, 0, time.UTC), End: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)}

// Newest is the start of the last span before an instant, or zero if there is none.
func (q *Query) Newest(ctx context.Context, conn Connection, before time.Time) (time.Time, error) {
	var newest time.Time
	past := q.Batch([]bucket.Range{{Start: AllTime.Start, End: before}})
	err := q.source.aroundBadRows(ctx, conn, []string{"start_time"}, nil, func() error {
		return ScanRow(ctx, conn, q.source.render("newest span", view{Batch: past}.Starts()), nullAsZero(&newest))
	})
	if err != nil {
		return newest, past.Blame(ctx, conn, err)
	}
	return newest.UTC(), nil
}
