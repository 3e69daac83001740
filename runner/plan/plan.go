// Package plan decides what one run of a monitor has to do. It writes nothing.
//
// A bucket is due if it is new, was left undone, or has changed within lookback.
// So are the empty buckets at the end of the results, however old, once they have
// rows. Two rules keep a mistake from destroying anything: a bucket whose source
// has lost rows keeps its results while that source may be being loaded again, and
// only a backfill replaces scores with those of another version or source. Planning
// again after a run that finished, on the same data, finds nothing to do.
package plan

import (
	"fmt"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/sql/compile"
)

// Plan is what a run has to do. The run keeps it up to date as it publishes.
type Plan struct {
	// Due are the buckets to evaluate, newest first.
	Due []bucket.Range
	// Kept names, for some of them, the evaluators whose rows stay as they are.
	Kept map[bucket.Range][]string
	// Closed are undone buckets in which nothing more can be done.
	Closed []results.Bucket
	// Lessons are the baselines to learn.
	Lessons []Lesson
	// Renamed gives today's version of each series that format 8 stored under another.
	Renamed map[results.Series]string
	// RewindTo, unless zero, is when the buckets begin that a run with its clock ahead took too early.
	RewindTo time.Time
	// UnevaluatedFrom, unless zero, is the first published bucket whose alerts have not been evaluated.
	UnevaluatedFrom time.Time

	// Known is what was last recorded of each bucket, and Census what its source holds now.
	Known  map[bucket.Range]results.Bucket
	Census map[time.Time]compile.Census
	// Basis identifies how checksums are made, and Versions what the evaluators now mean and read.
	Basis, Versions string
	// LookbackEdge is the earliest end of a bucket that is still in lookback.
	LookbackEdge time.Time
	// RecordedUntil is the end of the newest bucket that has a row.
	RecordedUntil time.Time
	// FollowedUntil, unless zero, is where later runs go on from.
	FollowedUntil time.Time

	// First is true until a run has taken on a bucket, and NoSpans if the agent has none at all.
	First, NoSpans bool
	// Redefined is true if the monitor has been edited, and Mends if the run fills a gap for that reason.
	Redefined, Mends bool

	// Notes and Edits are sentences for the run's report.
	Notes, Edits []string

	definition string
	// learning is true if an earlier run left a baseline to learn.
	learning    bool
	resegmented bool
	unfinished  bool
}

// Idle tells whether the run has nothing to write.
func (p *Plan) Idle() bool {
	hasBuckets := len(p.Due)+len(p.Closed) > 0 || !p.UnevaluatedFrom.IsZero() || !p.RewindTo.IsZero()
	return !hasBuckets && !p.Redefined && !p.learning && !p.unfinished
}

// Settled tells whether a bucket is past lookback.
func (p *Plan) Settled(b bucket.Range) bool { return b.End.Before(p.LookbackEdge) }

// Changed tells whether a bucket's data differs from what was published.
func (p *Plan) Changed(b bucket.Range) bool {
	before := p.Known[b]
	now := p.Census[b.Start]
	// An edit to the monitor changes checksums, and must not look like a change of data.
	hasChecksums := string(before.Basis) == p.Basis && !p.Settled(b)
	return now.SourceRows != before.SourceRows || hasChecksums && string(before.Checksum) != now.Checksum
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plan) edit(format string, args ...any) {
	p.Edits = append(p.Edits, fmt.Sprintf(format, args...))
}
