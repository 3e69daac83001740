package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

const (
	maxBatchBuckets = 200
	// maxBatchUnits bounds how many sampled units are published in one transaction, unless one bucket has more.
	maxBatchUnits = 50_000
	// maxBatchRows keeps a warehouse's sorts small, and DuckDB's memory with them.
	maxBatchRows = 1_000_000
)

// evaluateBatches evaluates and publishes the due buckets, a batch at a time. Once the
// judges stop, for whatever reason, the rest of the buckets still get their checks.
func (x *run) evaluateBatches(ctx context.Context) error {
	if len(x.plan.Due) == 0 && len(x.plan.Closed) == 0 {
		return nil
	}
	if err := x.prepareEvaluators(ctx); err != nil {
		return err
	}
	if note := x.reader.SampleOnlyNote(); note != "" {
		x.report.noteOnce(note)
	}
	defer x.summarize()
	x.progress.Buckets = len(x.plan.Due)

	var judgeErr error
	for _, ranges := range x.batches() {
		unjudged := ranges
		if judgeErr == nil {
			err := x.withBatch(ctx, ranges, x.evaluatorsOf(ranges), func(b *batch) error {
				judgeErr = x.unlessPending(b.judge(ctx))
				_, misconfigured := errors.AsType[monitors.Problems](judgeErr)
				if misconfigured { // publishing only the empty buckets would look like a run that found no data
					return nil
				}
				unjudged = slices.DeleteFunc(slices.Clone(ranges), func(r bucket.Range) bool { return b.buckets[r.Start].finished() })
				return b.publish(ctx, results.BucketDone)
			})
			if err != nil {
				return err
			}
		}
		if err := x.publishChecks(ctx, unjudged); err != nil {
			return err
		}
		x.noteWaiting(unjudged)
	}
	return cmp.Or(judgeErr, x.checkNothingWasWithheld(), x.checkSomethingWasScored())
}

// unlessPending notes that verdicts wait in a provider's batch, which stops nothing.
func (x *run) unlessPending(err error) error {
	if !errors.Is(err, scoring.ErrPending) {
		return err
	}
	x.report.noteOnce(err.Error())
	return nil
}

// publishChecks evaluates the checks alone, for buckets that the judges have not finished.
func (x *run) publishChecks(ctx context.Context, ranges []bucket.Range) error {
	checks := slices.DeleteFunc(x.evaluatorsOf(ranges), func(e *evaluator) bool { return e.Judge != nil })
	unchecked := slices.DeleteFunc(slices.Clone(ranges), x.checked)
	if len(checks) == 0 || len(unchecked) == 0 || x.DryRun {
		return nil
	}
	progress := x.progress
	defer func() { x.progress = progress }()
	return x.withBatch(ctx, unchecked, checks, func(b *batch) error { return b.publish(ctx, results.BucketChecked) })
}

// checked tells whether an earlier run published a bucket's checks, as they would be now.
func (x *run) checked(r bucket.Range) bool {
	known := x.plan.Known[r]
	return known.State == results.BucketChecked && string(known.Versions) == x.plan.Versions && !x.plan.Changed(r)
}

func (x *run) noteWaiting(ranges []bucket.Range) {
	for _, r := range ranges {
		if since := x.plan.Known[r].WaitingSince; since != nil {
			x.waitingSince = bucket.Earlier(cmp.Or(x.waitingSince, *since), *since)
		}
	}
}

// evaluatorsOf lists those that a batch's buckets are due for.
func (x *run) evaluatorsOf(ranges []bucket.Range) []*evaluator {
	return slices.DeleteFunc(slices.Clone(x.evaluators), func(e *evaluator) bool {
		return len(ranges) > 0 && slices.Contains(x.plan.Kept[ranges[0]], e.Name)
	})
}

// batches cuts the due buckets into batches. There is always one, if only to close buckets.
//
// The newest come first, since an alert on them matters most. Only a bucket that
// has been partly paid for goes before them, or a small budget would never finish any.
func (x *run) batches() [][]bucket.Range {
	var begun, rest []bucket.Range
	for _, b := range x.plan.Due {
		if x.plan.Known[b].Judged > 0 {
			begun = append(begun, b)
		} else {
			rest = append(rest, b)
		}
	}
	batches := slices.Concat(x.split(begun), x.split(rest))
	if len(batches) == 0 {
		return [][]bucket.Range{nil}
	}
	return batches
}

// split cuts buckets, newest first, into batches that are not too large and are each due for the same evaluators.
func (x *run) split(buckets []bucket.Range) [][]bucket.Range {
	var batches [][]bucket.Range
	var current []bucket.Range
	var units, rows int64
	for _, b := range buckets {
		size := x.plan.Census[b.Start].SourceRows
		sampled := min(int64(x.monitor.Sample.Max), size)
		if len(current) > 0 {
			// A metered warehouse bills each statement, and every batch reads again the margins around it.
			large := rows >= maxBatchRows && !x.reader.Query.Traits().Metered && current[0].End.Sub(b.End) >= 4*x.reader.Query.Margin()
			full := len(current) == maxBatchBuckets || units > 0 && units+sampled > maxBatchUnits
			if large || full || !slices.Equal(x.plan.Kept[b], x.plan.Kept[current[0]]) {
				batches = append(batches, current)
				current = nil
				units = 0
				rows = 0
			}
		}
		current = append(current, b)
		units += sampled
		rows += size
	}
	if len(current) > 0 {
		batches = append(batches, current)
	}
	return batches
}
