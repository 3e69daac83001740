package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/assay/assay/monitors/bucket"
	"github.com/assay/assay/runner/store"
)

// read has the warehouse filter, group, segment, check and sample the batch.
func (b *batch) read(ctx context.Context) error {
	if !slices.ContainsFunc(b.ranges, func(r bucket.Range) bool { return b.plan.census[r.Start].SourceRows > 0 }) {
		return nil
	}
	statements := b.query.Batch(b.ranges)
	if !slices.ContainsFunc(b.ranges, b.settled) { // so the census has seen every unit
		statements.Earliest = statements.Buckets[0].Start
		for _, r := range b.ranges {
			statements.Earliest = bucket.Earlier(statements.Earliest, cmp.Or(b.plan.census[r.Start].Earliest, r.Start))
		}
	}
	return withUnits(ctx, b.store, statements, func(s *store.Store) error {
		b.reset() // the warehouse may have the scan repeated
		if err := statements.ReadStatistics(ctx, s, b.addStatistics); err != nil {
			return err
		}
		return statements.ReadPicks(ctx, s, b.addPick)
	})
}
