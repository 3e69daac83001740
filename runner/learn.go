package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner/plan"
)

const (
	// learningCalls is the most that one version of a judge pays to learn its baseline.
	// A few are left over for replies that must be asked for again.
	learningCalls = 300
	spareCalls    = 12
	// learningBuckets is about how many buckets a judge's calls are spread over: enough to test from at once.
	learningBuckets = 72
	// learningSample is the sample of each bucket for the checks that Assay computes.
	learningSample = 20
	// The past is the last two weeks, or four for daily buckets and where two have few buckets with data.
	shortPast = 14 * 24 * time.Hour
	longPast  = 28 * 24 * time.Hour
)

// learn samples the past for the plan's lessons, and leaves in the plan those that must wait for a later run.
// Unless mayJudge, it takes only those that need no judge.
func (x *run) learn(ctx context.Context, mayJudge bool) error {
	if x.backfills() { // a trial on one old day must not pay for the weeks before it
		return nil
	}
	// One scan serves all the lessons whose past ends at the same time.
	byEnd := map[time.Time][]plan.Lesson{}
	for _, l := range x.plan.Lessons {
		if !x.needsJudge(l) || mayJudge && !x.isFailing(l.Evaluator) {
			byEnd[l.Until] = append(byEnd[l.Until], l)
		}
	}
	for _, until := range slices.SortedFunc(maps.Keys(byEnd), time.Time.Compare) {
		learnt, err := x.learnUntil(ctx, until, byEnd[until])
		x.plan.Lessons = slices.DeleteFunc(x.plan.Lessons, func(l plan.Lesson) bool { return slices.Contains(learnt, l.Series) })
		if err != nil {
			return err
		}
	}
	return nil
}

// isFailing tells whether a judge gives errors in place of scores, so that its calls would be wasted.
func (x *run) isFailing(name string) bool {
	for _, e := range x.evaluators {
		if e.Name == name && e.total.Scored+e.total.Errors > 0 {
			return e.total.Scored == 0
		}
	}
	return slices.ContainsFunc(x.troubles, func(t results.Trouble) bool { return t.Kind == results.TroubleJudge && t.Evaluator == name })
}

func (x *run) needsJudge(l plan.Lesson) bool {
	return l.Valued && x.monitor.PreparedJudge(l.Evaluator) != nil
}

// learnUntil returns the series that it is done with, even if a judge stopped before the rest.
func (x *run) learnUntil(ctx context.Context, until time.Time, lessons []plan.Lesson) ([]results.Series, error) {
	past, err := x.pastUntil(ctx, until)
	if err != nil {
		return nil, err
	}
	defer past.rows.Close()
	if err := past.scan(ctx, lessons); err != nil {
		return nil, err
	}
	var learnt []results.Series
	var judgeErr error
	for _, l := range lessons {
		calls := x.report.JudgeCalls
		if x.needsJudge(l) {
			if judgeErr == nil {
				judgeErr = past.judge(ctx, l)
			}
			if judgeErr != nil {
				continue
			}
		}
		learnt = append(learnt, l.Series)
		if past.hasUnits() {
			x.report.edit("%s learns its baseline from a sample of the buckets since %s, with %s; `learn = false` stops that.",
				l.Evaluator, past.buckets[0].Start.Format(time.RFC3339), prose.Count(x.report.JudgeCalls-calls, "judge call"))
		}
	}
	if x.DryRun || len(learnt) == 0 || !past.hasUnits() {
		return learnt, judgeErr
	}
	err = x.lease.SaveBaseline(ctx, store.Baseline{Series: learnt, Rows: past.rowsOf(learnt), EvaluateFrom: until, Forgotten: until.Add(-4 * longPast)})
	if err != nil {
		return nil, err
	}
	x.plan.UnevaluatedFrom = bucket.Earlier(cmp.Or(x.plan.UnevaluatedFrom, until), until)
	return learnt, judgeErr
}
