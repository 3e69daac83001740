package runner

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

const (
	// learningCalls is the most that one version of a judge pays to learn its baseline.
	// A few are left over for replies that must be asked for again.
	learningCalls, spareCalls = 300, 12
	// learningBuckets is about how many buckets a judge's calls are spread over: enough to test from at once.
	learningBuckets = 72
	// learningSample is the sample of each bucket for the checks that Assay computes.
	learningSample = 20
	// The past is the last two weeks, or four for daily buckets and where two have few buckets with data.
	shortPast, longPast = 14 * 24 * time.Hour, 28 * 24 * time.Hour
)

// lesson is a baseline to learn, for a version that an anomaly condition watches and that has too little history.
type lesson struct {
	results.Series
	// until is the start of the version's first bucket, where the past ends.
	until time.Time
	// valued is false if only the population is watched, which takes no evaluation.
	valued bool
}

// chooseLessons finds the baselines that a new or edited monitor lacks.
func (x *run) chooseLessons(ctx context.Context, p *plan, position *results.Position, published map[string][]results.Count) ([]lesson, error) {
	m := x.monitor
	watched := slices.ContainsFunc(m.Alerts, func(a monitors.Alert) bool { return a.Anomalous() })
	if !m.Learn || !watched || !p.redefined && !p.first && !p.learning || p.first && len(p.due) == 0 {
		return nil, nil
	}
	learnt, err := x.store.LearntBaselines(ctx, m.Name)
	if err != nil {
		return nil, err
	}
	p.resegmented, err = x.hasNewSegments(ctx, p, position)
	if err != nil {
		return nil, err
	}
	var lessons []lesson
	for _, evaluator := range m.Evaluators() {
		l := lesson{Series: results.Series{Evaluator: evaluator, Version: x.Version(m, evaluator)}}
		wanted := false
		anew := false
		for _, a := range m.Alerts {
			if a.Anomalous() && a.Evaluator == evaluator {
				wanted = true
				anew = anew || p.resegmented && a.On != monitors.OnBucket
				l.valued = l.valued || a.Metric != monitors.MetricPopulation
			}
		}
		evaluated, done := learnt[l.Series]
		if !wanted || done && (evaluated > 0 || !l.valued) && !anew {
			continue
		}
		l.until = *cmp.Or(position.FollowedUntil, &p.followedUntil)
		history := 0
		for _, c := range published[evaluator] {
			if c.Version == l.Version && !anew {
				l.until = bucket.Earlier(l.until, c.Start)
				history += int(min(1, c.Scored))
			}
		}
		for _, b := range p.due {
			if !slices.Contains(p.kept[b], evaluator) {
				l.until = bucket.Earlier(l.until, b.Start)
			}
			if x.backfills() && p.census[b.Start].SourceRows > 0 {
				history++
			}
		}
		if history <= (anomaly.Options{Daily: m.Calendar.Daily}).Warmup() {
			lessons = append(lessons, l)
		}
	}
	return lessons, nil
}

// While a baseline is yet to be learnt, one of these follows the tested definition, so that the next run goes on with it.
const (
	learningVersions = " learning"
	learningSegments = " learning segments"
)

func (p *plan) learningMark() string {
	if p.resegmented {
		return learningSegments
	}
	return learningVersions
}

// hasNewSegments tells whether an edit has changed the segments, none of which then has a history.
func (x *run) hasNewSegments(ctx context.Context, p *plan, position *results.Position) (bool, error) {
	m := x.monitor
	if p.first || len(m.Segments) == 0 {
		return false, nil
	}
	if strings.HasSuffix(string(position.EvaluatedDefinition), learningSegments) {
		return true, nil
	}
	text, err := x.store.LastDefinition(ctx, m.Name)
	return text != "" && !reflect.DeepEqual(rememberedMonitor(m.Name, text).Segments, m.Segments), err
}

// learn samples the past for the plan's lessons, and leaves in the plan those that must wait for a later run.
// Unless mayJudge, it takes only those that need no judge.
func (x *run) learn(ctx context.Context, mayJudge bool) error {
	if x.backfills() { // a trial on one old day must not pay for the weeks before it
		return nil
	}
	// One scan serves all the lessons whose past ends at the same time.
	byEnd := map[time.Time][]lesson{}
	for _, l := range x.plan.lessons {
		if !x.needsJudge(l) || mayJudge && !x.isFailing(l.Evaluator) {
			byEnd[l.until] = append(byEnd[l.until], l)
		}
	}
	for _, until := range slices.SortedFunc(maps.Keys(byEnd), time.Time.Compare) {
		learnt, err := x.learnUntil(ctx, until, byEnd[until])
		x.plan.lessons = slices.DeleteFunc(x.plan.lessons, func(l lesson) bool { return slices.Contains(learnt, l.Series) })
		if err != nil {
			return err
		}
	}
	return nil
}

// isFailing tells whether a judge gives errors in place of scores, so that its calls would be wasted.
func (x *run) isFailing(name string) bool {
	for _, e := range x.evaluators {
		if e.name == name && e.total.Scored+e.total.Errors > 0 {
			return e.total.Scored == 0
		}
	}
	return slices.ContainsFunc(x.troubles, func(t results.Trouble) bool { return t.Kind == results.TroubleJudge && t.Evaluator == name })
}

func (x *run) needsJudge(l lesson) bool {
	return l.valued && x.monitor.PreparedJudge(l.Evaluator) != nil
}

// learnUntil returns the series that it is done with, even if a judge stopped before the rest.
func (x *run) learnUntil(ctx context.Context, until time.Time, lessons []lesson) ([]results.Series, error) {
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
	x.plan.untestedFrom = bucket.Earlier(cmp.Or(x.plan.untestedFrom, until), until)
	return learnt, judgeErr
}
