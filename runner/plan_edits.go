package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
)

// longestGap is how far back a mend fills in what a mistake left empty.
const longestGap = 35 * 24 * time.Hour

// publishedSince reads the counts of the recent buckets and of some others, under today's names of their versions.
func (x *run) publishedSince(ctx context.Context, p *plan, buckets []bucket.Range) (map[string][]results.Count, error) {
	within := bucket.Range{Start: x.Now.Add(-longestGap), End: bucket.Later(x.Now, p.recordedUntil)}
	for _, b := range buckets {
		within.Start = bucket.Earlier(within.Start, b.Start.Add(-results.LongestBucket))
	}
	published, err := x.store.Counts(ctx, x.monitor.Name, within)
	for _, counts := range published {
		for i, c := range counts {
			if current, renamed := p.renamed[results.Series{Evaluator: c.Evaluator, Version: c.Version}]; renamed {
				counts[i].Version = current
			}
		}
	}
	return published, err
}

// findGaps gives the buckets since each evaluator's last score, which an edit may mend, with the evaluators that lack each.
func (x *run) findGaps(p *plan, published map[string][]results.Count) map[bucket.Range][]string {
	gaps := map[bucket.Range][]string{}
	if x.backfills() || !p.redefined {
		return gaps
	}
	finished := finishedUntil(x.monitor.Monitor, x.Now)
	for _, evaluator := range x.monitor.Evaluators() {
		for _, c := range slices.Backward(published[evaluator]) {
			if c.Scored > 0 || c.End.Before(x.Now.Add(-longestGap)) {
				break
			}
			b := c.Range()
			if x.monitor.Calendar.At(b.Start) != b || b.End.After(finished) {
				continue
			}
			gaps[b] = append(gaps[b], evaluator)
			if _, known := p.known[b]; !known {
				p.known[b] = results.Bucket{Monitor: x.monitor.Name, Start: b.Start, End: b.End, State: results.BucketDone, SourceRows: c.SourceRows}
			}
		}
	}
	return gaps
}

func withGaps(candidates []bucket.Range, gaps map[bucket.Range][]string) []bucket.Range {
	all := slices.Clone(candidates)
	for b := range gaps {
		all = append(all, b)
	}
	slices.SortFunc(all, bucket.ByStart)
	return slices.Compact(all)
}

// fillGaps makes those buckets of the gaps due that could now come out otherwise, for the evaluators that lack them.
func (x *run) fillGaps(p *plan, gaps map[bucket.Range][]string, published map[string][]results.Count) {
	mendable := map[bucket.Range]bool{}
	for _, evaluator := range x.monitor.Evaluators() {
		version := x.Version(x.monitor, evaluator)
		for _, c := range published[evaluator] {
			b := c.Range()
			rows := p.census[b.Start].SourceRows
			if slices.Contains(gaps[b], evaluator) && rows > 0 && (c.Version != version || c.Errors > 0 || rows != c.SourceRows) {
				mendable[b] = true
			}
		}
	}
	p.mends = len(mendable) > 0
	if p.mends {
		x.report.edit("It fills in %s that had no scores.", prose.Count(len(mendable), "bucket"))
	}
	for _, b := range p.due {
		delete(mendable, b)
	}
	for b := range mendable {
		p.due = append(p.due, b)
		for _, evaluator := range x.monitor.Evaluators() {
			if !slices.Contains(gaps[b], evaluator) {
				p.kept[b] = append(p.kept[b], evaluator)
			}
		}
	}
}

// mayMeetOtherVersions tells whether any due bucket could hold the rows of an earlier version.
func (x *run) mayMeetOtherVersions(p *plan) bool {
	return !x.backfills() && slices.ContainsFunc(p.due, func(b bucket.Range) bool {
		return b.Start.Before(p.recordedUntil) && string(p.known[b].Versions) != p.versions
	})
}

// keepOtherVersions leaves alone each evaluator that has scores of another version, or from another source, in a due bucket.
// A bucket in which that is every evaluator is not due.
func (x *run) keepOtherVersions(p *plan, published map[string][]results.Count) {
	if x.backfills() {
		return
	}
	evaluators := x.monitor.Evaluators()
	for _, evaluator := range evaluators {
		version := x.Version(x.monitor, evaluator)
		// The buckets of another size or zone may overlap today's in part.
		scored := map[bucket.Range]bool{}
		for _, c := range published[evaluator] {
			source := cmp.Or(p.known[c.Range()].Source, x.owner.Source)
			if c.Scored == 0 || c.Version == version && source == x.owner.Source {
				continue
			}
			for _, b := range x.monitor.Calendar.Between(x.monitor.Calendar.At(c.Start).Start, c.End) {
				scored[b] = true
			}
		}
		for _, b := range p.due {
			if scored[b] && !slices.Contains(p.kept[b], evaluator) {
				p.kept[b] = append(p.kept[b], evaluator)
			}
		}
	}
	p.due = slices.DeleteFunc(p.due, func(b bucket.Range) bool {
		if len(p.kept[b]) < len(evaluators) {
			return false
		}
		if _, known := p.known[b]; !known && p.redefined {
			x.report.edit("The bucket of %s overlaps published ones of the earlier size or zone, and is not scored.", b.Start.Format(time.RFC3339))
		}
		p.close(b)
		return true
	})
}

// describeEdits says what an edit has given a new meaning.
func (x *run) describeEdits(p *plan, position *results.Position, published map[string][]results.Count) {
	if !p.redefined {
		return
	}
	if position.Source != "" && position.Source != x.owner.Source && position.Agent == x.owner.Agent && !x.backfills() {
		x.report.edit("The agent %s has another source. It applies to new buckets; published scores and open alerts stay.", x.monitor.Agent)
	}
	for _, evaluator := range x.monitor.Evaluators() {
		counts := published[evaluator]
		version := x.Version(x.monitor, evaluator)
		switch {
		case len(counts) == 0 || counts[len(counts)-1].Version == version:
		case slices.ContainsFunc(counts, func(c results.Count) bool { return c.Version == version }):
			x.report.edit("%s is back at its earlier version %s.", evaluator, version)
		case x.backfills():
			x.report.edit("%s has a new version, %s, which replaces its results in the buckets of this backfill.", evaluator, version)
		default:
			x.report.edit("%s has a new version, %s. It applies to new buckets; published scores and open alerts stay.", evaluator, version)
		}
	}
}
