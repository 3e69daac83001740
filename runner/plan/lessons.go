package plan

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// Lesson is a baseline to learn, for a version that an anomaly condition watches and that has too little history.
type Lesson struct {
	results.Series
	// Until is the start of the version's first bucket, where the past ends.
	Until time.Time
	// Valued is false if only the population is watched, which takes no evaluation.
	Valued bool
}

// chooseLessons finds the baselines that a new or edited monitor lacks.
func (p *planner) chooseLessons(ctx context.Context, published map[string][]results.Count) ([]Lesson, error) {
	m := p.Monitor
	watched := slices.ContainsFunc(m.Alerts, func(a monitors.Alert) bool { return a.Anomalous() })
	if !m.Learn || !watched || !p.Redefined && !p.First && !p.learning || p.First && len(p.Due) == 0 {
		return nil, nil
	}
	learnt, err := p.history.LearntBaselines(ctx, m.Name)
	if err != nil {
		return nil, err
	}
	p.resegmented, err = p.hasNewSegments(ctx)
	if err != nil {
		return nil, err
	}
	var lessons []Lesson
	for _, evaluator := range m.EvaluatorNames() {
		l := Lesson{Series: results.Series{Evaluator: evaluator, Version: p.Monitor.Evaluator(evaluator).Version}}
		wanted := false
		anew := false
		for _, a := range m.Alerts {
			if a.Anomalous() && a.Evaluator == evaluator {
				wanted = true
				anew = anew || p.resegmented && a.On != monitors.OnBucket
				l.Valued = l.Valued || a.Metric != monitors.MetricPopulation
			}
		}
		evaluated, done := learnt[l.Series]
		if !wanted || done && (evaluated > 0 || !l.Valued) && !anew {
			continue
		}
		l.Until = *cmp.Or(p.Position.FollowedUntil, &p.FollowedUntil)
		history := 0
		for _, c := range published[evaluator] {
			if c.Version == l.Version && !anew {
				l.Until = bucket.Earlier(l.Until, c.Start)
				history += int(min(1, c.Scored))
			}
		}
		for _, b := range p.Due {
			if !slices.Contains(p.Kept[b], evaluator) {
				l.Until = bucket.Earlier(l.Until, b.Start)
			}
			if p.backfills() && p.Census[b.Start].SourceRows > 0 {
				history++
			}
		}
		if history <= (anomaly.Options{Daily: m.Calendar.Daily}).Warmup() {
			lessons = append(lessons, l)
		}
	}
	return lessons, nil
}

// hasNewSegments tells whether an edit has changed the segments, none of which then has a history.
func (p *planner) hasNewSegments(ctx context.Context) (bool, error) {
	m := p.Monitor
	if p.First || len(m.Segments) == 0 {
		return false, nil
	}
	if strings.HasSuffix(string(p.Position.EvaluatedDefinition), learningSegments) {
		return true, nil
	}
	text, err := p.history.LastDefinition(ctx, m.Name)
	return text != "" && !reflect.DeepEqual(monitors.Remembered(m.Name, text).Segments, m.Segments), err
}

// While a baseline is yet to be learnt, one of these follows the evaluated definition, so that the next run goes on with it.
const (
	learningVersions = " learning"
	learningSegments = " learning segments"
)

// EvaluatedDefinition is what a run records once it has evaluated its alerts, for the next plan to compare with.
func (p *Plan) EvaluatedDefinition() string {
	switch {
	case len(p.Lessons) == 0:
		return p.definition
	case p.resegmented:
		return p.definition + learningSegments
	}
	return p.definition + learningVersions
}
