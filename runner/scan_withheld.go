package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/sql/compile"
)

// Where an expression fails on too many values to find each, every unit of the bucket is taken to fail.
// For a filter, the bucket would then pass for empty, and for a check, errors would replace its scores.
// Such a bucket is withheld: it keeps what it has, and stays due until the SQL or the rows are mended.

func (b *batch) withheld(r bucket.Range) bool { return slices.Contains(b.withheldBuckets, r) }

func (b *batch) hasRowsToRead() bool {
	return slices.ContainsFunc(b.ranges, func(r bucket.Range) bool { return b.plan.Census[r.Start].SourceRows > 0 && !b.withheld(r) })
}

// withhold keeps back the buckets that a fault would harm.
func (b *batch) withhold(ctx context.Context, fault *compile.Fault) error {
	for _, r := range fault.GivenUp() {
		harmed := fault.Role == compile.FilterRole
		if fault.Role == compile.CheckRole {
			counts, err := b.store.Counts(ctx, b.monitor.Name, r)
			if err != nil {
				return err
			}
			harmed = slices.ContainsFunc(counts[fault.Check], func(c results.Count) bool { return c.Range() == r && c.Scored > 0 })
		}
		if harmed {
			b.withheldBuckets = append(b.withheldBuckets, r)
			b.withheldBy = fault.Expression
			b.noteOnce(fmt.Sprintf("a bucket in which %s fails on too many values keeps the results that it had, and stays due", fault.Expression))
		}
	}
	return nil
}

// keepWithheldUnfinished has each withheld bucket want a unit that never comes.
func (b *batch) keepWithheldUnfinished() {
	for _, r := range b.ranges {
		if b.withheld(r) {
			b.buckets[r.Start].wanted++
		}
	}
}

// checkNothingWasWithheld fails every run that leaves such a bucket, so that the trouble is told once and does not come and go.
func (x *run) checkNothingWasWithheld() error {
	if len(x.withheldBuckets) == 0 {
		return nil
	}
	return fmt.Errorf("%s fails on too many values in %s; have it give NULL for them", x.withheldBy, prose.Count(len(x.withheldBuckets), "bucket"))
}
