package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

// publish writes the finished buckets in one transaction, and leaves them in a state. The
// run's first also marks every other due bucket as undone, so that a crash cannot lose them.
func (b *batch) publish(ctx context.Context, state string) error {
	if b.DryRun {
		b.account(b.ranges, state)
		return nil
	}
	if err := b.recallFound(ctx); err != nil {
		return err
	}

	finished := b.finishedRanges()
	publication := &store.Publication{
		Replaced: finished, FollowedUntil: b.plan.FollowedUntil,
		Scores: b.scores(b.clockTime()), Metrics: b.metrics(finished), SegmentMetrics: b.segmentMetrics(finished),
	}
	for _, e := range b.evaluators {
		publication.Evaluators = append(publication.Evaluators, e.Name)
	}
	marked := b.ranges
	if !b.begun {
		marked = b.plan.Due
	}
	for _, r := range marked {
		if results := b.buckets[r.Start]; results != nil && results.finished() {
			publication.Buckets = append(publication.Buckets, b.markPublished(results, state))
		} else {
			publication.Buckets = append(publication.Buckets, b.markWaiting(r))
		}
	}
	if !b.begun {
		publication.Buckets = append(publication.Buckets, b.plan.Closed...)
		publication.Fresh = !slices.ContainsFunc(publication.Buckets, func(mark results.Bucket) bool { return mark.Start.Before(b.plan.RecordedUntil) })
	}
	if err := b.lease.Publish(ctx, publication); err != nil {
		return err
	}

	b.begun = true
	for _, mark := range publication.Buckets {
		b.plan.Known[mark.Range()] = mark
		b.plan.RecordedUntil = bucket.Later(b.plan.RecordedUntil, mark.End)
	}
	for _, r := range finished {
		b.plan.UnevaluatedFrom = bucket.Earlier(cmp.Or(b.plan.UnevaluatedFrom, r.Start), r.Start)
	}
	b.log.Debug("published", "buckets", len(finished), "state", state)
	b.account(finished, state)
	return nil
}

func (b *batch) markPublished(bucketResult *bucketResults, state string) results.Bucket {
	r := bucketResult.Range
	census := b.plan.Census[r.Start]
	mark := results.Bucket{Monitor: b.monitor.Name, Start: r.Start, End: r.End, State: state, SourceRows: census.SourceRows, PublishedAt: &b.Now}
	mark.Source = b.owner.Source
	if state == results.BucketChecked {
		mark.Judged = b.plan.Known[r].Judged
		mark.WaitingSince = b.waitingSinceOf(r)
	} else if bucketResult.retry || len(b.neverFound()) > 0 {
		mark.State = results.BucketUndone
	}
	if !b.plan.Settled(r) {
		mark.Checksum = results.Text(census.Checksum)
		mark.Basis = results.Text(b.plan.Basis)
	}
	if len(b.plan.Kept[r]) == 0 {
		mark.Versions = results.Text(b.plan.Versions)
	}
	return mark
}

// markWaiting keeps what was published of a bucket that is left for later.
func (b *batch) markWaiting(r bucket.Range) results.Bucket {
	mark := b.plan.Known[r]
	mark.Monitor = b.monitor.Name
	mark.Start = r.Start
	mark.End = r.End
	mark.WaitingSince = b.waitingSinceOf(r)
	if b.backfills() || !b.checked(r) {
		mark.State = results.BucketUndone
	}
	if results := b.buckets[r.Start]; results != nil {
		if results.done > mark.Judged && mark.WaitingSince != nil {
			mark.WaitingSince = &b.Now
		}
		mark.Judged = results.done
	}
	return mark
}

func (b *batch) waitingSinceOf(r bucket.Range) *time.Time {
	known := b.plan.Known[r]
	if !b.backfills() && (known.State == "" || known.State == results.BucketDone) {
		return &b.Now
	}
	return known.WaitingSince
}

// account adds buckets to the report.
func (b *batch) account(ranges []bucket.Range, state string) {
	report := b.report
	for _, r := range ranges {
		bucketResult := b.buckets[r.Start]
		for i, e := range b.evaluators {
			if !b.DryRun {
				e.add(b.metric(bucketResult, &bucketResult.statistics, i))
			}
		}
		if state == results.BucketChecked {
			report.Checked++
			continue
		}
		report.Buckets++
		report.InWindow += bucketResult.statistics.InWindow
		report.Matched += bucketResult.statistics.Population
		report.Sampled += int64(bucketResult.wanted)
		report.From = new(bucket.Earlier(*cmp.Or(report.From, &r.Start), r.Start))
		report.To = new(bucket.Later(*cmp.Or(report.To, &r.End), r.End))
		b.progress.BucketsDone++
		if bucketResult.statistics.Population > 0 {
			b.unitsUntil = bucket.Later(b.unitsUntil, r.End)
		}
	}
	b.tellProgress()
}

func (e *evaluator) add(m results.Metric) {
	t := &e.total
	t.Scored += m.Scored
	t.NotApplicable += m.NotApplicable
	t.Errors += m.Errors
	t.weight += m.Weight
	t.valueSum += m.ValueSum
	t.passedSum += m.PassedSum
}
