package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/assay/assay/monitors"
	"github.com/assay/assay/monitors/bucket"
	"github.com/assay/assay/runner/scoring"
	"github.com/assay/assay/runner/spool"
	"github.com/assay/assay/runner/store"
	"github.com/assay/assay/sql/compile"
)

// batch is some buckets on their way from the warehouse, through the judges and
// back. Text is spooled; only numbers stay in memory.
type batch struct {
	*run
	ranges  []bucket.Range
	buckets map[time.Time]*bucketResults
	// segments are the statistics of each segment of each bucket.
	segments spool.Spool[compile.Statistics]
	// unjudged are the sampled units that wait for the judges.
	unjudged  spool.Spool[compile.Pick]
	evaluated spool.Spool[evaluatedUnit]
	// progressBefore is how far the run had got when the batch began.
	progressBefore Progress
}

// reset forgets all that the batch has read.
func (b *batch) reset() {
	b.close()
	b.segments = spool.Spool[compile.Statistics]{}
	b.unjudged = spool.Spool[compile.Pick]{}
	b.evaluated = spool.Spool[evaluatedUnit]{}
	b.progress = b.progressBefore
	b.buckets = map[time.Time]*bucketResults{}
	for _, r := range b.ranges {
		b.buckets[r.Start] = &bucketResults{Range: r, strata: map[int64]*stratum{}, tallies: map[string][]tally{}}
	}
}

func (b *batch) close() {
	_ = b.segments.Close()
	_ = b.unjudged.Close()
	_ = b.evaluated.Close()
}

// bucketResults is what is known so far of one bucket.
type bucketResults struct {
	bucket.Range
	statistics compile.Statistics
	// wanted counts the units of the sample, and done those that every evaluator has seen.
	wanted, done int
	strata       map[int64]*stratum
	// tallies are by segment, and then in the order of the evaluators.
	tallies map[string][]tally
	retry   bool
}

func (b *bucketResults) finished() bool { return b.done == b.wanted }

type stratum struct {
	population float64
	done       int64
}

// weight is how many of the stratum's units each evaluated one stands for.
func (s *stratum) weight() float64 { return s.population / float64(s.done) }

const (
	maxBatchBuckets = 200
	// maxBatchUnits bounds how many sampled units are published in one transaction, unless one bucket has more.
	maxBatchUnits = 50_000
	// maxBatchRows keeps a warehouse's sorts small, and DuckDB's memory with them.
	maxBatchRows = 1_000_000
)

// batches cuts the due buckets into batches. There is always one, if only to close buckets.
func (x *run) batches() [][]bucket.Range {
	var batches [][]bucket.Range
	var current []bucket.Range
	var units, rows int64
	for _, b := range x.plan.due {
		size := x.plan.census[b.Start].SourceRows
		sampled := min(int64(x.monitor.Sample.Max), size)
		// A metered warehouse bills each statement, and every batch reads again the margins around it.
		large := rows >= maxBatchRows && !x.store.Traits().Metered && current[0].End.Sub(b.End) >= 4*x.query.Margin()
		if large || len(current) == maxBatchBuckets || units > 0 && units+sampled > maxBatchUnits {
			batches, current, units, rows = append(batches, current), nil, 0, 0
		}
		current, units, rows = append(current, b), units+sampled, rows+size
	}
	return append(batches, current)
}

func (x *run) evaluateBatch(ctx context.Context, ranges []bucket.Range) error {
	b := &batch{run: x, ranges: ranges, progressBefore: x.progress}
	b.reset()
	defer b.close()
	x.tellProgress()
	if err := b.read(ctx); err != nil {
		return err
	}
	judgeErr := b.judge(ctx)
	if _, misconfigured := errors.AsType[monitors.Problems](judgeErr); misconfigured {
		return judgeErr // publishing only the empty buckets would look like a run that found no data
	}
	if errors.Is(judgeErr, scoring.ErrPending) {
		x.report.note("%v", judgeErr)
		judgeErr = nil
	}
	if x.DryRun {
		b.account(ranges)
		return judgeErr
	}
	// Whatever stopped the judges, the buckets that they finished are published.
	return cmp.Or(b.publish(ctx), judgeErr)
}

