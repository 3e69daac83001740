package runner

import (
	"context"
	"sync"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner/scoring"
	"github.com/assay/assay/sql/compile"
)

// judge has the judges score the batch's sample.
func (b *batch) judge(ctx context.Context) error {
	if b.unjudged.Len() == 0 {
		return nil
	}
	ctx, cancel := context.WithDeadlineCause(ctx, b.judgeBy, b.errTimeout())
	defer cancel()
	if b.monitor.Sample.Min > 0 {
		return b.judgeInStages(ctx)
	}
	return b.judgePicks(ctx, func(*compile.Pick) bool { return true })
}

func (b *batch) judgePicks(ctx context.Context, chosen func(*compile.Pick) bool) error {
	var mutex sync.Mutex
	inFlight := map[int]*compile.Pick{}
	units := func(yield func(*trace.Unit, error) bool) {
		index := 0
		for pick, err := range b.unjudged.All() {
			if err == nil && !chosen(pick) {
				continue
			}
			unit := pick.Unit()
			pick.Fields = nil
			pick.SpanFields = nil // a unit that is never emitted must not keep its text alive
			mutex.Lock()
			inFlight[index] = pick
			mutex.Unlock()
			index++
			if !yield(unit, err) {
				return
			}
		}
	}
	job := b.job(b.judges...)
	job.DryRun = b.DryRun
	job.Batch = !b.learning
	job.RetryAll = b.plan.Mends
	tally, err := b.Scoring.Score(ctx, job, units, func(index int, unit *trace.Unit, verdicts []judge.Verdict) error {
		mutex.Lock()
		pick := inFlight[index]
		delete(inFlight, index)
		mutex.Unlock()
		return b.addEvaluated(pick, unit, verdicts)
	})
	b.report.JudgeCalls += tally.Calls
	b.report.CacheHits += tally.CacheHits
	b.report.PromptTokens += tally.PromptTokens
	b.report.CostUSD += tally.CostUSD
	return err
}

// job charges some judges' calls to the run.
func (x *run) job(judges ...*judge.Judge) scoring.Job {
	return scoring.Job{
		Store: x.store, OpenSource: x.OpenSource, Settings: x.Project.Settings, Monitor: x.monitor.Monitor,
		Judges: judges, RunID: x.RunID, Allowance: x.Allowance,
	}
}
