package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/sql/compile"
)

// read has the source filter, group, segment, check and sample the batch.
func (b *batch) read(ctx context.Context) error {
	defer b.noteMappingFaults() // which the census may have met, even if it found no span
	defer b.keepWithheldUnfinished()
	if !b.hasRowsToRead() {
		return nil
	}
	scanned := b.reader.Query.Batch(slices.DeleteFunc(slices.Clone(b.ranges), b.withheld))
	if !slices.ContainsFunc(b.ranges, b.plan.Settled) { // so the census has seen every unit
		scanned.Earliest = scanned.Buckets[0].Start
		for _, r := range b.ranges {
			scanned.Earliest = bucket.Earlier(scanned.Earliest, cmp.Or(b.plan.Census[r.Start].Earliest, r.Start))
		}
	}
	faults, err := b.reader.Scan(ctx, scanned, b.reset, compile.Rows{Statistics: b.addStatistics, Pick: b.addPick})
	if err != nil {
		return err
	}
	for _, fault := range faults {
		if err := b.reportFault(ctx, fault); err != nil {
			return err
		}
		if err := b.withhold(ctx, fault); err != nil {
			return err
		}
	}
	return nil
}

// reportFault notes an expression that fails on some units. One that fails on all of them, where
// nothing has been scored before, is a mistake in the SQL and not in the data, so it fails the run.
func (b *batch) reportFault(ctx context.Context, fault *compile.Fault) error {
	if fault.Everywhere {
		evaluators := b.monitor.EvaluatorNames()
		if fault.Role == compile.CheckRole {
			evaluators = []string{fault.Check}
		}
		evaluated, err := b.store.EverEvaluated(ctx, b.monitor.Name, evaluators)
		if err != nil {
			return err
		}
		if len(evaluated) == 0 {
			return errors.New(b.Project.Mask(fault.Err().Error()))
		}
	}
	b.noteOnce(fault.String())
	return nil
}

func (b *batch) noteMappingFaults() {
	for _, fault := range b.reader.Spans.Faults() {
		b.noteOnce(fault.String())
	}
}

// noteOnce masks the note, since it may quote a trace.
func (b *batch) noteOnce(note string) {
	b.report.noteOnce(b.Project.Mask(note))
}
