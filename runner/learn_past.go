package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/spool"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/plan"
	"github.com/assay/assay/runner/scoring"
	"github.com/assay/assay/sql/compile"
)

// past is the buckets that a baseline is learnt from. They go through the same batches as any others, and are not published.
type past struct {
	run *run
	// buckets start at the first with any rows.
	buckets    []bucket.Range
	census     map[time.Time]compile.Census
	population map[bucket.Range]int64
	// rows are metrics as JSON, since gob would read a mean of 0 back as none.
	rows spool.Spool[[]byte]
}

func (x *run) pastUntil(ctx context.Context, until time.Time) (*past, error) {
	calendar := x.monitor.Calendar
	buckets := calendar.Between(until.Add(-longPast), calendar.At(until).Start)
	census, err := x.reader.Census(ctx, buckets, slices.DeleteFunc(slices.Clone(buckets), x.plan.Settled))
	if err != nil {
		return nil, err
	}
	empty := func(b bucket.Range) bool { return census[b.Start].SourceRows == 0 }
	recent := slices.DeleteFunc(slices.Clone(buckets), func(b bucket.Range) bool { return b.Start.Before(until.Add(-shortPast)) })
	if len(slices.DeleteFunc(slices.Clone(recent), empty)) >= 2*learningBuckets {
		buckets = recent
	}
	for len(buckets) > 0 && empty(buckets[0]) {
		buckets = buckets[1:]
	}
	return &past{run: x, buckets: buckets, census: census, population: map[bucket.Range]int64{}}, nil
}

// scan counts the units of every bucket, and computes the checks that have a lesson.
func (p *past) scan(ctx context.Context, lessons []plan.Lesson) error {
	var checks []string
	var judges []plan.Lesson
	for _, l := range lessons {
		if p.run.monitor.PreparedJudge(l.Evaluator) == nil {
			checks = append(checks, l.Evaluator)
		} else {
			judges = append(judges, l)
		}
	}
	sampler, err := p.sampler(ctx, checks, learningSample)
	if err != nil {
		return err
	}
	return sampler.eachBatch(ctx, p.buckets, func(b *batch) error {
		for _, r := range b.ranges {
			statistics := &b.buckets[r.Start].statistics
			p.population[r] = statistics.Population
			if err := p.addPopulation(judges, r, results.WholeBucket, statistics); err != nil {
				return err
			}
		}
		for statistics, err := range b.segments.All() {
			if err == nil {
				err = p.addPopulation(judges, b.buckets[statistics.BucketStart].Range, statistics.Segment, statistics)
			}
			if err != nil {
				return err
			}
		}
		return p.addMetrics(b)
	})
}

func (p *past) hasUnits() bool {
	return slices.ContainsFunc(p.buckets, func(b bucket.Range) bool { return p.population[b] > 0 })
}

// judge spreads a judge's calls over the buckets that have units.
func (p *past) judge(ctx context.Context, l plan.Lesson) error {
	x := p.run
	candidates := slices.DeleteFunc(slices.Clone(p.buckets), func(b bucket.Range) bool { return p.population[b] == 0 })
	if len(candidates) == 0 {
		return nil
	}
	units := (learningCalls - spareCalls) / x.monitor.PreparedJudge(l.Evaluator).CallsPerUnit()
	perBucket := min(x.monitor.Sample.Max, max(1, units/min(learningBuckets, len(candidates))))
	var chosen []bucket.Range
	for _, b := range scattered(candidates) {
		units -= min(perBucket, int(p.population[b]))
		if units < 0 {
			break
		}
		chosen = append(chosen, b)
	}
	sampler, err := p.sampler(ctx, []string{l.Evaluator}, perBucket)
	if err != nil {
		return err
	}
	if !x.DryRun {
		sampler.Allowance = x.Allowance.Part(learningCalls)
	}
	err = sampler.eachBatch(ctx, chosen, func(b *batch) error {
		judgeErr := b.judge(ctx)
		return cmp.Or(p.addMetrics(b), judgeErr)
	})
	if errors.Is(err, scoring.ErrPartUsed) {
		return nil // a judge that asks often has a smaller baseline
	}
	return err
}

// scattered orders buckets so that any number of the first are spread evenly, over the days and over the hours of the day.
func scattered(buckets []bucket.Range) []bucket.Range {
	place := map[bucket.Range]float64{}
	for i, b := range buckets {
		_, place[b] = math.Modf(float64(i) * math.Phi)
	}
	return slices.SortedFunc(slices.Values(buckets), func(a, b bucket.Range) int { return cmp.Compare(place[a], place[b]) })
}

// sampler is the run as if its monitor had only some evaluators, and a small sample.
func (p *past) sampler(ctx context.Context, evaluators []string, perBucket int) (*run, error) {
	x := *p.run
	x.monitor = x.monitor.Only(evaluators...).With(func(m *monitors.Monitor) {
		m.Sample = monitors.Sample{Max: min(perBucket, m.Sample.Max)}
	})
	x.plan = &plan.Plan{Census: p.census, LookbackEdge: x.plan.LookbackEdge}
	x.withheldBuckets = nil
	x.Progress = nil
	x.learning = true
	var err error
	x.reader, err = x.sources(x.store).Reader(ctx, x.monitor)
	if err != nil {
		return nil, err
	}
	return &x, x.prepareEvaluators(ctx)
}

// eachBatch reads some buckets, and passes on each batch of them.
func (x *run) eachBatch(ctx context.Context, buckets []bucket.Range, use func(*batch) error) error {
	newestFirst := slices.SortedFunc(slices.Values(buckets), func(a, b bucket.Range) int { return bucket.ByStart(b, a) })
	for _, ranges := range x.split(newestFirst) {
		if err := x.withBatch(ctx, ranges, x.evaluators, use); err != nil {
			return err
		}
	}
	return nil
}

func (p *past) addPopulation(lessons []plan.Lesson, r bucket.Range, segment string, statistics *compile.Statistics) error {
	for _, l := range lessons {
		err := p.add(&results.SegmentMetric{Segment: segment, Metric: results.Metric{
			Monitor: p.run.monitor.Name, Evaluator: l.Evaluator, Version: l.Version,
			BucketStart: r.Start, BucketEnd: r.End, Population: statistics.Population,
		}})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *past) addMetrics(b *batch) error {
	finished := b.finishedRanges()
	if len(b.monitor.Segments) > 0 {
		for whole := range b.metrics(finished) {
			if err := p.add(&results.SegmentMetric{Metric: whole.Metric, Segment: results.WholeBucket}); err != nil {
				return err
			}
		}
	}
	for row, err := range b.segmentMetrics(finished) {
		if err == nil {
			err = p.add(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *past) add(row *results.SegmentMetric) error {
	encoded, err := json.Marshal(struct {
		results.Metric
		Segment string `json:"segment"`
	}{row.Metric, row.Segment})
	if err != nil {
		return err
	}
	return p.rows.Add(&encoded)
}

// rowsOf lists some series' rows of baselines.
func (p *past) rowsOf(series []results.Series) iter.Seq2[*results.SegmentMetric, error] {
	return func(yield func(*results.SegmentMetric, error) bool) {
		for encoded, err := range p.rows.All() {
			var row results.SegmentMetric
			if err == nil {
				err = json.Unmarshal(*encoded, &row)
			}
			wanted := slices.Contains(series, results.Series{Evaluator: row.Evaluator, Version: row.Version})
			if (wanted || err != nil) && !yield(&row, err) {
				return
			}
		}
	}
}
