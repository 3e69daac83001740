package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/sql/compile"
)

// maxRunBuckets is over eleven years of hours.
const maxRunBuckets = 100_000

// candidates lists the buckets that may be due.
func (p *planner) candidates(ctx context.Context) ([]bucket.Range, error) {
	m := p.Monitor.Monitor
	finished := FinishedUntil(m, p.Now)
	span, err := p.spanToTake(ctx)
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
		if !p.backfills() || p.First && !end.Before(RecentBuckets(p.Monitor, p.Now)[0].Start) {
			p.FollowedUntil = end
		}
	}
	if p.backfills() {
		if len(fresh) == 0 {
			p.note("no finished bucket starts in that range; the last one ends at %s", finished.Format(time.RFC3339))
		}
		return fresh, nil
	}

	candidates := slices.DeleteFunc(fresh, func(b bucket.Range) bool { return p.Known[b].State != "" })
	lastRows := p.lastBucketWithRows()
	for b, known := range p.Known {
		emptyAtEnd := b.Start.After(lastRows) && b.End.After(p.Now.Add(-LongestGap))
		if !b.End.After(finished) && (known.State != results.BucketDone || !p.Settled(b) || emptyAtEnd) {
			candidates = append(candidates, b)
		}
	}
	return candidates, nil
}

func (p *Plan) lastBucketWithRows() (start time.Time) {
	for _, b := range p.Known {
		if b.SourceRows > 0 {
			start = bucket.Later(start, b.Start)
		}
	}
	return start
}

// spanToTake is when the buckets start that the run takes for the first time, or backfills.
func (p *planner) spanToTake(ctx context.Context) (bucket.Range, error) {
	m := p.Monitor.Monitor
	finished := FinishedUntil(m, p.Now)
	switch {
	case p.backfills():
		return bucket.Range{Start: p.From, End: bucket.Earlier(cmp.Or(p.To, finished), finished)}, nil
	case p.Position.FollowedUntil != nil:
		return bucket.Range{Start: m.Calendar.At(*p.Position.FollowedUntil).Start, End: finished}, nil
	}
	span, err := FirstSpan(ctx, p.source, m.Calendar, finished)
	if err != nil || span.Length() > 0 {
		return span, err
	}
	newest, err := p.source.Newest(ctx, compile.AllTime.End)
	p.NoSpans = newest.IsZero()
	if p.NoSpans {
		p.note("the agent %s has no spans; `assay agents` lists those that have some", m.Agent)
	} else {
		p.note("the agent %s has no spans in a finished bucket yet; a run at %s or later scores its newest, and `assay preview` tries some now",
			m.Agent, m.Calendar.At(newest).End.Add(m.Wait.Duration).Format(time.RFC3339))
	}
	return span, err
}

// choose finds the candidates that are due, and spares those whose results would be lost.
func (p *planner) choose(candidates []bucket.Range) {
	emptied := func(b bucket.Range) bool { return p.Known[b].SourceRows > 0 && p.Census[b.Start].SourceRows == 0 }
	// A source that has lost a whole bucket may be halfway through being loaded again.
	reloading := slices.ContainsFunc(candidates, emptied)
	spared := 0
	for _, b := range candidates {
		before := p.Known[b]
		shrunk := p.Census[b.Start].SourceRows < before.SourceRows
		switch {
		case shrunk && (reloading || p.Settled(b)) && !p.Force:
			spared++
			if p.Settled(b) {
				p.close(b)
			}
		case before.State != results.BucketDone || p.Changed(b) || p.backfills():
			p.Due = append(p.Due, b)
		}
	}
	if spared > 0 {
		p.note("kept the results of %s whose source has lost rows; `assay run --from … --force` replaces them", prose.Count(spared, "bucket"))
	}
}

// close marks a known bucket as done, with the results that it has.
func (p *Plan) close(b bucket.Range) {
	if known, found := p.Known[b]; found && known.State != results.BucketDone {
		known.State = results.BucketDone
		p.Closed = append(p.Closed, known)
	}
}
