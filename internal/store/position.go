package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/results"
)

// PositionQuery chooses the buckets of a Position, besides those that are not done.
type PositionQuery struct {
	Monitor string
	// Since takes the buckets that end later.
	Since time.Time
	// EmptySince takes those that end later and come after the last with any rows.
	EmptySince time.Time
}

// Position reads a monitor's position in one statement. It is zero for a monitor that has no lease yet.
func (s *Store) Position(ctx context.Context, query PositionQuery) (*results.Position, error) {
	type row struct {
		results.Position
		Start        *time.Time   `db:"bucket_start"`
		End          *time.Time   `db:"bucket_end"`
		State        results.Text `db:"state"`
		SourceRows   int64        `db:"source_rows"`
		Checksum     results.Text `db:"checksum"`
		Basis        results.Text `db:"basis"`
		BucketSource results.Text `db:"bucket_source"`
		Versions     results.Text `db:"versions"`
		PublishedAt  *time.Time   `db:"published_at"`
		WaitingSince *time.Time   `db:"waiting_since"`
		Judged       int          `db:"judged"`
	}
	query.Since = query.Since.Add(-results.LongestBucket)
	rows, err := selectAll[row](ctx, s, "position", struct {
		PositionQuery
		Overlap time.Duration
	}{query, -results.LongestBucket})
	if err != nil || len(rows) == 0 {
		return &results.Position{}, err
	}
	position := rows[0].Position
	locate(&position.Holder)
	for _, r := range rows {
		if r.Start == nil {
			continue
		}
		position.Buckets = append(position.Buckets, results.Bucket{
			Monitor: query.Monitor, Start: *r.Start, End: *r.End, State: string(r.State), SourceRows: r.SourceRows,
			Checksum: r.Checksum, Basis: r.Basis, Source: r.BucketSource, Versions: r.Versions,
			PublishedAt: r.PublishedAt, WaitingSince: r.WaitingSince, Judged: r.Judged,
		})
	}
	return &position, nil
}
