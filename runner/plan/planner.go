package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// Request is a monitor, where earlier runs left it, and what is asked of this one.
type Request struct {
	Monitor *config.Monitor
	// Agent is nil for one that is not in assay.toml.
	Agent    *monitors.Agent
	Owner    results.Owner
	Position *results.Position
	// Definition changes with any edit that could mend the monitor or alter its alerts.
	Definition string
	// Basis identifies how the source's checksums are made.
	Basis string
	// Now is the time that the run goes by, and Started the time on the clock.
	Now, Started time.Time
	// From, if set, makes the run a backfill of the buckets that start from then and before To.
	From, To time.Time
	// Force lets a backfill replace a bucket whose source has lost rows.
	Force  bool
	DryRun bool
	// Troubled is true if the monitor has a trouble that only a whole run can show to be over.
	Troubled bool
}

// Source is what planning asks of an agent's spans.
type Source interface {
	// Census counts the rows of some buckets, and checksums those of them that are watched.
	Census(ctx context.Context, counted, watched []bucket.Range) (map[time.Time]compile.Census, error)
	// Newest is the start of the last span before an instant, or zero.
	Newest(ctx context.Context, before time.Time) (time.Time, error)
}

// History is what planning asks of the store, which it does only after an edit.
type History interface {
	Counts(ctx context.Context, monitor string, within bucket.Range) (map[string][]results.Count, error)
	LearntBaselines(ctx context.Context, monitor string) (map[results.Series]int64, error)
	LastDefinition(ctx context.Context, monitor string) (string, error)
}

// planner is a plan in the making.
type planner struct {
	Request
	*Plan
	source  Source
	history History
}

// Make plans a run. With an error, the plan is fit only for its notes.
func Make(ctx context.Context, request Request, source Source, history History) (*Plan, error) {
	p := &planner{Request: request, Plan: startPlan(request), source: source, history: history}
	return p.Plan, p.complete(ctx)
}

// startPlan holds what follows from the request alone.
func startPlan(r Request) *Plan {
	m := r.Monitor
	position := r.Position
	evaluated := string(position.EvaluatedDefinition)
	p := &Plan{
		Known:           map[bucket.Range]results.Bucket{},
		Kept:            map[bucket.Range][]string{},
		Renamed:         renamedVersions(r),
		Basis:           r.Basis,
		Versions:        results.ShortHash(append(m.Versions(), string(r.Owner.Source))...),
		LookbackEdge:    LookbackEdge(m.Monitor, r.Now),
		UnevaluatedFrom: *cmp.Or(position.UnevaluatedFrom, &time.Time{}),
		First:           position.FollowedUntil == nil,
		Redefined:       !strings.HasPrefix(evaluated, r.Definition),
		definition:      r.Definition,
		learning:        strings.Contains(evaluated, learningVersions),
		// After a run that died or failed, no step can be taken as done.
		unfinished: position.RunID != "" || position.UnfinishedRuns > 0 || r.Troubled,
	}
	// Clocks differ a little, so it takes more than a bucket to show that one was wrong.
	present := FinishedUntil(m.Monitor, bucket.Later(r.Now, r.Started))
	if position.FollowedUntil != nil && position.FollowedUntil.After(m.Calendar.At(present).End) {
		p.RewindTo = present
	}
	for _, b := range position.Buckets {
		p.RecordedUntil = bucket.Later(p.RecordedUntil, b.End)
		if m.Calendar.At(b.Start) == b.Range() { // not one from before a change of bucket or timezone
			p.Known[b.Range()] = b
		}
	}
	return p
}

// renamedVersions is for a monitor's first run since format 8. Versions are
// worked out from the project's files, which a migration in SQL cannot read.
func renamedVersions(r Request) map[results.Series]string {
	renamed := map[results.Series]string{}
	// A dry run may read a schema that has not been migrated at all.
	unmigrated := r.DryRun && r.Position.Project == ""
	if r.Position.EvaluatedDefinition != results.FormerFormat && !unmigrated {
		return renamed
	}
	for _, e := range r.Monitor.Evaluators {
		if former := e.VersionInFormat8(r.Monitor.Monitor, r.Agent); former != e.Version {
			renamed[results.Series{Evaluator: e.Name, Version: former}] = e.Version
		}
	}
	return renamed
}

func (p *planner) complete(ctx context.Context) error {
	candidates, err := p.candidates(ctx)
	if err != nil {
		return err
	}
	var published map[string][]results.Count
	var gaps map[bucket.Range][]string
	if (p.Redefined || p.learning) && !p.First {
		published, err = p.publishedSince(ctx, candidates)
		if err != nil {
			return err
		}
		gaps = p.findGaps(published)
	}

	counted := withGaps(candidates, gaps)
	watched := slices.DeleteFunc(slices.Clone(counted), p.Settled)
	p.Census, err = p.source.Census(ctx, counted, watched)
	if err != nil {
		return err
	}
	p.choose(candidates)
	if err := p.checkAgentExists(ctx); err != nil {
		return err
	}
	p.fillGaps(gaps, published)

	if published == nil && p.mayMeetOtherVersions() {
		published, err = p.publishedSince(ctx, p.Due)
		if err != nil {
			return err
		}
	}
	p.keepOtherVersions(published)
	slices.SortFunc(p.Due, func(a, b bucket.Range) int { return bucket.ByStart(b, a) })
	p.describeEdits(published)
	p.Lessons, err = p.chooseLessons(ctx, published)
	return err
}

func (p *planner) backfills() bool { return !p.From.IsZero() }
