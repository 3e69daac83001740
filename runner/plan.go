package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/sql/compile"
)

// maxRunBuckets is over eleven years of hours.
const maxRunBuckets = 100_000

// plan is what a run has to do.
//
// A bucket is due if it is new, was left undone, or has changed within lookback.
// So are the empty buckets at the end of the results, however old, once they have
// rows. Two rules keep a mistake from destroying anything: a bucket whose source
// has lost all its rows keeps its results, and only a backfill replaces scores
// with those of another version or source.
type plan struct {
	// due are the buckets to evaluate, newest first.
	due []bucket.Range
	// kept names, for some of them, the evaluators whose rows stay as they are.
	kept map[bucket.Range][]string
	// closed are undone buckets in which nothing more can be done.
	closed []results.Bucket
	known  map[bucket.Range]results.Bucket
	census map[time.Time]compile.Census
	// basis identifies how checksums are made, and versions what the evaluators now mean and read.
	basis, versions string
	// recordedUntil is the end of the newest bucket that has a row.
	recordedUntil time.Time
	followedUntil time.Time
	untestedFrom  time.Time
	// rewindTo, unless zero, is when the buckets begin that a run with its clock ahead took too early.
	rewindTo time.Time
	// first is true until a run has taken on a bucket, and noSpans if the agent has none at all.
	first, noSpans bool
	redefined      bool
	// mends is true if the run fills a gap after an edit.
	mends   bool
	renamed map[results.Series]string
	// learning is true if an earlier run left a baseline to learn.
	learning bool
	// lessons are the baselines to learn.
	lessons     []lesson
	resegmented bool
	// unfinished is true if the last run died or failed, so that no step can be taken as done.
	unfinished bool
	// begun is true once the run has published anything.
	begun bool
}

func (p *plan) idle() bool {
	return len(p.due)+len(p.closed) == 0 && p.untestedFrom.IsZero() && p.rewindTo.IsZero() && !p.redefined && !p.learning && !p.unfinished
}

func (x *run) backfills() bool { return !x.From.IsZero() }

// settled tells whether a bucket is past lookback.
func (x *run) settled(b bucket.Range) bool {
	return b.End.Before(lookbackEdge(x.monitor.Monitor, x.Now))
}

func (x *run) makePlan(ctx context.Context, position *results.Position) (*plan, error) {
	p := x.newPlan(position)
	candidates, err := x.candidates(ctx, p, position)
	if err != nil {
		return nil, err
	}
	var published map[string][]results.Count
	var gaps map[bucket.Range][]string
	if (p.redefined || p.learning) && !p.first {
		published, err = x.publishedSince(ctx, p, candidates)
		if err != nil {
			return nil, err
		}
		gaps = x.findGaps(p, published)
	}
	p.census, err = x.count(ctx, withGaps(candidates, gaps))
	if err != nil {
		return nil, err
	}
	x.choose(p, candidates)
	if err := x.checkAgentExists(ctx, p); err != nil {
		return nil, err
	}
	x.fillGaps(p, gaps, published)
	if published == nil && x.mayMeetOtherVersions(p) {
		published, err = x.publishedSince(ctx, p, p.due)
		if err != nil {
			return nil, err
		}
	}
	x.keepOtherVersions(p, published)
	slices.SortFunc(p.due, func(a, b bucket.Range) int { return bucket.ByStart(b, a) })
	x.describeEdits(p, position, published)
	p.lessons, err = x.chooseLessons(ctx, p, position, published)
	return p, err
}

func (x *run) newPlan(position *results.Position) *plan {
	m := x.monitor.Monitor
	p := &plan{
		known:        map[bucket.Range]results.Bucket{},
		kept:         map[bucket.Range][]string{},
		basis:        x.query.Basis(),
		versions:     shortHash(append(x.versions(x.monitor), string(x.owner.Source))...),
		first:        position.FollowedUntil == nil,
		redefined:    !strings.HasPrefix(string(position.EvaluatedDefinition), x.definitionHash()),
		learning:     strings.Contains(string(position.EvaluatedDefinition), learningVersions),
		renamed:      x.renamedVersions(position),
		unfinished:   position.RunID != "" || position.UnfinishedRuns > 0 || slices.ContainsFunc(x.troubles, stopsRuns),
		untestedFrom: *cmp.Or(position.UnevaluatedFrom, &time.Time{}),
	}
	if x.Project.Broken[m.Name] != nil { // a server is running its last good version, and must say so
		p.unfinished = true
	}
	// Clocks differ a little, so it takes more than a bucket to show that one was wrong.
	present := finishedUntil(m, bucket.Later(x.Now, x.report.StartedAt))
	if position.FollowedUntil != nil && position.FollowedUntil.After(m.Calendar.At(present).End) {
		p.rewindTo = present
	}
	for _, b := range position.Buckets {
		p.recordedUntil = bucket.Later(p.recordedUntil, b.End)
		if m.Calendar.At(b.Start) == b.Range() { // not one from before a change of bucket or timezone
			p.known[b.Range()] = b
		}
	}
	return p
}

