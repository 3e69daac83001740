package runner

import (
	"context"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/spool"
	"github.com/assay/assay/sql/compile"
)

// batch is some buckets on their way from the warehouse, through the judges and
// back. Text is spooled; only numbers stay in memory.
type batch struct {
	*run
	ranges []bucket.Range
	// evaluators are those of the run that this batch is for, and judges are the first of them.
	evaluators []*evaluator
	judges     []*judge.Judge
	buckets    map[time.Time]*bucketResults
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

// withBatch reads some buckets for some of the evaluators, judges first, and lends them to use.
func (x *run) withBatch(ctx context.Context, ranges []bucket.Range, evaluators []*evaluator, use func(*batch) error) error {
	b := &batch{run: x, ranges: ranges, evaluators: evaluators, progressBefore: x.progress}
	for _, e := range evaluators {
		if e.Judge != nil {
			b.judges = append(b.judges, e.Judge)
		}
	}
	b.reset()
	defer b.close()
	x.tellProgress()
	if err := b.read(ctx); err != nil {
		return err
	}
	return use(b)
}

func (b *batch) finishedRanges() []bucket.Range {
	return slices.DeleteFunc(slices.Clone(b.ranges), func(r bucket.Range) bool { return !b.buckets[r.Start].finished() })
}

func (b *batch) addStatistics(statistics *compile.Statistics) error {
	if statistics.Segment != "" {
		statistics.Segment = b.maskSegment(statistics.Segment)
		return b.segments.Add(statistics)
	}
	b.buckets[statistics.BucketStart].statistics = *statistics
	for _, e := range b.evaluators {
		if e.coversAll() && statistics.Checks[e.Name].Scored > 0 {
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
	if pick.Draw > 0 && len(b.judges) > 0 {
		return b.unjudged.Add(pick)
	}
	return b.addEvaluated(pick, pick.Unit(), nil)
}

// maskSegment hides credentials in a label, and keeps different labels different.
func (b *batch) maskSegment(label string) string {
	if masked := b.monitor.Masker.Mask(label); masked != label {
		return masked + " #" + results.ShortHash(label)
	}
	return label
}
