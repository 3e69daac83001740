package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/health"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner/plan"
)

// claimTries bounds how often a run plans again because another runner moved first.
const claimTries = 3

// claim plans the run, and takes the lease if there is anything to write.
func (x *run) claim(ctx context.Context) error {
	for range claimTries {
		position, err := x.readPosition(ctx)
		if err != nil {
			return err
		}
		if position.Live() && !x.DryRun {
			x.report.skip(fmt.Sprintf("process %d on %s is running it", position.ProcessID, position.Host()))
			return nil
		}
		err = x.makePlan(ctx, position)
		if err != nil || x.DryRun || x.plan.Idle() {
			return err
		}
		x.lease, err = x.store.TakeLease(ctx, position, x.owner, x.report.Run)
		if err == nil {
			return x.noteUnfinished(ctx, position)
		}
		if !errors.Is(err, store.ErrLeaseTaken) {
			return err
		}
		x.report.Message = "" // the next plan has its own notes

	}
	x.report.skip("other runners kept taking it first")
	return nil
}

// makePlan compiles the monitor for its source, and finds what is due.
func (x *run) makePlan(ctx context.Context, position *results.Position) (err error) {
	m := x.monitor
	x.reader, err = x.sources(x.store).Reader(ctx, m)
	if err != nil {
		return err
	}
	finished := plan.FinishedUntil(m.Monitor, x.Now)
	if err := x.reader.Spans.Conn.CheckCaughtUp(ctx, bucket.Earlier(finished, cmp.Or(x.To, finished))); err != nil {
		return err
	}
	request := plan.Request{
		Monitor: m, Agent: x.Project.Settings.Agents[m.Agent], Owner: x.owner, Position: position,
		Definition: x.definitionHash(), Basis: x.reader.Query.Basis(),
		Now: x.Now, Started: x.report.StartedAt, From: x.From, To: x.To, Force: x.Force, DryRun: x.DryRun,
		// A server that runs the last good version of a broken file must say so.
		Troubled: slices.ContainsFunc(x.troubles, stopsRuns) || x.Project.Broken[m.Name] != nil,
	}
	x.plan, err = plan.Make(ctx, request, x.reader, x.store)
	for _, note := range x.plan.Notes {
		x.report.note("%s", note)
	}
	x.report.Edits = x.plan.Edits
	x.log.Debug("planned", "due", len(x.plan.Due), "edited", x.plan.Redefined, "baselines", len(x.plan.Lessons))
	return err
}

// readPosition reads where earlier runs left the monitor, and refuses one that is another project's.
func (x *run) readPosition(ctx context.Context) (*results.Position, error) {
	name := x.monitor.Name
	edge := plan.LookbackEdge(x.monitor.Monitor, x.Now)
	position, err := x.store.Position(ctx, store.PositionQuery{
		Monitor: name, Since: bucket.Earlier(edge, cmp.Or(x.From, edge)), EmptySince: x.Now.Add(-plan.LongestGap),
	})
	if err != nil {
		return nil, err
	}
	x.report.HasMail = position.Undelivered > 0

	standing := results.Standing{Holder: position.Holder, Owner: position.Owner, PublishedUntil: position.PublishedUntil}
	if standing.HeldByRival(x.owner) && !x.TakeOver {
		x.conflict = new(health.Conflict(x.Project.Place(), name, standing, x.Now))
		return nil, errors.New(x.conflict.Reason + " " + x.conflict.NextStep)
	}
	if position.FollowedUntil != nil {
		x.watchedUntil = bucket.Earlier(*position.FollowedUntil, x.Now)
	}
	x.unwatchedSince = x.watchedUntil
	for _, b := range position.Buckets {
		if b.WaitingSince != nil {
			x.unwatchedSince = bucket.Earlier(x.unwatchedSince, b.Start)
		}
	}
	if x.DryRun {
		return position, nil
	}

	x.troubles = nil
	if position.Revision == 0 {
		if err := x.store.CreateLease(ctx, name); err != nil {
			return nil, err
		}
	}
	// A monitor with no lease may have had a broken file.
	if position.Troubles > 0 || position.Revision == 0 {
		x.troubles, err = x.store.Troubles(ctx, name)
	}
	x.troublesKnown = err == nil
	return position, err
}