// candidates lists the buckets that may be due.
func (x *run) candidates(ctx context.Context, p *plan, position *results.Position) ([]bucket.Range, error) {
	m := x.monitor.Monitor
	finished := finishedUntil(m, x.Now)
	span, err := x.spanToTake(ctx, p, position.FollowedUntil)
	if err != nil {
		return nil, err
	}
	if span.Length() > maxRunBuckets*m.Calendar.At(span.Start).Length() {
		return nil, fmt.Errorf("there are more than %d buckets since %s, which is the most that one run takes; backfill a shorter range", maxRunBuckets, span.Start.Format(time.DateOnly))
	}
	fresh := m.Calendar.Between(span.Start, span.End)
	if len(fresh) > 0 {
		// Later runs go on from a first backfill only if it is recent: a trial on one old day must not buy every day since.
		end := fresh[len(fresh)-1].End
		if !x.backfills() || p.first && !end.Before(RecentBuckets(x.monitor, x.Now)[0].Start) {
			p.followedUntil = end
		}
	}
	if x.backfills() {
		if len(fresh) == 0 {
			x.report.note("no finished bucket starts in that range; the last one ends at %s", finished.Format(time.RFC3339))
		}
		return fresh, nil
	}

	candidates := slices.DeleteFunc(fresh, func(b bucket.Range) bool { return p.known[b].State != "" })
	lastRows := p.lastBucketWithRows()
	for b, known := range p.known {
		emptyAtEnd := b.Start.After(lastRows) && b.End.After(x.Now.Add(-longestGap))
		if !b.End.After(finished) && (known.State != results.BucketDone || !x.settled(b) || emptyAtEnd) {
			candidates = append(candidates, b)
		}
	}
	return candidates, nil
}

func (p *plan) lastBucketWithRows() (start time.Time) {
	for _, b := range p.known {
		if b.SourceRows > 0 {
			start = bucket.Later(start, b.Start)
		}
	}
	return start
}

// spanToTake is when the buckets start that the run takes for the first time, or backfills.
func (x *run) spanToTake(ctx context.Context, p *plan, followedUntil *time.Time) (bucket.Range, error) {
	m := x.monitor.Monitor
	finished := finishedUntil(m, x.Now)
	switch {
	case x.backfills():
		return bucket.Range{Start: x.From, End: bucket.Earlier(cmp.Or(x.To, finished), finished)}, nil
	case followedUntil != nil:
		return bucket.Range{Start: m.Calendar.At(*followedUntil).Start, End: finished}, nil
	}
	span, err := firstSpan(ctx, x.store, x.query, m.Calendar, finished)
	if err != nil || span.Length() > 0 {
		return span, err
	}
	newest, err := x.query.Newest(ctx, x.store, compile.AllTime.End)
	p.noSpans = newest.IsZero()
	if p.noSpans {
		x.report.note("the agent %s has no spans; `assay agents` lists those that have some", m.Agent)
	} else {
		x.report.note("the agent %s has no spans in a finished bucket yet; a run at %s or later scores its newest, and `assay preview` tries some now",
			m.Agent, m.Calendar.At(newest).End.Add(m.Wait.Duration).Format(time.RFC3339))
	}
	return span, err
}

// count takes the census of some buckets, with a checksum for those in lookback.
func (x *run) count(ctx context.Context, buckets []bucket.Range) (map[time.Time]compile.Census, error) {
	return takeCensus(ctx, x.store, x.query, buckets, slices.DeleteFunc(slices.Clone(buckets), x.settled))
}

// changed tells whether a bucket's data differs from what was published.
func (x *run) changed(p *plan, b bucket.Range) bool {
	before, now := p.known[b], p.census[b.Start]
	// An edit to the monitor changes checksums, and must not look like a change of data.
	hasChecksums := string(before.Basis) == p.basis && !x.settled(b)
	return now.SourceRows != before.SourceRows || hasChecksums && string(before.Checksum) != now.Checksum
}

// choose finds the candidates that are due, and spares those whose results would be lost.
func (x *run) choose(p *plan, candidates []bucket.Range) {
	emptied := func(b bucket.Range) bool { return p.known[b].SourceRows > 0 && p.census[b.Start].SourceRows == 0 }
	// A source that has lost a whole bucket may be halfway through being loaded again.
	reloading := slices.ContainsFunc(candidates, emptied)
	spared := 0
	for _, b := range candidates {
		before := p.known[b]
		shrunk := p.census[b.Start].SourceRows < before.SourceRows
		switch {
		case shrunk && (reloading || x.settled(b)) && !x.Force:
			spared++
			if x.settled(b) {
				p.close(b)
			}
		case before.State != results.BucketDone || x.changed(p, b) || x.backfills():
			p.due = append(p.due, b)
		}
	}
	if spared > 0 {
		x.report.note("kept the results of %s whose source has lost rows; `assay run --from … --force` replaces them", prose.Count(spared, "bucket"))
	}
}

// close marks a known bucket as done, with the results that it has.
func (p *plan) close(b bucket.Range) {
	if known, found := p.known[b]; found && known.State != results.BucketDone {
		known.State = results.BucketDone
		p.closed = append(p.closed, known)
	}
}

// checkAgentExists refuses an edit that leaves a working monitor with no spans at all, which is a misspelt name.
func (x *run) checkAgentExists(ctx context.Context, p *plan) error {
	if !p.redefined || p.first {
		return nil
	}
	for _, census := range p.census {
		if census.SourceRows > 0 {
			return nil
		}
	}
	newest, err := x.query.Newest(ctx, x.store, compile.AllTime.End)
	if err != nil || !newest.IsZero() {
		return err
	}
	return fmt.Errorf("the agent %s has no spans, so nothing was changed; check its name in %s, and see `assay agents` for those that have some", x.monitor.Agent, x.monitor.File)
}
