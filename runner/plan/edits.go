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

// LongestGap is how far back a mend fills in what a mistake left empty.
const LongestGap = 35 * 24 * time.Hour

// publishedSince reads the counts of the recent buckets and of some others, under today's names of their versions.
func (p *planner) publishedSince(ctx context.Context, buckets []bucket.Range) (map[string][]results.Count, error) {
	within := bucket.Range{Start: p.Now.Add(-LongestGap), End: bucket.Later(p.Now, p.RecordedUntil)}
	for _, b := range buckets {
		within.Start = bucket.Earlier(within.Start, b.Start.Add(-results.LongestBucket))
	}
	published, err := p.history.Counts(ctx, p.Monitor.Name, within)
	for _, counts := range published {
		for i, c := range counts {
			if current, renamed := p.Renamed[results.Series{Evaluator: c.Evaluator, Version: c.Version}]; renamed {
				counts[i].Version = current
			}
		}
	}
	return published, err
}

// findGaps gives the buckets since each evaluator's last score, which an edit may mend, with the evaluators that lack each.
func (p *planner) findGaps(published map[string][]results.Count) map[bucket.Range][]string {
	gaps := map[bucket.Range][]string{}
	if p.backfills() || !p.Redefined {
		return gaps
	}
	finished := FinishedUntil(p.Monitor.Monitor, p.Now)
	for _, evaluator := range p.Monitor.EvaluatorNames() {
		for _, c := range slices.Backward(published[evaluator]) {
			if c.Scored > 0 || c.End.Before(p.Now.Add(-LongestGap)) {
				break
			}
			b := c.Range()
			if p.Monitor.Calendar.At(b.Start) != b || b.End.After(finished) {
				continue
			}
			gaps[b] = append(gaps[b], evaluator)
			if _, known := p.Known[b]; !known {
				p.Known[b] = results.Bucket{Monitor: p.Monitor.Name, Start: b.Start, End: b.End, State: results.BucketDone, SourceRows: c.SourceRows}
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
func (p *planner) fillGaps(gaps map[bucket.Range][]string, published map[string][]results.Count) {
	mendable := map[bucket.Range]bool{}
	for _, evaluator := range p.Monitor.EvaluatorNames() {
		version := p.Monitor.Evaluator(evaluator).Version
		for _, c := range published[evaluator] {
			b := c.Range()
			rows := p.Census[b.Start].SourceRows
			if slices.Contains(gaps[b], evaluator) && rows > 0 && (c.Version != version || c.Errors > 0 || rows != c.SourceRows) {
				mendable[b] = true
			}
		}
	}
	p.Mends = len(mendable) > 0
	if p.Mends {
		p.edit("It fills in %s that had no scores.", prose.Count(len(mendable), "bucket"))
	}
	for _, b := range p.Due {
		delete(mendable, b)
	}
	for b := range mendable {
		p.Due = append(p.Due, b)
		for _, evaluator := range p.Monitor.EvaluatorNames() {
			if !slices.Contains(gaps[b], evaluator) {
				p.Kept[b] = append(p.Kept[b], evaluator)
			}
		}
	}
}

// mayMeetOtherVersions tells whether any due bucket could hold the rows of an earlier version.
func (p *planner) mayMeetOtherVersions() bool {
	return !p.backfills() && slices.ContainsFunc(p.Due, func(b bucket.Range) bool {
		return b.Start.Before(p.RecordedUntil) && string(p.Known[b].Versions) != p.Versions
	})
}

// keepOtherVersions leaves alone each evaluator that has scores of another version, or from another source, in a due bucket.
// A bucket in which that is every evaluator is not due.
func (p *planner) keepOtherVersions(published map[string][]results.Count) {
	if p.backfills() {
		return
	}
	evaluators := p.Monitor.EvaluatorNames()
	for _, evaluator := range evaluators {
		version := p.Monitor.Evaluator(evaluator).Version
		// The buckets of another size or zone may overlap today's in part.
		scored := map[bucket.Range]bool{}
		for _, c := range published[evaluator] {
			source := cmp.Or(p.Known[c.Range()].Source, p.Owner.Source)
			if c.Scored == 0 || c.Version == version && source == p.Owner.Source {
				continue
			}
			for _, b := range p.Monitor.Calendar.Between(p.Monitor.Calendar.At(c.Start).Start, c.End) {
				scored[b] = true
			}
		}
		for _, b := range p.Due {
			if scored[b] && !slices.Contains(p.Kept[b], evaluator) {
				p.Kept[b] = append(p.Kept[b], evaluator)
			}
		}
	}
	p.Due = slices.DeleteFunc(p.Due, func(b bucket.Range) bool {
		if len(p.Kept[b]) < len(evaluators) {
			return false
		}
		if _, known := p.Known[b]; !known && p.Redefined {
			p.edit("The bucket of %s overlaps published ones of the earlier size or zone, and is not scored.", b.Start.Format(time.RFC3339))
		}
		p.close(b)
		return true
	})
}

// describeEdits says what an edit has given a new meaning.
func (p *planner) describeEdits(published map[string][]results.Count) {
	if !p.Redefined {
		return
	}
	if p.Position.Source != "" && p.Position.Source != p.Owner.Source && p.Position.Agent == p.Owner.Agent && !p.backfills() {
		p.edit("The agent %s has another source. It applies to new buckets; published scores and open alerts stay.", p.Monitor.Agent)
	}
	for _, evaluator := range p.Monitor.EvaluatorNames() {
		counts := published[evaluator]
		version := p.Monitor.Evaluator(evaluator).Version
		switch {
		case len(counts) == 0 || counts[len(counts)-1].Version == version:
		case slices.ContainsFunc(counts, func(c results.Count) bool { return c.Version == version }):
			p.edit("%s is back at its earlier version %s.", evaluator, version)
		case p.backfills():
			p.edit("%s has a new version, %s, which replaces its results in the buckets of this backfill.", evaluator, version)
		default:
			p.edit("%s has a new version, %s. It applies to new buckets; published scores and open alerts stay.", evaluator, version)
		}
	}
}

// checkAgentExists refuses an edit that leaves a working monitor with no spans at all, which is a misspelt name.
func (p *planner) checkAgentExists(ctx context.Context) error {
	if !p.Redefined || p.First {
		return nil
	}
	for _, census := range p.Census {
		if census.SourceRows > 0 {
			return nil
		}
	}
	newest, err := p.source.Newest(ctx, compile.AllTime.End)
	if err != nil || !newest.IsZero() {
		return err
	}
	return fmt.Errorf("the agent %s has no spans, so nothing was changed; check its name in %s, and see `assay agents` for those that have some", p.Monitor.Agent, p.Monitor.File)
}
