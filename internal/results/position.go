package results

import (
	"time"

	"github.com/assay/assay/internal/bucket"
)

// The values of Bucket.State.
const (
	BucketDone = "done"
	// BucketUndone was due and is not published yet, or has evaluations to try again.
	BucketUndone = "undone"
	// BucketChecked has its checks published, and waits for the judges.
	BucketChecked = "checked"
)

// Bucket is a row of buckets. The census is of the data that was last published.
type Bucket struct {
	Monitor    string    `db:"monitor"`
	Start      time.Time `db:"bucket_start"`
	End        time.Time `db:"bucket_end"`
	State      string    `db:"state"`
	SourceRows int64     `db:"source_rows"`
	Checksum   Text      `db:"checksum"`
	Basis      Text      `db:"basis"`
	// Source is that of the Owner which published it, or empty if that is not known.
	Source Text `db:"source"`
	// Versions is a hash of the evaluators' versions. It is empty if some rows may be of others.
	Versions Text `db:"versions"`
	// PublishedAt is the time that the run went by which last published it.
	PublishedAt *time.Time `db:"published_at"`
	// WaitingSince is when an ordinary run left it for later, or the judges last got further with it. A backfill sets none.
	WaitingSince *time.Time `db:"waiting_since"`
	// Judged counts the units that have verdicts, while the bucket is not done.
	Judged int `db:"judged"`
}

// Range is the bucket's stretch of time.
func (b Bucket) Range() bucket.Range { return bucket.Range{Start: b.Start, End: b.End} }

// FormerFormat is the EvaluatedDefinition of a monitor that has not run since it was stored in format 8.
const FormerFormat = "format 8"

// Position is how far a monitor has got, and who is running it.
type Position struct {
	Holder
	Owner
	Revision int64 `db:"revision"`
	// FollowedUntil is the end of the buckets that runs have taken on; nil before the first.
	FollowedUntil *time.Time `db:"followed_until"`
	// PublishedUntil is the end of the newest published bucket.
	PublishedUntil *time.Time `db:"published_until"`
	// UnevaluatedFrom is the earliest bucket published since alerts were last evaluated.
	UnevaluatedFrom *time.Time `db:"untested_from"`
	// EvaluatedDefinition identifies the monitor's definition as it was at that evaluation.
	EvaluatedDefinition Text `db:"tested_definition"`
	// UnfinishedRuns counts the latest runs that were killed or interrupted.
	UnfinishedRuns int `db:"unfinished_runs"`
	// Undelivered and Troubles count the outbox's messages and the monitor's troubles, so that most runs need not ask.
	Undelivered int `db:"undelivered"`
	Troubles    int `db:"troubles"`
	// Buckets holds those that may be due again.
	Buckets []Bucket `db:"-"`
}

// LongestBucket is how far a bucket of another size or zone can reach back over the last one.
const LongestBucket = 26 * time.Hour