func (b *batch) addStatistics(statistics *compile.Statistics) error {
	if statistics.Segment != "" {
		statistics.Segment = b.maskSegment(statistics.Segment)
		return b.segments.Add(statistics)
	}
	b.buckets[statistics.BucketStart].statistics = *statistics
	for _, e := range b.evaluators {
		if e.coversAll() && statistics.Checks[e.name].Scored > 0 {
			e.found = true
		}
	}
	return nil
}

func (b *batch) addPick(pick *compile.Pick) error {
	pick.Segment = b.maskSegment(pick.Segment)
	if pick.Draw > 0 {
		b.buckets[pick.BucketStart].wanted++
		b.progress.Units++
	}
	if pick.Draw > 0 && len(b.monitor.PreparedJudges) > 0 {
		return b.unjudged.Add(pick)
	}
	return b.addEvaluated(pick, pick.Unit(), nil)
}

// maskSegment hides credentials in a label, and keeps different labels different.
func (b *batch) maskSegment(label string) string {
	if masked := b.monitor.Masker.Mask(label); masked != label {
		return masked + " #" + shortHash(label)
	}
	return label
}

// publish writes the finished buckets in one transaction. The run's first also
// marks every other due bucket as undone, so that a crash cannot lose them.
func (b *batch) publish(ctx context.Context) error {
	if err := b.recallFound(ctx); err != nil {
		return err
	}
	plan := b.plan
	finished := slices.DeleteFunc(slices.Clone(b.ranges), func(r bucket.Range) bool { return !b.buckets[r.Start].finished() })
	publication := &store.Publication{
		Replaced: finished, Evaluators: b.monitor.Evaluators(), FollowedUntil: plan.followedUntil,
		Scores: b.scores(wallClock()), Metrics: b.metrics(finished), SegmentMetrics: b.segmentMetrics(finished),
	}
	for _, r := range finished {
		census, state := plan.census[r.Start], store.BucketDone
		if b.buckets[r.Start].retry || len(b.neverFound()) > 0 {
			state = store.BucketUndone
		}
		mark := store.Bucket{Monitor: b.monitor.Name, Start: r.Start, End: r.End, State: state, SourceRows: census.SourceRows}
		if !b.settled(r) {
			mark.Checksum, mark.Basis = store.Text(census.Checksum), store.Text(plan.basis)
		}
		publication.Buckets = append(publication.Buckets, mark)
	}
	if !plan.begun {
		publication.Buckets = slices.Concat(publication.Buckets, plan.closed, b.leftForLater())
		publication.Fresh = !slices.ContainsFunc(publication.Buckets, func(marked store.Bucket) bool { return marked.Start.Before(plan.recordedUntil) })
	}
	if err := b.lease.Publish(ctx, publication); err != nil {
		return err
	}
	plan.begun = true
	for _, r := range finished {
		plan.untestedFrom = bucket.Earlier(cmp.Or(plan.untestedFrom, r.Start), r.Start)
	}
	b.account(finished)
	return nil
}

func (b *batch) leftForLater() []store.Bucket {
	var left []store.Bucket
	for _, r := range b.plan.due {
		if results := b.buckets[r.Start]; results == nil || !results.finished() {
			mark := b.plan.known[r]
			mark.Monitor, mark.Start, mark.End, mark.State = b.monitor.Name, r.Start, r.End, store.BucketUndone
			left = append(left, mark)
		}
	}
	return left
}

// account adds buckets to the report.
func (b *batch) account(ranges []bucket.Range) {
	report := b.report
	for _, r := range ranges {
		results := b.buckets[r.Start]
		report.Buckets++
		report.InWindow += results.statistics.InWindow
		report.Matched += results.statistics.Population
		report.Sampled += int64(results.wanted)
		report.From, report.To = new(bucket.Earlier(*cmp.Or(report.From, &r.Start), r.Start)), new(bucket.Later(*cmp.Or(report.To, &r.End), r.End))
		for i, e := range b.evaluators {
			if !b.DryRun {
				e.add(b.metric(results, &results.statistics, i))
			}
		}
	}
	b.progress.BucketsDone += len(ranges)
	b.tellProgress()
}

func (e *evaluator) add(m store.Metric) {
	t := &e.total
	t.Scored, t.NotApplicable, t.Errors = t.Scored+m.Scored, t.NotApplicable+m.NotApplicable, t.Errors+m.Errors
	t.weight, t.valueSum, t.passedSum = t.weight+m.Weight, t.valueSum+m.ValueSum, t.passedSum+m.PassedSum
}
