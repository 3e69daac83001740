package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/runner/scoring"
	"github.com/assay/assay/sql/compile"
)

// judgeInStages judges the start of each bucket's sample, and all the rest only
// where a condition needs it.
//
// A bucket stops early because its first units looked good, so their mean would
// flatter the agent. They therefore keep the small weight that they have in the
// whole sample, and a few further units, which had no say in stopping, stand in
// for all the rest. Whatever the first units showed, the figures then have the
// same expectation as those of the whole sample.
//
// Now and then the stand-ins alone put a bucket past a threshold. It is then
// judged whole, since a false alert does more harm than the slight lean that so
// rare a second look brings.
func (b *batch) judgeInStages(ctx context.Context) error {
	samples, err := b.stagedSamples()
	if err != nil {
		return err
	}
	rule, err := b.stoppingRule(ctx)
	if err != nil {
		return err
	}
	var stopped error
	for _, choose := range []stage{(*stagedSample).firstDraws, rule.secondStage, rule.lastStage} {
		// Draws are chosen even after the judges have stopped, so that a bucket that needs more is not published.
		draws := b.chooseDraws(samples, choose)
		if len(draws) > 0 && (stopped == nil || errors.Is(stopped, scoring.ErrPending)) {
			stopped = cmp.Or(b.judgeDraws(ctx, samples, draws), stopped)
		}
	}
	spared := 0
	for _, sample := range samples {
		spared += sample.results.wanted - len(sample.chosen)
		sample.results.wanted = len(sample.chosen)
	}
	b.progress.Units -= spared
	if b.DryRun && spared > 0 && len(rule.conditions) > 0 {
		b.report.note("up to %d more units are judged where an alert is unclear", spared)
	}
	return stopped
}

// stage lists the draws of a bucket to judge next.
type stage func(*stagedSample) []int

type bucketDraw struct {
	start time.Time
	draw  int
}

// chooseDraws takes a stage in each bucket whose earlier stages are judged.
func (b *batch) chooseDraws(samples map[time.Time]*stagedSample, choose stage) map[bucketDraw]bool {
	draws := map[bucketDraw]bool{}
	for start, sample := range samples {
		if sample.results.done < len(sample.chosen) && !b.DryRun {
			continue
		}
		for _, draw := range choose(sample) {
			sample.chosen[draw] = true
			draws[bucketDraw{start, draw}] = true
		}
	}
	return draws
}

func (b *batch) judgeDraws(ctx context.Context, samples map[time.Time]*stagedSample, draws map[bucketDraw]bool) error {
	return b.judgePicks(ctx, func(pick *compile.Pick) bool {
		if pick.Draw > samples[pick.BucketStart].first {
			pick.Stratum = laterStratum(pick.Stratum)
		}
		return draws[bucketDraw{pick.BucketStart, pick.Draw}]
	})
}

// laterStratum numbers the part of a stratum that follows the first stage. The warehouse numbers strata from 1.
func laterStratum(id int64) int64 { return -id }

// stagedSample is one bucket's sample, of which a part is judged.
type stagedSample struct {
	results *bucketResults
	// first is the last draw of the first stage: min, or more if a stratum would otherwise have no unit in it.
	first int
	// draws lists each stratum's draws, in order.
	draws  map[int64][]int
	chosen map[int]bool
}

func (b *batch) stagedSamples() (map[time.Time]*stagedSample, error) {
	samples := map[time.Time]*stagedSample{}
	for pick, err := range b.unjudged.All() {
		if err != nil {
			return nil, err
		}
		sample := samples[pick.BucketStart]
		if sample == nil {
			sample = &stagedSample{results: b.buckets[pick.BucketStart], draws: map[int64][]int{}, chosen: map[int]bool{}}
			samples[pick.BucketStart] = sample
		}
		if len(sample.draws[pick.Stratum]) == 0 || pick.Draw <= b.monitor.Sample.Min {
			sample.first = pick.Draw
		}
		sample.draws[pick.Stratum] = append(sample.draws[pick.Stratum], pick.Draw)
	}
	return samples, nil
}

// split cuts a stratum's draws into those of the first stage and the later ones.
func (s *stagedSample) split(id int64) (first, later []int) {
	at, _ := slices.BinarySearch(s.draws[id], s.first+1)
	return s.draws[id][:at], s.draws[id][at:]
}

func (s *stagedSample) firstDraws() []int {
	return slices.DeleteFunc(s.unchosen(), func(draw int) bool { return draw > s.first })
}

func (s *stagedSample) unchosen() []int {
	all := slices.Concat(slices.Collect(maps.Values(s.draws))...)
	return slices.DeleteFunc(all, func(draw int) bool { return s.chosen[draw] })
}

// standIns are the fewest later draws that make the result as precise as the first stage was on its own.
func (s *stagedSample) standIns() []int {
	var draws []int
	for id := range s.draws {
		first, later := s.split(id)
		count := math.Ceil(float64(len(first)*len(later)) / float64(2*len(first)+len(later)))
		draws = append(draws, later[:int(count)]...)
	}
	return draws
}

// divideStrata leaves the first stage only its share of each stratum's
// population. The later units stand for the rest, however many are judged.
func (s *stagedSample) divideStrata() {
	for id, draws := range s.draws {
		first, later := s.split(id)
		weight := s.results.strata[id].population / float64(len(draws))
		s.results.strata[id].population = weight * float64(len(first))
		s.results.strata[laterStratum(id)] = &stratum{population: weight * float64(len(later))}
	}
}
